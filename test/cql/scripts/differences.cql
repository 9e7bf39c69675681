-- The known differences that docs/cql.md lists: Cassandra's answer, then the engine's.
CREATE TABLE t (k int, c int, de decimal, ts timestamp, gone set<int>, PRIMARY KEY (k, c));

-- Cassandra reads a bare fraction in JSON through a double, and loses digits.
INSERT INTO t JSON '{"k": 1, "c": 1, "de": 0.12345678901234567890}';
SELECT de FROM t;
= de decimal
| 12345678901234568e-17
~ = de decimal
~ | 12345678901234567890e-20

-- Cassandra takes null as the lowest value in a range of one clustering column, and nowhere else.
SELECT c FROM t WHERE k = 1 AND c > null;
= c int
| 1
~ ! invalid: c cannot be null

-- The engine has no logarithms or powers of unlimited precision.
SELECT log10((decimal) 100) FROM t;
= system.log10((decimal)100) decimal
| 2e0
~ ! invalid: cast it to double

-- With steps of months from the middle of one, Cassandra's floor can be later than its argument.
SELECT floor((timestamp) '2024-02-01 00:00+0000', 1mo, '2023-10-31 00:00+0000') AS start FROM t;
= start timestamp
| 1709164800000
~ = start timestamp
~ | 1706659200000

-- The engine knows no time zones by name, but for UTC and GMT.
INSERT INTO t (k, c, ts) VALUES (1, 1, '2024-01-01 10:00:00 Europe/Paris');
~ ! invalid: is no timestamp

-- The engine takes `varchar` for `text` everywhere.
SELECT cast(c AS varchar) AS c FROM t;
! invalid: c cannot be cast to varchar
~ = c text
~ | '1'

-- The engine spells a float with the fewest digits that identify it. Java 17 sometimes takes more.
SELECT toJson((float) 3e10) AS f FROM t;
= f text
| '3.0000001E10'
~ = f text
~ | '3.0E10'

-- Cassandra gives the least or greatest timeuuid a custom type.
SELECT max(minTimeuuid(0)) AS u FROM t;
= u 'LegacyTimeUUIDType'
| 0x138140001dd211b28080808080808080
~ = u timeuuid
~ | 13814000-1dd2-11b2-8080-808080808080

-- Cassandra does not sort a set that is bound inside a tuple or user type.
SELECT (tuple<set<int>>) ? AS s FROM t; <- ["0x000000140000000200000004000000020000000400000001"]
? [selection] tuple<set<int>>
= s tuple<set<int>>
| ({2, 1})
~ ? (tuple<set<int>>)? tuple<set<int>>
~ = s tuple<set<int>>
~ | ({1, 2})

-- Cassandra sorts `JSON *` from several partitions by its text.
INSERT INTO t (k, c) VALUES (2, 0);
SELECT JSON * FROM t WHERE k IN (1, 2) AND c < 2 ORDER BY c LIMIT 1;
= [json] text
| '{"k": 1, "c": 1, "de": 0.12345678901234568, "gone": null, "ts": "2024-01-01 09:00:00.000Z"}'
@1 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
@3 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
~ = [json] text
~ | '{"k": 2, "c": 0, "de": null, "gone": null, "ts": null}'
~ @1 ! invalid: cannot be paged
~ @3 ! invalid: cannot be paged

-- Beside a partition key, Cassandra lets a token range that ends before it starts wrap around.
SELECT k FROM t WHERE k = 2 AND token(k) >= token(2) AND token(k) < token(1);
= k int
| 2
~ = k int

-- Cassandra lets a DELETE of cells take a range, if that range is empty.
DELETE de FROM t WHERE k = 1 AND c > 2 AND c < 1;
~ ! invalid: every clustering column

-- The engine keeps nothing of a dropped column, not even its type.
ALTER TABLE t DROP gone;
ALTER TABLE t ADD gone text;
! invalid: Cannot add a column 'gone' of type text, incompatible with previously dropped column 'gone' of type set<int>
~ ok

-- A collection in a user type is always frozen on the engine.
CREATE TYPE loose (x list<int>);
CREATE TABLE u (k int PRIMARY KEY, v loose);
! invalid: Non-frozen UDTs with nested non-frozen collections are not supported
~ ok

-- Cassandra does not see the collection in a clustering column that is in descending order.
CREATE TABLE d (k int, c frozen<set<int>>, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
SELECT k FROM d WHERE c CONTAINS 1 ALLOW FILTERING;
! invalid: Cannot use CONTAINS on non-collection column c
~ = k int

-- Nor does it sort a set that is bound for such a column.
INSERT INTO d (k, c) VALUES (1, ?); <- ["0x0000000200000004000000020000000400000001"]
? c set<int>
SELECT c FROM d;
= c set<int>
| {2, 1}
~ = c set<int>
~ | {1, 2}

-- Under conditions, Cassandra sees only the lists of the rows that they name.
ALTER TABLE t ADD l list<int>;
UPDATE t SET l = [1, 2] WHERE k = 3 AND c = 1;
BEGIN BATCH INSERT INTO t (k, c) VALUES (3, 2) IF NOT EXISTS; UPDATE t SET l = l - [1] WHERE k = 3 AND c = 1; APPLY BATCH;
= [applied] boolean
| true
SELECT l FROM t WHERE k = 3 AND c = 1;
= l list<int>
| [1, 2]
~ = l list<int>
~ | [2]

-- A counter that is deleted starts again from zero. In Cassandra the outcome is undefined.
CREATE TABLE n (k int PRIMARY KEY, v counter);
UPDATE n SET v = v + 5 WHERE k = 1;
DELETE v FROM n WHERE k = 1;
UPDATE n SET v = v + 1 WHERE k = 1;
SELECT v FROM n;
= v counter
~ = v counter
~ | 1

-- One node answers for any number of replicas.
INSERT INTO t (k, c) VALUES (1, 1); <- {"consistency": "three"}
! unavailable: Not enough replicas available for query at consistency THREE (3 required but only 1 alive)
~ ok
