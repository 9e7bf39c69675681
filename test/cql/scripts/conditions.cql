-- Lightweight transactions.
CREATE TYPE pair (a int, b int);
CREATE TABLE t (k int, c int, s int STATIC, v int, w text, l list<int>, m map<text, int>, p pair, PRIMARY KEY (k, c));
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF EXISTS;
= [applied] boolean
| false
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF v = 0;
= [applied] boolean
| false
DELETE FROM t WHERE k = 1 AND c = 1 IF EXISTS;
= [applied] boolean
| false
INSERT INTO t (k, c, v, l, m, p) VALUES (1, 1, 1, [1, 2], {'a': 1}, {a: 1}) IF NOT EXISTS;
= [applied] boolean
| true
FLUSH
INSERT INTO t (k, c, v) VALUES (1, 1, 2) IF NOT EXISTS;
= [applied] boolean | k int | c int | s int | l list<int> | m map<text, int> | p pair{a int, b int} | v int | w text
| false | 1 | 1 | null | [1, 2] | {'a': 1} | (1, null) | 1 | null
UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF w = 'x' AND v = 1;
= [applied] boolean | w text | v int
| false | null | 1
UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF v = 1 AND w = null;
= [applied] boolean
| true
UPDATE t SET w = 'a' WHERE k = 1 AND c = 1 IF v > 1 AND v <= 2 AND v != 3 AND v IN (2, null);
= [applied] boolean
| true
UPDATE t SET w = 'b' WHERE k = 1 AND c = 1 IF v IN ();
= [applied] boolean | v int
| false | 2
UPDATE t SET w = 'b' WHERE k = 1 AND c = 1 IF v > null;
! invalid: Invalid comparison with null for operator ">"
UPDATE t SET w = 'b' WHERE k = 1 AND c = 2 IF v != 1;
= [applied] boolean
| true
UPDATE t SET w = 'b' WHERE k = 1 AND c = 3 IF v < 1;
= [applied] boolean
| false
CRASH
UPDATE t SET w = 'c' WHERE k = 1 AND c = 1 IF l = [1, 2] AND l[1] = 2 AND l[5] = null AND m['a'] >= 1 AND m['b'] = null AND p.a = 1 AND p.b = null;
= [applied] boolean
| true
UPDATE t SET w = 'd' WHERE k = 1 AND c = 1 IF m['a'] = 2 AND p.a = 1;
= [applied] boolean | m map<text, int> | p pair{a int, b int}
| false | {'a': 1} | (1, null)
UPDATE t SET w = 'd' WHERE k = 1 AND c = 1 IF l > [1] AND m = {'a': 1} AND p = {a: 1};
= [applied] boolean
| true
UPDATE t SET w = 'd' WHERE k = 1 AND c = 1 IF l CONTAINS 2 AND m CONTAINS KEY 'a' AND m CONTAINS 1;
= [applied] boolean
| true
UPDATE t SET w = 'd' WHERE k = 1 AND c = 2 IF l = [] AND m = null;
= [applied] boolean
| true
UPDATE t SET w = 'd' WHERE k = 1 AND c = 1 IF l[-1] = 1;
! invalid: Invalid negative list index -1
UPDATE t SET w = 'd' WHERE k = 1 AND c = 1 IF m[null] = 1;
! invalid: Invalid null value for map element access
UPDATE t USING TTL 5000 SET l[0] = 9, l = l - [2] WHERE k = 1 AND c = 1 IF EXISTS;
= [applied] boolean
| true
DELETE w FROM t WHERE k = 1 AND c = 2 IF w = 'd';
= [applied] boolean
| true
SELECT * FROM t;
= k int | c int | s int | l list<int> | m map<text, int> | p pair{a int, b int} | v int | w text
| 1 | 1 | null | [9] | {'a': 1} | (1, null) | 2 | 'd'

