-- Aggregates and GROUP BY.
CREATE TABLE t (k int, ts timestamp, n int, s text STATIC, i int, ty tinyint, f float, d double, de decimal, vi varint, te text, PRIMARY KEY (k, ts, n));
SELECT count(*), count(i), min(i), max(te), sum(i), avg(i), avg(d), sum(de), avg(de), avg(vi), k FROM t;
= count bigint | system.count(i) bigint | system.min(i) int | system.max(te) text | system.sum(i) int | system.avg(i) int | system.avg(d) double | system.sum(de) decimal | system.avg(de) decimal | system.avg(vi) varint | k int
| 0 | 0 | null | null | 0 | 0 | 0 | 0e0 | 0e0 | 0 | null
SELECT k, count(*) FROM t GROUP BY k;
= k int | count bigint
INSERT INTO t (k, ts, n, i, ty, f, d, de, vi, te) VALUES (1, '2024-01-31 10:05+0000', 0, 2147483647, 100, 0.1, 0.1, 1.10, 10, 'b');
INSERT INTO t (k, ts, n, i, ty, f, d, de, vi, te) VALUES (1, '2024-01-31 10:05+0000', 1, 2, 100, 0.2, 0.2, 2.205, -3, 'a');
FLUSH
INSERT INTO t (k, ts, n, i, ty, f, d, de, vi) VALUES (1, '2024-01-31 10:55+0000', 0, 4, 1, 0.3, 0.3, 1, 100000000000000000000);
INSERT INTO t (k, ts, n) VALUES (1, '2024-02-01 11:00+0000', 0);
INSERT INTO t (k, ts, n, s, i, d) VALUES (2, '1969-12-31 23:30+0000', 0, 'two', -7, NaN);
INSERT INTO t (k, ts, n, i, d) VALUES (2, '2024-03-01 00:00+0000', 0, 2, 1);
INSERT INTO t (k, s) VALUES (3, 'three');
SELECT count(*), count(1), count(i), count(s), count(k), count(ts) FROM t;
= count bigint | count bigint | system.count(i) bigint | system.count(s) bigint | system.count(k) bigint | system.count(ts) bigint
| 7 | 7 | 5 | 3 | 7 | 6
SELECT sum(i), avg(i), sum(ty), avg(ty), sum(f), avg(f), sum(d), avg(d), sum(de), avg(de), sum(vi), avg(vi) FROM t WHERE k = 1;
= system.sum(i) int | system.avg(i) int | system.sum(ty) tinyint | system.avg(ty) tinyint | system.sum(f) float | system.avg(f) float | system.sum(d) double | system.avg(d) double | system.sum(de) decimal | system.avg(de) decimal | system.sum(vi) varint | system.avg(vi) varint
| -2147483643 | 715827884 | -55 | 67 | 0.6000000238418579 | 0.20000000298023224 | 0.6 | 0.19999999999999998 | 4305e-3 | 1435e-3 | 100000000000000000007 | 33333333333333333335
SELECT min(i), max(i), avg(i), min(d), max(d), sum(d), min(te), max(ts) FROM t WHERE k = 2;
= system.min(i) int | system.max(i) int | system.avg(i) int | system.min(d) double | system.max(d) double | system.sum(d) double | system.min(te) text | system.max(ts) timestamp
| -7 | 2 | -2 | 1 | NaN(0x7ff8000000000000) | NaN | null | 1709251200000
SELECT k, ts, i, max(i) AS most FROM t;
= k int | ts timestamp | i int | most int
| 1 | 1706695500000 | 2147483647 | 2147483647
SELECT count(*) FROM t LIMIT 1;
= count bigint
| 7
SELECT count(*) FROM t PER PARTITION LIMIT 1;
! invalid: PER PARTITION LIMIT is not allowed with aggregate queries.
SELECT count(*) FROM t WHERE i > 2 ALLOW FILTERING;
= count bigint
| 2
SELECT DISTINCT count(k) FROM t;
= system.count(k) bigint
| 3
SELECT sum(cast(i AS bigint)), cast(avg(i) AS text), max(toDate(ts)) FROM t;
= system.sum(cast(i as bigint)) bigint | cast(system.avg(i) as text) text | system.max(system.todate(ts)) date
| 2147483648 | '429496729' | day 19783
SELECT sum(te) FROM t;
! invalid: Invalid call to function sum, none of its type signatures match (known type signatures: system.sum : (double) -> double, system.sum : (decim
SELECT max(max(i)) FROM t;
! invalid: aggregate functions cannot be used as arguments of aggregate functions
SELECT max(i, n) FROM t;
! invalid: Invalid number of arguments for function system.max(any)
SELECT k FROM t WHERE i = max(1) ALLOW FILTERING;
! invalid: Aggregation function are not supported in the where clause
COMPACT
SELECT k, s, count(*), sum(i) FROM t GROUP BY k;
= k int | s text | count bigint | system.sum(i) int
| 1 | null | 4 | -2147483643
| 2 | 'two' | 2 | -5
| 3 | 'three' | 1 | 0
SELECT k, ts, count(*), max(n) FROM t GROUP BY k, ts;
= k int | ts timestamp | count bigint | system.max(n) int
| 1 | 1706695500000 | 2 | 1
| 1 | 1706698500000 | 1 | 0
| 1 | 1706785200000 | 1 | 0
| 2 | -1800000 | 1 | 0
| 2 | 1709251200000 | 1 | 0
| 3 | null | 1 | null
SELECT k, ts, n FROM t GROUP BY k;
= k int | ts timestamp | n int
| 1 | 1706695500000 | 0
| 2 | -1800000 | 0
| 3 | null | null
SELECT k, ts, count(*) FROM t GROUP BY k, ts LIMIT 2;
= k int | ts timestamp | count bigint
| 1 | 1706695500000 | 2
| 1 | 1706698500000 | 1
SELECT k, ts, count(*) FROM t GROUP BY k, ts PER PARTITION LIMIT 1;
= k int | ts timestamp | count bigint
| 1 | 1706695500000 | 2
| 2 | -1800000 | 1
| 3 | null | 1
SELECT ts, n, count(*) FROM t WHERE k = 1 GROUP BY ts ORDER BY ts DESC;
= ts timestamp | n int | count bigint
| 1706785200000 | 0 | 1
| 1706698500000 | 0 | 1
| 1706695500000 | 1 | 2
SELECT k, ts, count(*) FROM t WHERE k IN (1, 2) GROUP BY k, ts ORDER BY ts DESC LIMIT 3;
= k int | ts timestamp | count bigint
| 2 | 1709251200000 | 1
| 1 | 1706785200000 | 1
| 1 | 1706698500000 | 1
@1 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
@3 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
SELECT DISTINCT k FROM t GROUP BY k, ts;
! invalid: Grouping on clustering columns is not allowed for SELECT DISTINCT queries
SELECT count(*) FROM t GROUP BY ts;
! invalid: Group by currently only support groups of columns following their declared order in the PRIMARY KEY
SELECT count(*) FROM t GROUP BY k, n;
! invalid: Group by currently only support groups of columns following their declared order in the PRIMARY KEY
SELECT count(*) FROM t GROUP BY k, i;
! invalid: Group by is currently only supported on the columns of the PRIMARY KEY, got i
SELECT count(*) FROM t GROUP BY ts, k;
! invalid: Group by currently only support groups of columns following their declared order in the PRIMARY KEY
SELECT count(*) FROM t GROUP BY nothing;
! invalid: Undefined column name nothing in table $ks.t

-- Time buckets.
RESTART
SELECT k, floor(ts, 1h), count(*), min(i) FROM t WHERE k IN (1, 3) GROUP BY k, floor(ts, 1h);
= k int | system.floor(ts, 1h) timestamp | count bigint | system.min(i) int
| 1 | 1706695200000 | 3 | 2
| 1 | 1706785200000 | 1 | null
| 3 | null | 1 | null
SELECT floor(ts, 1h) FROM t WHERE k = 2;
! invalid: The floor function starting time is greater than the provided time
SELECT floor(ts, 1d), avg(d) FROM t WHERE k = 1 GROUP BY floor(ts, 1d) ORDER BY ts DESC;
= system.floor(ts, 1d) timestamp | system.avg(d) double
| 1706745600000 | 0
| 1706659200000 | 0.19999999999999998
SELECT floor(ts, 1mo), count(*) FROM t WHERE k = 1 GROUP BY k, floor(ts, 1mo);
= system.floor(ts, 1mo) timestamp | count bigint
| 1704067200000 | 3
| 1706745600000 | 1
SELECT floor(ts, 30m, '2024-01-01 00:10+0000'), count(*) FROM t WHERE k = 1 GROUP BY floor(ts, 30m, '2024-01-01 00:10+0000');
= system.floor(ts, 30m, '2024-01-01 00:10+0000') timestamp | count bigint
| 1706694000000 | 2
| 1706697600000 | 1
| 1706784000000 | 1
SELECT floor(ts, 1mo, '2023-10-01 00:00+0000'), floor(ts, 1mo2d), floor(toDate(ts), 1w) FROM t WHERE k = 1;
= system.floor(ts, 1mo, '2023-10-01 00:00+0000') timestamp | system.floor(ts, 1mo2d) timestamp | system.floor(system.todate(ts), 1w) date
| 1704067200000 | 1703980800000 | day 19747
| 1704067200000 | 1703980800000 | day 19747
| 1704067200000 | 1703980800000 | day 19747
| 1706745600000 | 1706745600000 | day 19754
SELECT count(*) FROM t WHERE k = 1 GROUP BY floor(ts, ?); <- ["0x0002" ]
? [selection] 'DurationType'
! invalid: Expected at least 3 bytes for a duration (2)
SELECT count(*) FROM t WHERE k = 1 GROUP BY floor(ts, ?); <- ["0x000200"]
? [selection] 'DurationType'
= count bigint
| 3
| 1
SELECT floor(ts, 1h, '2030-01-01') FROM t WHERE k = 1;
! invalid: The floor function starting time is greater than the provided time
SELECT floor(ts, -1h) FROM t WHERE k = 1;
! invalid: Negative durations are not supported by the floor function
SELECT floor(ts, 1us) FROM t WHERE k = 1;
! invalid: The floor cannot be computed for the 1us duration as precision is below 1 millisecond
SELECT floor(ts, 0s) FROM t WHERE k = 1;
= system.floor(ts, 0s) timestamp
| 1706695500000
| 1706695500000
| 1706698500000
| 1706785200000
SELECT count(*) FROM t GROUP BY k, floor(ts, 1h), n;
! invalid: Functions are only supported on the last element of the GROUP BY clause
SELECT count(*) FROM t GROUP BY k, toDate(ts);
= count bigint
| 3
| 1
| 1
| 1
| 1
