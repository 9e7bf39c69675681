-- Positional and named markers, null and unset, prepared or not.
CREATE TABLE t (k int, p text, c int, d int, v int, l list<int>, m map<text, int>, s set<int>, PRIMARY KEY ((k, p), c, d));
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, 1, 1, 10, [1, 2]]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, 1, 2, 20, [3]]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, 1, 1, "unset", null]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, 1, 2, null, "unset"]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", null, 1, 2, 1, null]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
! invalid: Invalid null value in condition for column k
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, "unset", 2, 1, null]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
! invalid: Invalid unset value for column c
INSERT INTO t (p, k, c, d, v, l) VALUES (?, ?, ?, ?, ?, ?); <- ["a", 1, null, 2, 1, null]
? p text | k int | c int | d int | v int | l list<int> (routed by 1,0)
! invalid: Invalid null value in condition for column c
INSERT INTO t (k, p, c, d, v) VALUES (:key, :p, :n, :n, :"Value"); <- {"values": [1, "a", 2, 2, 5]}
? key int | p text | n int | n int | Value int (routed by 0,1)
UPDATE t USING TTL :life AND TIMESTAMP :at SET v = :v WHERE k = :k AND p = :p AND c = :c AND d = :c; <- {"values": {"life": 0, "at": 5, "v": 7, "k": 1, "p": "a", "c": 3}}
? life int | at bigint | v int | k int | p text | c int | c int (routed by 3,4)
UPDATE t SET v = ? WHERE k = 1 AND p = 'a' AND c = 9 AND d = 9; <- ["unset"]
? v int
CRASH
SELECT * FROM t WHERE k = ? AND p = ?; <- [1, "a"]
? k int | p text (routed by 0,1)
= k int | p text | c int | d int | l list<int> | m map<text, int> | s set<int> | v int
| 1 | 'a' | 1 | 1 | null | null | null | 10
| 1 | 'a' | 1 | 2 | [3] | null | null | null
| 1 | 'a' | 2 | 2 | null | null | null | 5
| 1 | 'a' | 3 | 3 | null | null | null | 7
SELECT c, d FROM t WHERE k = ? AND p = ?; <- [1, null]
? k int | p text (routed by 0,1)
! invalid: Invalid null value in condition for column p
SELECT c, d FROM t WHERE k = ? AND p = ?; <- [1, "unset"]
? k int | p text (routed by 0,1)
! invalid: Invalid unset value for column p
SELECT c, d FROM t WHERE k = 1 AND p = 'a' AND c > ?; <- ["unset"]
? c int
! invalid: Invalid unset value for column c
SELECT c, d FROM t WHERE k IN ? AND p = ? AND c IN ?; <- [[1, 2], "a", [3, 1]]
? in(k) list<int> | p text | in(c) list<int>
= c int | d int
| 1 | 1
| 1 | 2
| 3 | 3
SELECT c, d FROM t WHERE k IN ? AND p = 'a'; <- [null]
? in(k) list<int>
! invalid: Invalid null value for column k
SELECT c, d FROM t WHERE k IN ? AND p = 'a'; <- ["unset"]
? in(k) list<int>
! invalid: Invalid unset value for column k
SELECT c, d FROM t WHERE k IN (?, ?) AND p = ?; <- [1, 2, "a"]
? k int | k int | p text (routed by 1,2)
= c int | d int
| 1 | 1
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t WHERE k = 1 AND p = 'a' AND (c, d) > (?, ?); <- [1, 1]
? c int | d int
= c int | d int
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t WHERE k = 1 AND p = 'a' AND (c, d) > ?; <- ["0x00000004000000010000000400000001"]
? (c,d) tuple<int, int>
= c int | d int
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t WHERE k = 1 AND p = 'a' AND (c, d) IN ?; <- ["0x000000010000001000000004000000010000000400000001"]
? in(c,d) list<tuple<int, int>>
= c int | d int
| 1 | 1
SELECT c, d FROM t WHERE k = 1 AND p = 'a' AND (c, d) IN (?); <- ["0x00000004000000010000000400000001"]
? (c,d) tuple<int, int>
= c int | d int
| 1 | 1
SELECT c, d FROM t WHERE token(k, p) >= ?; <- ["0x8000000000000000"]
? partition key token bigint
= c int | d int
| 1 | 1
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t WHERE token(k, p) = token(?, ?); <- [1, "a"]
? arg0(system.token) int | arg1(system.token) text
= c int | d int
| 1 | 1
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t PER PARTITION LIMIT ? LIMIT ?; <- [3, 2]
? [per_partition_limit] int | [limit] int
= c int | d int
| 1 | 1
| 1 | 2
SELECT c, d FROM t PER PARTITION LIMIT ? LIMIT ?; <- ["unset", "unset"]
? [per_partition_limit] int | [limit] int
= c int | d int
| 1 | 1
| 1 | 2
| 2 | 2
| 3 | 3
SELECT c, d FROM t LIMIT ?; <- [null]
? [limit] int
! invalid: Invalid null value of limit
SELECT c, d FROM t LIMIT ?; <- [0]
? [limit] int
! invalid: LIMIT must be strictly positive
SELECT c, d FROM t WHERE l CONTAINS ? ALLOW FILTERING; <- [3]
? value(l) int
= c int | d int
| 1 | 2
SELECT c, d FROM t WHERE m CONTAINS KEY ? AND m[?] = ? ALLOW FILTERING; <- ["x", "x", 1]
? key(m) text | key(m) text | value(m) int
= c int | d int
SELECT c, d FROM t WHERE v = ? ALLOW FILTERING; <- [null]
? v int
! invalid: Unsupported null value for column v
SELECT c, d FROM t WHERE v = ? ALLOW FILTERING; <- ["unset"]
? v int
! invalid: Unsupported unset value for column v

