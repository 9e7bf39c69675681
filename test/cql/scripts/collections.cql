-- Lists, sets and maps, frozen or not.
CREATE TABLE t (k int PRIMARY KEY, l list<int>, s set<text>, m map<int, text>, fl frozen<list<int>>, fs frozen<set<text>>, fm frozen<map<int, text>>, n map<text, frozen<set<int>>>);
INSERT INTO t (k, l, s, m, fl, fs, fm, n) VALUES (1, [3, 1, 3], {'b', 'a', 'b'}, {2: 'two', 1: 'one'}, [3, 1], {'b', 'a'}, {2: 'two', 1: 'one'}, {'x': {2, 1}, 'y': {}});
INSERT INTO t (k, l, s, m, fl, fs, fm) VALUES (2, [], {}, {}, [], {}, {});
SELECT * FROM t;
= k int | fl list<int> | fm map<int, text> | fs set<text> | l list<int> | m map<int, text> | n map<text, set<int>> | s set<text>
| 1 | [3, 1] | {1: 'one', 2: 'two'} | {'a', 'b'} | [3, 1, 3] | {1: 'one', 2: 'two'} | {'x': {1, 2}, 'y': {}} | {'a', 'b'}
| 2 | [] | {} | {} | null | null | null | null
FLUSH
UPDATE t SET l = l + [4, 5], s = s + {'c'}, m = m + {3: 'three', 1: 'un'} WHERE k = 1;
UPDATE t SET l = [-1, 0] + l, s = s - {'a', 'zz'}, m = m - {2} WHERE k = 1;
UPDATE t SET l += [6], s += {'d'}, m -= {9} WHERE k = 1;
CRASH
UPDATE t SET l = [-3, -2] + l WHERE k = 1;
SELECT l, s, m FROM t WHERE k = 1;
= l list<int> | s set<text> | m map<int, text>
| [-3, -2, -1, 0, 3, 1, 3, 4, 5, 6] | {'b', 'c', 'd'} | {1: 'un', 3: 'three'}
UPDATE t SET l = l - [3, 6], m[7] = 'seven', m[1] = null, n['x'] = {5} WHERE k = 1;
UPDATE t SET l[0] = 100, l[1] = null WHERE k = 1;
DELETE l[1], s['b'], m[3] FROM t WHERE k = 1;
COMPACT
SELECT l, s, m, n FROM t WHERE k = 1;
= l list<int> | s set<text> | m map<int, text> | n map<text, set<int>>
| [100, 0, 1, 4, 5] | {'c', 'd'} | {7: 'seven'} | {'x': {5}, 'y': {}}
UPDATE t SET l[9] = 1 WHERE k = 1;
! invalid: List index 9 out of bound, list has size 5
UPDATE t SET l[-1] = 1 WHERE k = 1;
! invalid: List index -1 out of bound, list has size 5
UPDATE t SET l[0] = 1 WHERE k = 2;
! invalid: Attempted to set an element on a list which is null
DELETE l[0] FROM t WHERE k = 2;
! invalid: Attempted to delete an element from a list which is null
UPDATE t SET l = l - [1] WHERE k = 2;
UPDATE t SET s['a'] = 'a' WHERE k = 1;
! invalid: Invalid operation (s['a'] = 'a') for set column s
UPDATE t SET fl = fl + [1] WHERE k = 1;
! invalid: Invalid operation (fl = fl + [1]) for frozen collection column fl
UPDATE t SET fm[1] = 'x' WHERE k = 1;
! invalid: Invalid operation (fm[1] = 'x') for frozen collection column fm
DELETE fm[1] FROM t WHERE k = 1;
! invalid: Invalid deletion operation for frozen collection column fm
UPDATE t SET s = {'a'} + s WHERE k = 1;
! invalid: Invalid operation (s = {'a'} - s) for non list column s
UPDATE t SET l = s + [1] WHERE k = 1;
! syntax: Only expressions of the form X = X +<value> are supported.
UPDATE t SET l = {1} WHERE k = 1;
! invalid: Invalid set literal for l of type list<int>
UPDATE t SET l = {} WHERE k = 1;
! invalid: Invalid set literal for l of type list<int>
UPDATE t SET s = ['a'] WHERE k = 1;
! invalid: Unexpected receiver type 'set<text>'; only list and vector are expected
UPDATE t SET m = {1} WHERE k = 1;
! invalid: Invalid set literal for m of type map<int, text>
UPDATE t SET l = [null] WHERE k = 1;
! invalid: null is not supported inside collections
UPDATE t SET m = {1: null} WHERE k = 1;
! invalid: null is not supported inside collections
UPDATE t SET l = [1], l = [2] WHERE k = 1;
! syntax: Multiple incompatible setting of column l
UPDATE t SET l = [1], l = l + [2] WHERE k = 1;
! syntax: Multiple incompatible setting of column l
UPDATE t SET s = s + {'p'}, s = s - {'p', 'c'} WHERE k = 1;

