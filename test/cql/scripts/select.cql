-- Restrictions, order, limits, DISTINCT and filtering.
CREATE TABLE t (k int, a int, b int, s int STATIC, v int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a ASC, b DESC);
BEGIN BATCH
  INSERT INTO t (k, a, b, s, v) VALUES (1, 1, 1, 10, 1); INSERT INTO t (k, a, b, v) VALUES (1, 1, 2, 2);
  INSERT INTO t (k, a, b, v) VALUES (1, 2, 1, 3); INSERT INTO t (k, a, b) VALUES (2, 1, 1);
  APPLY BATCH;
FLUSH
BEGIN BATCH
  INSERT INTO t (k, a, b, v) VALUES (1, 2, 2, 4); INSERT INTO t (k, a, b, v) VALUES (1, 3, 1, 1);
  INSERT INTO t (k, a, b, v) VALUES (2, 4, 4, 2); INSERT INTO t (k, s) VALUES (3, 30);
  APPLY BATCH;
SELECT * FROM t;
= k int | a int | b int | s int | v int
| 1 | 1 | 2 | 10 | 2
| 1 | 1 | 1 | 10 | 1
| 1 | 2 | 2 | 10 | 4
| 1 | 2 | 1 | 10 | 3
| 1 | 3 | 1 | 10 | 1
| 2 | 1 | 1 | null | null
| 2 | 4 | 4 | null | 2
| 3 | null | null | 30 | null
SELECT k, a, b FROM t WHERE k IN (3, 2, 2, 9);
= k int | a int | b int
| 2 | 1 | 1
| 2 | 4 | 4
| 3 | null | null
SELECT k FROM t WHERE k IN ();
= k int
SELECT a, b FROM t WHERE k = 1 AND a IN (3, 1) AND b IN (1, 2);
= a int | b int
| 1 | 2
| 1 | 1
| 3 | 1
SELECT a, b FROM t WHERE k = 1 AND a IN (2, 1) AND b > 1;
= a int | b int
| 1 | 2
| 2 | 2
SELECT a, b FROM t WHERE k = 1 AND a > 2 AND a < 2;
= a int | b int
SELECT a, b FROM t WHERE k = 1 AND (a, b) > (1, 1) AND (a, b) <= (2, 1);
= a int | b int
| 1 | 2
| 2 | 1
SELECT a, b FROM t WHERE k = 1 AND (a, b) >= (1, 2) AND (a) < (3) ORDER BY a DESC;
= a int | b int
| 2 | 1
| 2 | 2
| 1 | 2
SELECT a, b FROM t WHERE k = 1 AND (a, b) >= (1, 2) AND a < 3;
= a int | b int
| 1 | 2
| 2 | 2
| 2 | 1
SELECT a, b FROM t WHERE k = 1 AND (a, b) IN ((2, 1), (1, 1), (2, 2));
= a int | b int
| 1 | 1
| 2 | 2
| 2 | 1
SELECT a, b FROM t WHERE k = 1 AND (a, b) = (2, 1);
= a int | b int
| 2 | 1
SELECT a, b FROM t WHERE k = 1 AND a = 2 AND (b) > (1);
= a int | b int
| 2 | 2
SELECT a, b FROM t WHERE k = 1 AND (b, a) = (2, 1);
! invalid: Clustering columns must appear in the PRIMARY KEY order in multi-column relations: (b, a) = (2, 1)
SELECT a, b FROM t WHERE k = 1 AND (a, b) = (2);
! invalid: Expected 2 elements in value tuple, but got 1: (2)
SELECT a, b FROM t WHERE k = 1 AND (a, b) > (2, null);
! invalid: Invalid null value in condition for column b
SELECT a, b FROM t WHERE (k, a) = (1, 1);
! invalid: Multi-column relations can only be applied to clustering columns but was applied to: k
SELECT a, b FROM t WHERE k = 1 AND a = 1 AND a = 1;
! invalid: a cannot be restricted by more than one relation if it includes an Equal
SELECT a, b FROM t WHERE k = 1 AND a = 1 AND a > 0;
! invalid: a cannot be restricted by more than one relation if it includes an Equal
SELECT a, b FROM t WHERE k = 1 AND a > 1 AND a >= 0;
! invalid: More than one restriction was found for the start bound on a
SELECT a, b FROM t WHERE k = 1 AND a != 1;
! invalid: Unsupported "!=" relation: a != 1
SELECT a, b FROM t WHERE k = 1 AND v IS NOT NULL;
! invalid: Unsupported restriction: v IS NOT NULL
SELECT a, b FROM t WHERE k = 1 OR k = 2;
! syntax: line 1:31 no viable alternative at input 'OR' (...t WHERE k = 1 [OR]...)
SELECT a, b FROM t WHERE k = null;
! invalid: Invalid null value in condition for column k