-- Static columns.
INSERT INTO t (k, s) VALUES (1, 5) IF NOT EXISTS;
= [applied] boolean
| true
INSERT INTO t (k, s) VALUES (1, 6) IF NOT EXISTS;
= [applied] boolean | k int | c int | s int | l list<int> | m map<text, int> | p pair{a int, b int} | v int | w text
| false | 1 | 1 | 5 | null | null | null | null | null
UPDATE t SET s = 6 WHERE k = 1 IF s = 4;
= [applied] boolean | s int
| false | 5
UPDATE t SET v = 1 WHERE k = 1 AND c = 7 IF s = 4;
= [applied] boolean | s int
| false | 5
UPDATE t SET v = 1 WHERE k = 1 AND c = 7 IF v = 4;
= [applied] boolean
| false
UPDATE t SET v = 1 WHERE k = 1 AND c = 7 IF v = 4 AND s = 5;
= [applied] boolean | v int | s int
| false | null | 5
UPDATE t SET v = 1 WHERE k = 1 AND c = 7 IF EXISTS;
= [applied] boolean
| false
UPDATE t SET v = 1 WHERE k = 1 AND c = 7 IF s = 5;
= [applied] boolean
| true
UPDATE t SET s = 6 WHERE k = 1 AND c = 7 IF v = 1;
= [applied] boolean
| true
UPDATE t SET s = 7 WHERE k = 1 AND c = 7 IF s = 6;
! invalid: Invalid restrictions on clustering columns since the UPDATE statement modifies only static columns
UPDATE t SET s = 7 WHERE k = 1 IF v = 1;
! invalid: Some clustering keys are missing: c
UPDATE t SET s = 7 WHERE k = 2 IF EXISTS;
= [applied] boolean
| false
INSERT INTO t (k, c) VALUES (3, 1);
UPDATE t SET s = 7 WHERE k = 3 IF s = 1;
= [applied] boolean | s int
| false | null
UPDATE t SET s = 7 WHERE k = 3 IF EXISTS;
= [applied] boolean | k int | c int | s int | l list<int> | m map<text, int> | p pair{a int, b int} | v int | w text
| false | 3 | 1 | null | null | null | null | null | null
DELETE FROM t WHERE k = 3 IF s = null;
! invalid: DELETE statements must restrict all PRIMARY KEY columns with equality relations in order to delete non static columns
DELETE FROM t WHERE k = 1 IF EXISTS;
! invalid: DELETE statements must restrict all PRIMARY KEY columns with equality relations in order to delete non static columns
DELETE FROM t WHERE k = 1 AND c > 0 IF v = 1;
! invalid: DELETE statements must restrict all PRIMARY KEY columns with equality relations in order to delete non static columns
DELETE s FROM t WHERE k = 1 IF EXISTS;
= [applied] boolean
| true
COMPACT
SELECT k, c, s, v FROM t;
= k int | c int | s int | v int
| 1 | 1 | null | 2
| 1 | 7 | null | 1
| 3 | 1 | null | null

