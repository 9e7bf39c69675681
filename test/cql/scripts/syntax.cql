-- Spelling, syntax errors, and what the engine refuses by name.
create table T (K int primary key, "select" text, key int, ttl int, count int, json int, "a""b" int);
INSERT /* a comment */ INTO t (k, "select", key, ttl, count, json, "a""b") // another
  VALUES (1, 'a;--b', 1, 2, 3, 4, 5) -- and a third
  ;
sElEcT K, "select", KEY, ttl, count, json, "a""b" FROM $ks."t";;
= k int | select text | key int | ttl int | count int | json int | a"b int
| 1 | 'a;--b' | 1 | 2 | 3 | 4 | 5
SELECT json FROM t;
= json int
| 4
SELECT json, key FROM t WHERE (k = 1);
= json int | key int
| 4 | 1
SELECT "K" FROM t;
! invalid: Undefined column name "K" in table $ks.t
SELEC * FROM t;
! syntax: line 1:0 no viable alternative at input 'SELEC' ([SELEC]...)
~ ! syntax: line 1:0
SELECT * FROM t WHERE;
! syntax: line 1:21 no viable alternative at input ';' (SELECT * FROM t WHERE[;])
~ ! syntax: line 1:21
SELECT *
  FROM t
  WHERE k = = 1;
! syntax: line 3:12 no viable alternative at input '=' (...FROM t WHERE k = [=]...)
~ ! syntax: line 3:12
SELECT select FROM t;
! syntax: line 1:7 no viable alternative at input 'select' (SELECT [select]...)
~ ! syntax: line 1:7
SELECT * FROM t WHERE k = 'open;
! syntax: line 1:32 mismatched character '<EOF>' expecting '''
SELECT * FROM t LIMIT 1 WHERE k = 1;
! syntax: line 1:24 mismatched input 'WHERE' expecting EOF (...* FROM t LIMIT 1 [WHERE]...)
SELECT * FROM t LIMIT 'a';
! syntax: line 1:22 no viable alternative at input 'a' (SELECT * FROM t LIMIT [']...)
SELECT * FROM t; SELECT * FROM t;
! syntax: line 1:17 mismatched input 'SELECT' expecting EOF (SELECT * FROM t; [SELECT]...)
SELECT *, k FROM t;
! syntax: line 1:8 mismatched input ',' expecting K_FROM (SELECT *[,]...)
INSERT INTO t (k) VALUES (1;
! syntax: line 1:27 mismatched input ';' expecting ')'
UPDATE t SET key = 1;
! syntax: line 1:20 mismatched input ';' expecting K_WHERE
DELETE FROM t;
! syntax: line 1:13 mismatched input ';' expecting K_WHERE
CREATE TABLE from (k int PRIMARY KEY);
! syntax: line 1:13 no viable alternative at input 'from' (CREATE TABLE [from]...)
;
! syntax: line 1:0 no viable alternative at input ';' ([;])

CREATE INDEX by_key ON t (key);
~ ! invalid: index
DROP INDEX by_key;
~ ! invalid: index
CREATE CUSTOM INDEX ON nothing (key) USING 'sai';
! invalid: Table 'nothing' doesn't exist
~ ! invalid: index
CREATE MATERIALIZED VIEW v AS SELECT * FROM t WHERE key IS NOT NULL AND k IS NOT NULL PRIMARY KEY (key, k);
! invalid: Materialized views are disabled. Enable in cassandra.yaml to use.
~ ! invalid: view
DROP MATERIALIZED VIEW v;
! invalid: Materialized view '$ks.v' doesn't exist
~ ! invalid: view
CREATE OR REPLACE FUNCTION f (a int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return a;';
! invalid: User-defined functions are disabled in cassandra.yaml - set user_defined_functions_enabled=true to enable
~ ! invalid: function
CREATE AGGREGATE g (int) SFUNC f STYPE int;
! invalid: State function $ks.f(int, int) doesn't exist
~ ! invalid: aggregate
CREATE TRIGGER r ON nothing USING 'Nothing';
! invalid: Table 'nothing' doesn't exist
~ ! invalid: trigger
SELECT * FROM t WHERE "select" LIKE 'a%';
! invalid: LIKE restriction is only supported on properly indexed columns. "select" LIKE 'a%' is not valid.