-- Tokens.
SELECT token(k), k FROM t PER PARTITION LIMIT 1;
= system.token(k) bigint | k int
| -4069959284402364209 | 1
| -3248873570005575792 | 2
| 9010454139840013625 | 3
SELECT DISTINCT k FROM t WHERE token(k) > token(1);
= k int
| 2
| 3
SELECT DISTINCT k FROM t WHERE token(k) >= token(1) AND token(k) < token(3);
= k int
| 1
| 2
SELECT DISTINCT k FROM t WHERE token(k) > token(3) AND token(k) <= token(1);
= k int
SELECT DISTINCT k FROM t WHERE token(k) > 0 AND token(k) <= -9223372036854775808;
= k int
| 3
SELECT DISTINCT k FROM t WHERE token(k) > token(1) AND k IN (1, 2);
= k int
| 2
SELECT k FROM t WHERE token(a) > 0;
! invalid: The token() function must be applied to all partition key components or none of them
SELECT k FROM t WHERE token(k) > 'a';
! invalid: Invalid STRING constant (a) for "partition key token" of type bigint

-- Order and limits.
COMPACT
SELECT a, b FROM t WHERE k = 1 ORDER BY a DESC, b ASC LIMIT 4;
= a int | b int
| 3 | 1
| 2 | 1
| 2 | 2
| 1 | 1
SELECT a, b FROM t WHERE k = 1 AND a = 1 ORDER BY b ASC;
= a int | b int
| 1 | 1
| 1 | 2
SELECT k, a, b FROM t WHERE k IN (1, 2) ORDER BY a DESC LIMIT 3;
= k int | a int | b int
| 2 | 4 | 4
| 1 | 3 | 1
| 1 | 2 | 1
@1 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
@3 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
SELECT k, v FROM t WHERE k IN (1, 2) ORDER BY a, b DESC PER PARTITION LIMIT 2;
= k int | v int
| 1 | 2
| 1 | 1
| 2 | null
| 2 | 2
@1 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
@3 ! invalid: Cannot page queries with both ORDER BY and a IN restriction on the partition key; you must either remove the ORDER BY or the IN and sort cli
SELECT a FROM t WHERE k = 1 ORDER BY a DESC, b DESC;
! invalid: Unsupported order by relation
SELECT a FROM t WHERE k IN () ORDER BY a;
= a int
SELECT a FROM t WHERE k IN (1, 2) AND a > 1 AND a < 1 ORDER BY a;
= a int
SELECT a FROM t WHERE k = 1 ORDER BY b;
! invalid: Order by currently only supports the ordering of columns following their declared order in the PRIMARY KEY
SELECT a FROM t WHERE k = 1 ORDER BY v;
! invalid: Order by is currently only supported on the clustered columns of the PRIMARY KEY, got v
SELECT a FROM t ORDER BY a;
! invalid: ORDER BY is only supported when the partition key is restricted by an EQ or an IN.
SELECT k, a, b FROM t PER PARTITION LIMIT 2 LIMIT 3;
= k int | a int | b int
| 1 | 1 | 2
| 1 | 1 | 1
| 2 | 1 | 1
SELECT k FROM t LIMIT 0;
! invalid: LIMIT must be strictly positive
SELECT k FROM t PER PARTITION LIMIT -1;
! invalid: LIMIT must be strictly positive