-- Elements and slices.
UPDATE t SET m = {1: 'a', 2: 'b', 3: 'c', 4: 'd'}, s = {'a', 'b', 'c'} WHERE k = 1;
SELECT m[2], m[9], s['a'], s['z'], fm[1], fs['b'] FROM t;
= m[2] text | m[9] text | s['a'] text | s['z'] text | fm[1] text | fs['b'] text
| 'b' | null | 'a' | null | 'one' | 'b'
| null | null | null | null | null | null
SELECT m[2..3], m[..2], m[3..], m[8..9], s['b'..], fm[2..], fs[..'a'], fs['x'..] FROM t;
= m[2..3] map<int, text> | m[..2] map<int, text> | m[3..] map<int, text> | m[8..9] map<int, text> | s['b'..] set<text> | fm[2..] map<int, text> | fs[..'a'] set<text> | fs['x'..] set<text>
| {2: 'b', 3: 'c'} | {1: 'a', 2: 'b'} | {3: 'c', 4: 'd'} | null | {'b', 'c'} | {2: 'two'} | {'a'} | {}
| null | null | null | null | null | {} | {} | {}
SELECT n['x'][5] FROM t WHERE k = 1;
= n['x'][5] int
| 5
SELECT l[0] FROM t;
! invalid: Element selection is only allowed on sets and maps, but l is a list
SELECT m['a'] FROM t;
! invalid: Invalid STRING constant (a) for "key(m)" of type int
SELECT k[1] FROM t;
! invalid: Invalid element selection: k is of type int is not a collection
SELECT k FROM t WHERE l CONTAINS 100 ALLOW FILTERING;
= k int
| 1
SELECT k FROM t WHERE s CONTAINS 'a' AND s CONTAINS 'b' AND fl CONTAINS 3 ALLOW FILTERING;
= k int
| 1
SELECT k FROM t WHERE m CONTAINS 'a' AND m CONTAINS KEY 4 AND m[2] = 'b' AND fm CONTAINS KEY 1 ALLOW FILTERING;
= k int
| 1
SELECT k FROM t WHERE fl = [] ALLOW FILTERING;
= k int
| 2
SELECT k FROM t WHERE fl > [3] ALLOW FILTERING;
= k int
| 1
SELECT k FROM t WHERE l CONTAINS 100;
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT k FROM t WHERE l = [1] ALLOW FILTERING;
! invalid: Collection column 'l' (list<int>) cannot be restricted by a '=' relation
SELECT k FROM t WHERE l CONTAINS KEY 1 ALLOW FILTERING;
! invalid: Cannot use CONTAINS KEY on non-map column l
SELECT k FROM t WHERE k CONTAINS 1 ALLOW FILTERING;
! invalid: Cannot use CONTAINS on non-collection column k
SELECT k FROM t WHERE l CONTAINS null ALLOW FILTERING;
! invalid: Unsupported null value for column l
SELECT k FROM t WHERE fm[1] = 'one' ALLOW FILTERING;
! invalid: Map-entry equality predicates on frozen map column fm are not supported
SELECT k FROM t WHERE l[0] = 1 ALLOW FILTERING;
! invalid: Indexes on list entries (l[index] = value) are not currently supported.

