-- Write timestamps, ties, row markers, tombstones and TTLs.
CREATE TABLE t (k int, c int, s int STATIC, v int, w text, PRIMARY KEY (k, c));

-- On a tie the greater bytes win, in either order of arrival: -1 is 0xffffffff.
INSERT INTO t (k, c, v, w) VALUES (1, 1, -1, 'a') USING TIMESTAMP 10;
FLUSH
INSERT INTO t (k, c, v, w) VALUES (1, 1, 5, 'b') USING TIMESTAMP 10;
INSERT INTO t (k, c, v, w) VALUES (1, 1, 7, 'z') USING TIMESTAMP 9;
-- A tombstone beats a value, an expiring cell beats a permanent one, and a later expiry wins.
UPDATE t USING TIMESTAMP 10 SET v = null WHERE k = 1 AND c = 2;
INSERT INTO t (k, c, v) VALUES (1, 2, 1) USING TIMESTAMP 10;
INSERT INTO t (k, c, v) VALUES (1, 3, 1) USING TIMESTAMP 10 AND TTL 5000;
INSERT INTO t (k, c, v) VALUES (1, 3, 2) USING TIMESTAMP 10;
INSERT INTO t (k, c, v) VALUES (1, 4, 1) USING TTL 9000 AND TIMESTAMP 10;
INSERT INTO t (k, c, v) VALUES (1, 4, 2) USING TIMESTAMP 10 AND TTL 5000;
SELECT c, v, w, writetime(v), ttl(v), maxwritetime(w) FROM t WHERE k = 1;
= c int | v int | w text | writetime(v) bigint | ttl(v) int | maxwritetime(w) bigint
| 1 | -1 | 'b' | 10 | null | 10
| 2 | null | null | null | null | null
| 3 | 1 | null | 10 | 5000 | null
| 4 | 1 | null | 10 | 9000 | null
CRASH
SELECT c, v, w, writetime(v), ttl(v) FROM t WHERE k = 1;
= c int | v int | w text | writetime(v) bigint | ttl(v) int
| 1 | -1 | 'b' | 10 | null
| 2 | null | null | null | null
| 3 | 1 | null | 10 | 5000
| 4 | 1 | null | 10 | 9000

-- A tombstone covers its own timestamp, and backdated writes stay hidden after compaction.
DELETE FROM t USING TIMESTAMP 10 WHERE k = 1 AND c = 1;
DELETE FROM t USING TIMESTAMP 9 WHERE k = 1 AND c = 3;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 1 AND c > 3 AND c <= 6;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 2;
COMPACT
RESTART
INSERT INTO t (k, c, v) VALUES (1, 1, 8) USING TIMESTAMP 10;
INSERT INTO t (k, c, v) VALUES (1, 5, 8) USING TIMESTAMP 21;
INSERT INTO t (k, c, v) VALUES (1, 6, 8) USING TIMESTAMP 20;
INSERT INTO t (k, c, v) VALUES (1, 7, 8) USING TIMESTAMP -5;
INSERT INTO t (k, c, s, v) VALUES (2, 1, 1, 1) USING TIMESTAMP 20;
SELECT k, c, s, v, writetime(v) FROM t;
= k int | c int | s int | v int | writetime(v) bigint
| 1 | 2 | null | null | null
| 1 | 3 | null | 1 | 10
| 1 | 5 | null | 8 | 21
| 1 | 7 | null | 8 | -5

-- INSERT writes a row marker and UPDATE does not.
INSERT INTO t (k, c, v) VALUES (3, 1, null);
UPDATE t SET v = null WHERE k = 3 AND c = 2;
UPDATE t SET v = 1 WHERE k = 3 AND c = 3;
INSERT INTO t (k, c, v) VALUES (3, 4, 1);
DELETE v FROM t WHERE k = 3 AND c IN (3, 4);
SELECT * FROM t WHERE k = 3;
= k int | c int | s int | v int | w text
| 3 | 1 | null | null | null
| 3 | 4 | null | null | null
UPDATE t SET w = 'x' WHERE k = 3 AND c = 5;
SELECT c, v FROM t WHERE k = 3;
= c int | v int
| 1 | null
| 4 | null
| 5 | null