-- Static columns and DISTINCT.
SELECT * FROM t WHERE k = 3;
= k int | a int | b int | s int | v int
| 3 | null | null | 30 | null
SELECT * FROM t WHERE k = 3 AND a > 0;
= k int | a int | b int | s int | v int
SELECT * FROM t WHERE k = 3 ORDER BY a DESC;
= k int | a int | b int | s int | v int
| 3 | null | null | 30 | null
SELECT s FROM t WHERE k = 1;
= s int
| 10
| 10
| 10
| 10
| 10
SELECT s FROM t WHERE k = 1 AND a = 1;
! invalid: Cannot restrict clustering columns when selecting only static columns
SELECT DISTINCT k, s FROM t;
= k int | s int
| 1 | 10
| 2 | null
| 3 | 30
SELECT DISTINCT s FROM t WHERE k IN (1, 2, 3) LIMIT 2;
= s int
| 10
| null
SELECT DISTINCT s FROM t;
! invalid: SELECT DISTINCT queries must request all the partition key columns (missing k)
SELECT DISTINCT k, v FROM t;
! invalid: SELECT DISTINCT queries must only request partition key columns and/or static columns (not v)
SELECT DISTINCT * FROM t;
! invalid: SELECT DISTINCT queries must only request partition key columns and/or static columns (not a)
SELECT DISTINCT k FROM t WHERE k = 1 AND a = 1;
! invalid: SELECT DISTINCT with WHERE clause only supports restriction by partition key and/or static columns.
SELECT DISTINCT k FROM t PER PARTITION LIMIT 1;
! invalid: PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries
SELECT DISTINCT k FROM t WHERE s = 30 ALLOW FILTERING;
= k int
| 3

-- Filtering.
RESTART
SELECT k, a, b FROM t WHERE v = 1;
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT k, a, b FROM t WHERE k = 1 AND a = 1 AND b = 1 AND v = 1;
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT k, a, b FROM t WHERE a = 1;
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT k, a, b FROM t WHERE k > 1;
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT k, a, b FROM t WHERE k = 1 AND b = 1;
! invalid: PRIMARY KEY column "b" cannot be restricted as preceding column "a" is not restricted
SELECT k, a, b FROM t WHERE k = 1 AND a > 1 AND b = 1;
! invalid: Clustering column "b" cannot be restricted (preceding column "a" is restricted by a non-EQ relation)
SELECT k, a, b FROM t WHERE v >= 2 AND v < 4 ALLOW FILTERING;
= k int | a int | b int
| 1 | 1 | 2
| 1 | 2 | 1
| 2 | 4 | 4
SELECT k, a, b FROM t WHERE v IN (1, 4) LIMIT 2 ALLOW FILTERING;
= k int | a int | b int
| 1 | 1 | 1
| 1 | 2 | 2
SELECT k, a, b FROM t WHERE k > 1 ALLOW FILTERING;
= k int | a int | b int
| 2 | 1 | 1
| 2 | 4 | 4
| 3 | null | null
SELECT k, a, b FROM t WHERE a > 1 AND b = 1 ALLOW FILTERING;
= k int | a int | b int
| 1 | 2 | 1
| 1 | 3 | 1
SELECT k, a, b FROM t WHERE b IN (2, 4) PER PARTITION LIMIT 1 ALLOW FILTERING;
= k int | a int | b int
| 1 | 1 | 2
| 2 | 4 | 4
SELECT k, a, b FROM t WHERE s > 10 ALLOW FILTERING;
= k int | a int | b int
| 3 | null | null
SELECT k, a, b FROM t WHERE (a, b) > (2, 2) ALLOW FILTERING;
= k int | a int | b int
| 1 | 3 | 1
| 2 | 4 | 4
SELECT k, a, b FROM t WHERE (b) = (2) ALLOW FILTERING;
= k int | a int | b int
| 1 | 1 | 2
| 1 | 2 | 2
SELECT k, a, b FROM t WHERE (b) IN ((2), (4)) ALLOW FILTERING;
= k int | a int | b int
| 1 | 1 | 2
| 1 | 2 | 2
| 2 | 4 | 4
SELECT k, a, b FROM t WHERE (b) > (2) ALLOW FILTERING;
! invalid: Multi-column slice restrictions cannot be used for filtering.
SELECT k, a, b FROM t WHERE v != 1 ALLOW FILTERING;
! invalid: Unsupported "!=" relation: v != 1
SELECT k, a, b FROM t WHERE v = null ALLOW FILTERING;
! invalid: Unsupported null value for column v