-- Markers in and around collections.
UPDATE t SET m[?] = ?, s = s + ?, l = ? + l WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- ["x", 1, [3, 1, 3], [7, 8]]
? key(m) text | value(m) int | s set<int> | l list<int>
UPDATE t SET m[?] = ?, s = s + ?, l = ? + l WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- ["x", "unset", "unset", "unset"]
? key(m) text | value(m) int | s set<int> | l list<int>
UPDATE t SET m[?] = ?, s = s + ?, l = ? + l WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- ["y", null, null, null]
? key(m) text | value(m) int | s set<int> | l list<int>
UPDATE t SET m[?] = 1 WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- [null]
? key(m) text
! invalid: Invalid null map key
UPDATE t SET m[?] = 1 WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- ["unset"]
? key(m) text
! invalid: Invalid unset map key
UPDATE t SET l[?] = ? WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- [0, 70]
? idx(l) int | value(l) int
UPDATE t SET m = m - ? WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- [["q"]]
? m set<text>
UPDATE t SET s = {?, ?}, m = {?: ?}, l = [?] WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1; <- [2, 1, "z", 3, 4]
! invalid: Invalid set literal for s: bind variables are not supported inside collection literals
UPDATE t SET s = {?} WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1; <- [null]
! invalid: Invalid set literal for s: bind variables are not supported inside collection literals
UPDATE t SET s = {?} WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1; <- ["unset"]
! invalid: Invalid set literal for s: bind variables are not supported inside collection literals
UPDATE t SET l = ? WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1; <- ["0x0000000200000004"]
? l list<int>
! invalid: Not enough bytes to read a list
DELETE m[?], l[?] FROM t WHERE k = 1 AND p = 'a' AND c = 1 AND d = 2; <- ["none", 1]
? key(m) text | idx(l) int
SELECT l, m, s, m[?] FROM t WHERE k = 1 AND p = 'a' AND c = 1; <- ["x"]
? key(m) text
= l list<int> | m map<text, int> | s set<int> | m[?] int
| null | null | null | null
| [70, 3] | {'x': 1} | {1, 3} | 1
UPDATE t SET v = (int) ? WHERE k = 1 AND p = blobAsText(?) AND c = 1 AND d = 1 IF v = ?; <- [1, "0x61", null]
? v int | arg0(system.blobastext) blob | v int
= [applied] boolean | v int
| false | 10
UPDATE t SET v = 2 WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1 IF v IN ? AND m[?] = ?; <- [[1, 5], "z", 3]
? in(v) list<int> | key(m) text | value(m) int
= [applied] boolean | v int | m map<text, int>
| false | 10 | null
UPDATE t SET v = 3 WHERE k = 1 AND p = 'a' AND c = 1 AND d = 1 IF v = ?; <- ["unset"]
? v int
! invalid: Invalid 'unset' value in condition
BEGIN BATCH INSERT INTO t (k, p, c, d) VALUES (?, ?, 1, 1); DELETE FROM t WHERE k = ? AND p = ?; APPLY BATCH; <- [5, "b", 6, "b"]
? k int | p text | k int | p text (routed by 2,3)

-- Values without preparing.
SELECT c, d FROM t WHERE k = ? AND p = ? LIMIT 1; <- {"prepare": false, "values": ["0x00000001", "a"]}
= c int | d int
| 1 | 1
SELECT c, d FROM t WHERE k = :k AND p = :p LIMIT 1; <- {"prepare": false, "values": {"p": "a", "k": "0x00000001"}}
= c int | d int
| 1 | 1
SELECT c, d FROM t WHERE k = ? AND p = ?; <- {"prepare": false, "values": ["0x00000001"]}
! invalid: Invalid amount of bind variables
SELECT c, d FROM t WHERE k = 1 AND p = ?; <- {"prepare": false, "values": ["a", "b"]}
! invalid: Invalid amount of bind variables
SELECT c, d FROM t WHERE k = ? AND p = 'a';
! invalid: Invalid amount of bind variables

-- A prepared statement follows its table.
SELECT * FROM t WHERE k = ? AND p = ?; <- [5, "b"]
? k int | p text (routed by 0,1)
= k int | p text | c int | d int | l list<int> | m map<text, int> | s set<int> | v int
| 5 | 'b' | 1 | 1 | null | null | null | null
ALTER TABLE t ADD added text;
SELECT * FROM t WHERE k = ? AND p = ?; <- [5, "b"]
? k int | p text (routed by 0,1)
= k int | p text | c int | d int | added text | l list<int> | m map<text, int> | s set<int> | v int
| 5 | 'b' | 1 | 1 | null | null | null | null | null
SELECT v FROM t LIMIT 1; <- []
= v int
| null
ALTER TABLE t DROP v;
SELECT v FROM t LIMIT 2; <- []
! invalid: Undefined column name v in table $ks.t
SELECT * FROM t WHERE k = ? AND p = ?; <- [5, "b"]
? k int | p text (routed by 0,1)
= k int | p text | c int | d int | added text | l list<int> | m map<text, int> | s set<int>
| 5 | 'b' | 1 | 1 | null | null | null | null
