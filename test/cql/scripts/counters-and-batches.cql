-- Counters, and logged, unlogged and counter batches.
CREATE TABLE n (k int, c int, s counter STATIC, a counter, b counter, PRIMARY KEY (k, c));
CREATE TABLE t (k text PRIMARY KEY, v int, l list<int>);
UPDATE n SET a = a + 5, s = s + 1 WHERE k = 1 AND c = 1;
FLUSH
UPDATE n SET a = a - 7, b = b + 0 WHERE k = 1 AND c IN (1, 2);
UPDATE n SET a += 1, b -= -2 WHERE k = 1 AND c = 1;
UPDATE n SET a = a -1 WHERE k = 1 AND c = 2;
CRASH
UPDATE n SET a = a + ?, b = b - ? WHERE k = 1 AND c = 2; <- [100, "unset"]
? a counter | b counter
UPDATE n SET a = a + ? WHERE k = 1 AND c = 2; <- [null]
? a counter
! invalid: Invalid null value for counter increment
UPDATE n SET s = s + 9223372036854775807 WHERE k = 1;
BEGIN COUNTER BATCH UPDATE n SET a = a + 1 WHERE k = 2 AND c = 1; UPDATE n SET a = a + 2 WHERE k = 2 AND c = 1; UPDATE n SET b = b + 1 WHERE k = 3 AND c = 1; APPLY BATCH;
BEGIN UNLOGGED BATCH UPDATE n SET a = a + 1 WHERE k = 2 AND c = 1; APPLY BATCH;
COMPACT
SELECT * FROM n;
= k int | c int | s counter | a counter | b counter
| 1 | 1 | -9223372036854775808 | -1 | 2
| 1 | 2 | -9223372036854775808 | 92 | 0
| 2 | 1 | null | 4 | null
| 3 | 1 | null | null | 1
SELECT sum(a), max(a), avg(a), count(b) FROM n;
= system.sum(a) counter | system.max(a) counter | system.avg(a) counter | system.count(b) bigint
| 95 | 92 | 31 | 3
SELECT cast(a AS double), a + 1, toJson(a), counterAsBlob(a) FROM n WHERE a > 3 ALLOW FILTERING;
= cast(a as double) double | a + 1 bigint | system.tojson(a) text | system.counterasblob(a) blob
| 92 | 93 | '92' | 0x000000000000005c
| 4 | 5 | '4' | 0x0000000000000004
DELETE b FROM n WHERE k = 1 AND c = 1;
DELETE FROM n WHERE k = 1 AND c = 2;
DELETE FROM n WHERE k = 3;
RESTART
SELECT * FROM n;
= k int | c int | s counter | a counter | b counter
| 1 | 1 | -9223372036854775808 | -1 | null
| 2 | 1 | null | 4 | null
INSERT INTO n (k, c, a) VALUES (1, 1, 1);
! invalid: INSERT statements are not allowed on counter tables, use UPDATE instead
UPDATE n SET a = 1 WHERE k = 1 AND c = 1;
! invalid: Cannot set the value of counter column a (counters can only be incremented/decremented, not set)
UPDATE n SET a = b + 1 WHERE k = 1 AND c = 1;
! syntax: Only expressions of the form X = X +<value> are supported.
UPDATE n USING TTL 5 SET a = a + 1 WHERE k = 1 AND c = 1;
! invalid: Cannot provide custom TTL for counter updates
UPDATE n USING TIMESTAMP 5 SET a = a + 1 WHERE k = 1 AND c = 1;
! invalid: Cannot provide custom timestamp for counter updates
UPDATE n SET a = a + 1 WHERE k = 1 AND c = 1 IF a = 1;
! invalid: Conditions on counters are not supported
UPDATE t SET v = v + 1 WHERE k = 'a';
! invalid: Invalid operation (v = v + 1) for non counter column v
ALTER TABLE n ADD v int;
! config: $ks.n: Cannot have a non counter column ("v") in a counter table
ALTER TABLE t ADD a counter;
! config: $ks.t: Cannot have a counter column ("a") in a non counter table
CREATE TABLE bad (k int PRIMARY KEY, a counter, v int);
! invalid: Cannot mix counter and non counter columns in the same table
CREATE TABLE bad (k counter PRIMARY KEY, a counter);
! invalid: counter type is not supported for PRIMARY KEY column 'k'
CREATE TABLE bad (k int PRIMARY KEY, a counter) WITH default_time_to_live = 5;
! invalid: Cannot set default_time_to_live on a table with counters

-- A batch has one timestamp, so the order of its statements does not count.
BEGIN BATCH INSERT INTO t (k, v) VALUES ('a', 2); INSERT INTO t (k, v) VALUES ('a', 1); DELETE FROM t WHERE k = 'b'; INSERT INTO t (k, v) VALUES ('b', 1); APPLY BATCH;
BEGIN UNLOGGED BATCH USING TIMESTAMP 7 UPDATE t SET v = 1, l = l + [2] WHERE k = 'c' UPDATE t SET l = l + [1] WHERE k = 'c' APPLY BATCH;
BEGIN BATCH UPDATE t USING TIMESTAMP 9 SET v = 1 WHERE k = 'd'; UPDATE t USING TIMESTAMP 8 SET v = 2 WHERE k = 'd'; UPDATE t SET l = [1] WHERE k = 'd'; UPDATE t SET l = [2] WHERE k = 'd'; APPLY BATCH;
BEGIN BATCH APPLY BATCH;
BEGIN BATCH INSERT INTO t (k, v) VALUES ('e', 1); INSERT INTO t (k, v) VALUES ('', 1); APPLY BATCH;
! invalid: Key may not be empty
BEGIN BATCH USING TIMESTAMP 7 UPDATE t USING TIMESTAMP 8 SET v = 1 WHERE k = 'e'; APPLY BATCH;
! invalid: Timestamp must be set either on BATCH or individual statements
BEGIN BATCH USING TTL 7 UPDATE t SET v = 1 WHERE k = 'e'; APPLY BATCH;
! invalid: Global TTL on the BATCH statement is not supported.
BEGIN BATCH SELECT * FROM t; APPLY BATCH;
! syntax: line 1:12 mismatched input 'SELECT' expecting K_APPLY (BEGIN BATCH [SELECT]...)
BEGIN BATCH UPDATE n SET a = a + 1 WHERE k = 1 AND c = 1; APPLY BATCH;
! invalid: Cannot include a counter statement in a logged batch
BEGIN COUNTER BATCH UPDATE t SET v = 1 WHERE k = 'e'; APPLY BATCH;
! invalid: Cannot include non-counter statement in a counter batch
BEGIN UNLOGGED BATCH UPDATE t SET v = 1 WHERE k = 'e'; UPDATE n SET a = a + 1 WHERE k = 1 AND c = 1; APPLY BATCH;
! invalid: Counter and non-counter mutations cannot exist in the same batch
BEGIN COUNTER BATCH USING TIMESTAMP 5 UPDATE n SET a = a + 1 WHERE k = 1 AND c = 1; APPLY BATCH;
! invalid: Cannot provide custom timestamp for counter BATCH
CRASH
SELECT k, v, l, writetime(v) FROM t;
= k text | v int | l list<int> | writetime(v) bigint
| 'a' | 2 | null | now
| 'c' | 1 | [2, 1] | 7
| 'd' | 1 | [1, 2] | 9
SELECT k FROM t WHERE k = '';
! invalid: Key may not be empty