-- Writes name their rows in full.
INSERT INTO t (k, a, v) VALUES (1, 1, 1);
! invalid: Some clustering keys are missing: b
INSERT INTO t (k) VALUES (1);
! invalid: Some clustering keys are missing: a, b
INSERT INTO t (k, a, s) VALUES (1, 1, 1);
! invalid: Some clustering keys are missing: b
INSERT INTO t (k, a, b, v, v) VALUES (1, 1, 1, 1, 1);
! invalid: The column names contains duplicates
INSERT INTO t (k, a, b) VALUES (1, 1);
! invalid: Unmatched column names/values
UPDATE t SET v = 1 WHERE k = 1 AND a = 1;
! invalid: Some clustering keys are missing: b
UPDATE t SET v = 1 WHERE k = 1 AND a = 1 AND b > 1;
! invalid: Slice restrictions are not supported on the clustering columns in UPDATE statements
UPDATE t SET v = 1 WHERE k = 1 AND a = 1 AND b = 1 AND v = 1;
! invalid: Non PRIMARY KEY columns found in where clause: v
UPDATE t SET v = 1, v = 2 WHERE k = 9 AND a = 1 AND b = 1;
! syntax: Multiple incompatible setting of column v
UPDATE t SET a = 1 WHERE k = 1 AND a = 1 AND b = 1;
! invalid: PRIMARY KEY part a found in SET part
UPDATE t SET s = 1 WHERE k = 1 AND a = 1 AND b = 1;
! invalid: Invalid restrictions on clustering columns since the UPDATE statement modifies only static columns
UPDATE t SET s = 1 WHERE token(k) = 1;
! invalid: The token function cannot be used in WHERE clauses for UPDATE statements
UPDATE t SET v = 7 WHERE k = 2 AND (a, b) IN ((1, 1), (5, 5));
DELETE v FROM t WHERE k = 1 AND a = 1;
! invalid: Range deletions are not supported for specific columns
DELETE a FROM t WHERE k = 1 AND a = 1 AND b = 1;
! invalid: Invalid identifier a for deletion (should not be a PRIMARY KEY part)
DELETE s FROM t WHERE k = 1 AND a = 1 AND b = 1;
! invalid: Invalid restrictions on clustering columns since the DELETE statement modifies only static columns
DELETE FROM t WHERE k = 1 AND b = 1;
! invalid: PRIMARY KEY column "b" cannot be restricted as preceding column "a" is not restricted
DELETE FROM t WHERE a = 1;
! invalid: Some partition key parts are missing: k
DELETE FROM t WHERE k = 1 AND (a, b) > (1, 1) AND (a, b) < (2, 2);
DELETE FROM t WHERE k IN (1, 2) AND a IN (3, 4) AND b >= 1;
DELETE s FROM t WHERE k = 3;
SELECT * FROM t;
= k int | a int | b int | s int | v int
| 1 | 1 | 1 | 10 | 1
| 1 | 2 | 2 | 10 | 4
| 2 | 1 | 1 | null | 7
| 2 | 5 | 5 | null | 7

-- A composite partition key, hashed with Cassandra's signed tail bytes.
CREATE TABLE p (x text, y blob, v int, PRIMARY KEY ((x, y)));
UPDATE p SET v = 1 WHERE x IN ('', 'é', 'a rather long key, over sixteen bytes') AND y IN (0x, 0xfffefd);
SELECT token(x, y), x, y FROM p;
= system.token(x, y) bigint | x text | y blob
| -8084373294602240885 | 'a rather long key, over sixteen bytes' | 0x
| -1998536856514413979 | 'é' | 0xfffefd
| 232270629674349583 | 'a rather long key, over sixteen bytes' | 0xfffefd
| 3512787714275425245 | 'é' | 0x
| 6281744495303604011 | '' | 0xfffefd
| 9027482631457916009 | '' | 0x
SELECT x, y FROM p WHERE x IN ('é', '') AND y IN (0xfffefd, 0x);
= x text | y blob
| '' | 0x
| '' | 0xfffefd
| 'é' | 0x
| 'é' | 0xfffefd
SELECT x, y FROM p WHERE x = 'é';
! invalid: Cannot execute this query as it might involve data filtering and thus may have unpredictable performance. If you want to execute this query
SELECT x, y FROM p WHERE x = 'é' ALLOW FILTERING;
= x text | y blob
| 'é' | 0xfffefd
| 'é' | 0x
SELECT x FROM p WHERE token(y, x) > 0;
! invalid: The token function arguments must be in the partition key order: x, y
SELECT DISTINCT x FROM p;
! invalid: SELECT DISTINCT queries must request all the partition key columns (missing y)
SELECT x FROM p WHERE x = '' AND y = 0x PER PARTITION LIMIT 1;
= x text
| ''