-- Batches apply whole or not at all, within one partition.
BEGIN BATCH UPDATE t SET v = 5 WHERE k = 1 AND c = 7 IF v = 1; UPDATE t SET v = 5 WHERE k = 1 AND c = 1 IF w = 'no'; INSERT INTO t (k, c) VALUES (1, 8); APPLY BATCH;
= [applied] boolean | k int | c int | v int | w text
| false | 1 | 1 | 2 | 'd'
| false | 1 | 7 | 1 | null
BEGIN BATCH INSERT INTO t (k, c) VALUES (1, 7) IF NOT EXISTS; INSERT INTO t (k, c) VALUES (1, 9) IF NOT EXISTS; APPLY BATCH;
= [applied] boolean | k int | c int | s int | l list<int> | m map<text, int> | p pair{a int, b int} | v int | w text
| false | 1 | 7 | null | null | null | null | 1 | null
BEGIN BATCH UPDATE t SET v = 5 WHERE k = 4 AND c = 7 IF v = 1; APPLY BATCH;
= [applied] boolean
| false
BEGIN BATCH UPDATE t SET v = 5 WHERE k = 1 AND c = 7 IF v = 1; UPDATE t SET s = 1 WHERE k = 1 IF s = null; INSERT INTO t (k, c) VALUES (1, 8); APPLY BATCH;
= [applied] boolean
| true
BEGIN BATCH UPDATE t SET v = 5 WHERE k = 1 AND c = 7 IF v = 5; INSERT INTO t (k, c) VALUES (2, 8); APPLY BATCH;
! invalid: Batch with conditions cannot span multiple partitions
BEGIN BATCH INSERT INTO t (k, c) VALUES (1, 7) IF NOT EXISTS; DELETE FROM t WHERE k = 1 AND c = 7 IF EXISTS; APPLY BATCH;
! invalid: Cannot mix IF EXISTS and IF NOT EXISTS conditions for the same row
BEGIN BATCH USING TIMESTAMP 5 UPDATE t SET v = 5 WHERE k = 1 AND c = 7 IF v = 5; APPLY BATCH;
! invalid: Cannot provide custom timestamp for conditional BATCH
SELECT k, c, s, v FROM t; <- {"consistency": "serial"}
= k int | c int | s int | v int
| 1 | 1 | 1 | 2
| 1 | 7 | 1 | 5
| 1 | 8 | 1 | null
| 3 | 1 | null | null
SELECT k, c, s, v FROM t WHERE k = 1; <- {"consistency": "serial"}
= k int | c int | s int | v int
| 1 | 1 | 1 | 2
| 1 | 7 | 1 | 5
| 1 | 8 | 1 | null
INSERT INTO t (k, c) VALUES (5, 1); <- {"consistency": "serial"}
! invalid: You must use conditional updates for serializable writes
SELECT k FROM t WHERE k = 1; <- {"consistency": "any"}
= k int
| 1
| 1
| 1
INSERT INTO t (k, c) VALUES (5, 1) IF NOT EXISTS USING TIMESTAMP 5;
! invalid: Cannot provide custom timestamp for conditional updates
UPDATE t SET v = 1 WHERE k IN (1, 2) AND c = 1 IF v = 1;
! invalid: IN on the partition key is not supported with conditional updates
UPDATE t SET v = 1 WHERE k = 1 AND c IN (1, 2) IF v = 1;
! invalid: IN on the clustering key columns is not supported with conditional updates
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF c = 1;
! invalid: PRIMARY KEY column 'c' cannot have IF conditions
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF nothing = 1;
! invalid: Undefined column name nothing in table $ks.t
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF NOT EXISTS;
! syntax: line 1:44 no viable alternative at input 'NOT' (...AND c = 1 IF [NOT]...)
BEGIN BATCH UPDATE t SET v = 5 WHERE k = 1 AND c = 7 IF v = 5; DELETE FROM t WHERE k = 1 AND c IN (2, 3); APPLY BATCH;
! invalid: IN on the clustering key columns is not supported with conditional deletions
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF l > [];
! invalid: Invalid comparison with an empty list for operator ">"

-- A list's positions are checked only if the condition holds.
UPDATE t SET l[5] = 1 WHERE k = 1 AND c = 1 IF v = 0;
= [applied] boolean | v int
| false | 2
UPDATE t SET l[5] = 1 WHERE k = 1 AND c = 1 IF v = 2;
! invalid: List index 5 out of bound, list has size 1

-- Under conditions, a write outlives its batch's deletion of a partition or range, but not of its row.
BEGIN BATCH DELETE FROM t WHERE k = 1; INSERT INTO t (k, c, s) VALUES (1, 20, 3) IF NOT EXISTS; APPLY BATCH;
= [applied] boolean
| true
BEGIN BATCH INSERT INTO t (k, c) VALUES (1, 21) IF NOT EXISTS; DELETE FROM t WHERE k = 1 AND c > 20; INSERT INTO t (k, c) VALUES (1, 5); DELETE FROM t WHERE k = 1 AND c = 5; APPLY BATCH;
= [applied] boolean
| true
SELECT c, s FROM t WHERE k = 1;
= c int | s int
| 20 | 3
| 21 | 3