-- Each element has its own timestamp. Overwriting deletes just before its timestamp, DELETE at it.
UPDATE t USING TIMESTAMP 10 SET s = s + {'old'}, m[1] = 'old' WHERE k = 3;
UPDATE t USING TIMESTAMP 20 AND TTL 5000 SET s = s + {'tie'}, m[2] = 'tie' WHERE k = 3;
FLUSH
UPDATE t USING TIMESTAMP 30 SET s = s + {'new'}, m[3] = 'new' WHERE k = 3;
UPDATE t USING TIMESTAMP 20 SET s = {'set'}, fl = [1] WHERE k = 3;
DELETE m FROM t USING TIMESTAMP 20 WHERE k = 3;
SELECT s, m FROM t WHERE k = 3;
= s set<text> | m map<int, text>
| {'new', 'set', 'tie'} | {3: 'new'}
SELECT writetime(s), ttl(s), maxwritetime(s), writetime(fl), writetime(l), maxwritetime(l) FROM t WHERE k = 3;
= writetime(s) list<bigint> | ttl(s) list<int> | maxwritetime(s) bigint | writetime(fl) bigint | writetime(l) list<bigint> | maxwritetime(l) bigint
| [30, 20, 20] | [null, null, 5000] | 30 | 20 | null | null
SELECT writetime(m[3]), ttl(s['tie']), writetime(s['set'..]) FROM t WHERE k = 3;
= writetime(m[3]) bigint | ttl(s['tie']) int | writetime(s['set'..]) list<bigint>
| 30 | 5000 | [20, 20]
DELETE FROM t USING TIMESTAMP 25 WHERE k = 3;
RESTART
SELECT s, m FROM t WHERE k = 3;
= s set<text> | m map<int, text>
| {'new'} | {3: 'new'}
UPDATE t SET s = s - {'new'}, m = null WHERE k = 3;
SELECT k FROM t WHERE k = 3;
= k int

SELECT map_keys(m), map_values(m), collection_count(s), collection_min(l), collection_max(s), collection_sum(l), collection_avg(fl) FROM t;
= system.map_keys(m) set<int> | system.map_values(m) list<text> | system.collection_count(s) int | system.collection_min(l) int | system.collection_max(s) text | system.collection_sum(l) int | system.collection_avg(fl) int
| {1, 2, 3, 4} | ['a', 'b', 'c', 'd'] | 3 | 0 | 'c' | 110 | 2
| null | null | null | null | null | null | 0
CREATE TABLE bad (k list<int> PRIMARY KEY);
! invalid: Invalid non-frozen collection type list<int> for PRIMARY KEY column 'k'
CREATE TABLE bad (k int PRIMARY KEY, v list<list<int>>);
! invalid: Non-frozen collections are not allowed inside collections: list<list<int>>
CREATE TABLE bad (k int PRIMARY KEY, v list<counter>);
! invalid: Counters are not allowed inside collections: list<counter>
CREATE TABLE bad (k int PRIMARY KEY, v set<duration>);
! invalid: Durations are not allowed inside sets: set<duration>
CREATE TABLE bad (k int PRIMARY KEY, v map<duration, int>);
! invalid: Durations are not allowed as map keys: map<duration, int>
CREATE TABLE bad (k int PRIMARY KEY, v frozen<int>);
! syntax: frozen<> is only allowed on collections, tuples, and user-defined types (got int)

-- A bound set is sorted at any depth: this is {'x': {2, 1}}.
UPDATE t SET n = n + ? WHERE k = 4; <- ["0x000000010000000178000000140000000200000004000000020000000400000001"]
? n map<text, set<int>>
SELECT n FROM t WHERE k = 4;
= n map<text, set<int>>
| {'x': {1, 2}}