-- The request's timestamp is the default, and USING overrides it.
INSERT INTO t (k, c, v) VALUES (4, 1, 1); <- {"timestamp": 77}
INSERT INTO t (k, c, v) VALUES (4, 2, 1) USING TIMESTAMP 5; <- {"timestamp": 77}
INSERT INTO t (k, c, v) VALUES (4, 3, 1) USING TIMESTAMP ?; <- {"timestamp": 77, "values": ["unset"]}
? [timestamp] bigint
INSERT INTO t (k, c, v) VALUES (4, 4, 1) USING TIMESTAMP ?; <- [null]
? [timestamp] bigint
! invalid: Invalid null value of timestamp
INSERT INTO t (k, c, v) VALUES (4, 5, 1) USING TIMESTAMP -9223372036854775808;
! invalid: Out of bound timestamp, must be in [-9223372036854775807, 9223372036854775807]
INSERT INTO t (k, c, v) VALUES (4, 6, 1) USING TIMESTAMP 9223372036854775807;
INSERT INTO t (k, c, v) VALUES (4, 7, 1) USING TIMESTAMP 0;
INSERT INTO t (k, c, v) VALUES (4, 8, 1);
SELECT c, writetime(v) FROM t WHERE k = 4;
= c int | writetime(v) bigint
| 1 | 77
| 2 | 5
| 3 | 77
| 6 | 9223372036854775807
| 7 | 0
| 8 | now
SELECT writetime(k) FROM t;
! invalid: Cannot use selection function writetime on PRIMARY KEY part k
SELECT ttl(c) FROM t;
! invalid: Cannot use selection function ttl on PRIMARY KEY part c
DELETE FROM t USING TTL 5 WHERE k = 4;
! syntax: line 1:20 mismatched input 'TTL' expecting K_TIMESTAMP (DELETE FROM t USING [TTL]...)

-- TTL 0 and null mean forever, unset means the table's default, and 20 years is the most.
CREATE TABLE d (k int PRIMARY KEY, v int, l list<int>) WITH default_time_to_live = 7000;
INSERT INTO d (k, v) VALUES (1, 1);
INSERT INTO d (k, v) VALUES (2, 1) USING TTL 0;
INSERT INTO d (k, v) VALUES (3, 1) USING TTL ?; <- [null]
? [ttl] int
INSERT INTO d (k, v) VALUES (4, 1) USING TTL ?; <- ["unset"]
? [ttl] int
INSERT INTO d (k, v) VALUES (5, 1) USING TTL ?; <- [3000]
? [ttl] int
INSERT INTO d (k, v) VALUES (6, 1) USING TTL 630720001;
! invalid: ttl is too large. requested (630720001) maximum (630720000)
INSERT INTO d (k, v) VALUES (6, 1) USING TTL -1;
! invalid: A TTL must be greater or equal to 0, but was -1
INSERT INTO d (k, v) VALUES (6, 1) USING TTL 'a';
! syntax: line 1:45 no viable alternative at input 'a' (...6, 1) USING TTL [']...)
SELECT k, ttl(v) FROM d;
= k int | ttl(v) int
| 5 | 3000
| 1 | 7000
| 2 | null
| 4 | 7000
| 3 | null

-- The marker expires by its own TTL, and an expired cell still hides an older one.
INSERT INTO t (k, c, v) VALUES (5, 1, 1) USING TTL 1;
INSERT INTO t (k, c, v) VALUES (5, 2, 1) USING TTL 1;
UPDATE t SET w = 'stays' WHERE k = 5 AND c = 2;
INSERT INTO t (k, c, v) VALUES (5, 3, 1);
FLUSH
UPDATE t USING TTL 1 SET v = 2, s = 2 WHERE k = 5 AND c = 3;
INSERT INTO t (k, c) VALUES (5, 4);
INSERT INTO t (k, c) VALUES (5, 4) USING TTL 1;
UPDATE d SET l = [1] WHERE k = 1;
UPDATE d USING TTL 1 SET l = l + [2] WHERE k = 1;
SLEEP 2
SELECT * FROM t WHERE k = 5;
= k int | c int | s int | v int | w text
| 5 | 2 | null | null | 'stays'
| 5 | 3 | null | null | null
COMPACT
INSERT INTO t (k, c, v) VALUES (5, 1, 9) USING TIMESTAMP 1;
SELECT * FROM t WHERE k = 5;
= k int | c int | s int | v int | w text
| 5 | 2 | null | null | 'stays'
| 5 | 3 | null | null | null
SELECT l FROM d WHERE k = 1;
= l list<int>
| [1]
