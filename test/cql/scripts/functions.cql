-- CAST, arithmetic, and the time, uuid, blob and math functions.
CREATE TABLE t (k int PRIMARY KEY, i int, b bigint, ty tinyint, f float, d double, de decimal, vi varint, te text, bo boolean, ts timestamp, da date, ti time, tu timeuuid, u uuid, ip inet, bl blob);
INSERT INTO t (k, i, b, ty, f, d, de, vi, te, bo, ts, da, ti, tu, u, ip, bl) VALUES (1, -300, 5000000000, 7, 1.1, -2.75, 12.345, 18446744073709551617, 'hi', true, '2024-02-29 12:30:15.250+0000', '2024-02-29', '01:02:03.004', 50554d6e-29bb-11e5-b345-feff819cdc9f, 123e4567-e89b-42d3-a456-426614174000, '::1', 0x00000001);
INSERT INTO t (k, f, d, de) VALUES (2, 1e10, 1.5e-7, 1e3);
FLUSH
SELECT cast(i AS tinyint), cast(i AS smallint), cast(b AS int), cast(i AS double), cast(b AS float), cast(i AS decimal), cast(i AS varint), cast(i AS int) FROM t;
= cast(i as tinyint) tinyint | cast(i as smallint) smallint | cast(b as int) int | cast(i as double) double | cast(b as float) float | cast(i as decimal) decimal | cast(i as varint) varint | i int
| -44 | -300 | 705032704 | -300 | 5000000000 | -300e0 | -300 | -300
| null | null | null | null | null | null | null | null
SELECT cast(d AS int), cast(f AS int), cast(f AS smallint), cast(f AS bigint), cast(f AS double), cast(d AS float), cast(d AS decimal), cast(f AS decimal), cast(d AS varint) FROM t;
= cast(d as int) int | cast(f as int) int | cast(f as smallint) smallint | cast(f as bigint) bigint | cast(f as double) double | cast(d as float) float | cast(d as decimal) decimal | cast(f as decimal) decimal | cast(d as varint) varint
| -2 | 1 | 1 | 1 | 1.100000023841858 | -2.75 | -275e-2 | 11e-1 | -2
| 0 | 2147483647 | -1 | 10000000000 | 10000000000 | 1.500000053056283e-7 | 15e-8 | 10e9 | 0
SELECT cast(de AS int), cast(de AS double), cast(de AS varint), cast(vi AS bigint), cast(vi AS double), cast(vi AS decimal) FROM t;
= cast(de as int) int | cast(de as double) double | cast(de as varint) varint | cast(vi as bigint) bigint | cast(vi as double) double | cast(vi as decimal) decimal
| 12 | 12.345 | 12 | 1 | 18446744073709552000 | 18446744073709551617e0
| 1000 | 1000 | 1000 | null | null | null
SELECT cast(i AS text), cast(f AS text), cast(d AS ascii), cast(de AS text), cast(vi AS text), cast(bo AS text), cast(ip AS text), cast(u AS text) FROM t;
= cast(i as text) text | cast(f as text) text | cast(d as ascii) ascii | cast(de as text) text | cast(vi as text) text | cast(bo as text) text | cast(ip as text) text | cast(u as text) text
| '-300' | '1.1' | '-2.75' | '12.345' | '18446744073709551617' | 'true' | '0:0:0:0:0:0:0:1' | '123e4567-e89b-42d3-a456-426614174000'
| null | '1.0E10' | '1.5E-7' | '1E+3' | null | null | null | null
SELECT cast(ts AS text), cast(da AS text), cast(ti AS text), cast(tu AS text), cast(ts AS date), cast(da AS timestamp), cast(tu AS timestamp), cast(tu AS date) FROM t;
= cast(ts as text) text | cast(da as text) text | cast(ti as text) text | cast(tu as text) text | cast(ts as date) date | cast(da as timestamp) timestamp | cast(tu as timestamp) timestamp | cast(tu as date) date
| '2024-02-29T12:30:15.250Z' | '2024-02-29' | '01:02:03.004000000' | '50554d6e-29bb-11e5-b345-feff819cdc9f' | day 19782 | 1709164800000 | 1436832018805 | day 16630
| null | null | null | null | null | null | null | null
SELECT cast(te AS int) FROM t;
! invalid: Invalid call to function system.cast_as_int, none of its type signatures match (known type signatures: system.cast_as_int : (float) -> int,
SELECT cast(bl AS text) FROM t;
! invalid: Invalid call to function system.cast_as_text, none of its type signatures match (known type signatures: system.cast_as_text : (decimal) -> t
SELECT cast(ts AS bigint) FROM t;
= cast(ts as bigint) bigint
| 1709209815250
| null
SELECT toDate(ts), toDate(tu), toTimestamp(da), toTimestamp(tu), toUnixTimestamp(ts), toUnixTimestamp(da), to_unix_timestamp(tu), to_date(ts) FROM t;
= system.todate(ts) date | system.todate(tu) date | system.totimestamp(da) timestamp | system.totimestamp(tu) timestamp | system.tounixtimestamp(ts) bigint | system.tounixtimestamp(da) bigint | system.to_unix_timestamp(tu) bigint | system.to_date(ts) date
| day 19782 | day 16630 | 1709164800000 | 1436832018805 | 1709209815250 | 1709164800000 | 1436832018805 | day 19782
| null | null | null | null | null | null | null | null
SELECT minTimeuuid(ts), maxTimeuuid(ts), min_timeuuid('2024-01-01 00:00+0000'), max_timeuuid(0) FROM t;
= system.mintimeuuid(ts) timeuuid | system.maxtimeuuid(ts) timeuuid | system.min_timeuuid('2024-01-01 00:00+0000') timeuuid | system.max_timeuuid(0) timeuuid
| 4a59cb20-d6fe-11ee-8080-808080808080 | 4a59f22f-d6fe-11ee-7f7f-7f7f7f7f7f7f | b4cc8000-a838-11ee-8080-808080808080 | 1381670f-1dd2-11b2-7f7f-7f7f7f7f7f7f
| null | null | b4cc8000-a838-11ee-8080-808080808080 | 1381670f-1dd2-11b2-7f7f-7f7f7f7f7f7f
SELECT k FROM t WHERE tu > minTimeuuid('2015-01-01') AND tu < maxTimeuuid('2016-01-01') ALLOW FILTERING;
= k int
| 1
SELECT intAsBlob(i), blobAsInt(bl), textAsBlob(te), blob_as_text(text_as_blob(te)), bigintAsBlob(3), system.uuidAsBlob(u), varcharAsBlob(te) FROM t;
= system.intasblob(i) blob | system.blobasint(bl) int | system.textasblob(te) blob | system.blob_as_text(system.text_as_blob(te)) text | system.bigintasblob(3) blob | system.uuidasblob(u) blob | system.varcharasblob(te) blob
| 0xfffffed4 | 1 | 0x6869 | 'hi' | 0x0000000000000003 | 0x123e4567e89b42d3a456426614174000 | 0x6869
| null | null | null | null | 0x0000000000000003 | null | null
SELECT blobAsBigint(bl) FROM t;
! invalid: In call to function system.blobasbigint, value 0x00000001 is not a valid binary representation for type bigint
SELECT intAsBlob(te) FROM t;
! invalid: Type error: te cannot be passed as argument 0 of function system.intasblob of type int
SELECT toDate(i) FROM t;
! invalid: Invalid call to function todate, none of its type signatures match (known type signatures: system.todate : (timeuuid) -> date, system.todate
SELECT toDate() FROM t;
! invalid: Invalid call to function todate, none of its type signatures match (known type signatures: system.todate : (timeuuid) -> date, system.todate
SELECT nothing(i) FROM t;
! invalid: Unknown function 'nothing'
SELECT floor(tu, 1h), floor(ti, 1m), floor(da, 1mo) FROM t;
= system.floor(tu, 1h) timestamp | system.floor(ti, 1m) time | system.floor(da, 1mo) date
| 1436832000000 | 3720000000000 | day 19754
| null | null | null

-- What depends on the clock or on chance is checked through filters.
INSERT INTO t (k, tu, u, ts, da, ti) VALUES (3, now(), uuid(), toTimestamp(now()), currentDate(), currentTime());
INSERT INTO t (k, tu, ts, da) VALUES (4, currentTimeUUID(), current_timestamp(), toDate(now()));
SELECT k FROM t WHERE tu <= now() AND tu > minTimeuuid(currentTimestamp() - 1h) AND ts > currentTimestamp() - 1h AND da >= currentDate() - 2d ALLOW FILTERING;
= k int
| 4
| 3
SELECT count(u), count(ti) FROM t WHERE k = 3;
= system.count(u) bigint | system.count(ti) bigint
| 1 | 1
INSERT INTO t (k, tu) VALUES (5, uuid());
! invalid: Type error: cannot assign result of function system.uuid (type uuid) to tu (type timeuuid)
INSERT INTO t (k, i) VALUES (5, now());
! invalid: Type error: cannot assign result of function system.now (type timeuuid) to i (type int)
DELETE FROM t WHERE k IN (3, 4);

-- Arithmetic.
SELECT i + 1, i - ty, i * b, i / ty, i % ty, -(i), ty + ty, i + f, b + f, i * d, de + i, de * de, vi - 1, vi * de FROM t;
= i + 1 int | i - ty int | i * b bigint | i / ty int | i % ty int | -(i) int | ty + ty tinyint | i + f float | b + f double | i * d double | de + i decimal | de * de decimal | vi - 1 varint | vi * de decimal
| -299 | -307 | -1500000000000 | -42 | -6 | 300 | 14 | -298.8999938964844 | 5000000001.1 | 825 | -287655e-3 | 152399025e-6 | 18446744073709551616 | 227725055589944414711865e-3
| null | null | null | null | null | null | null | null | null | null | null | 1e6 | null | null
SELECT (i + 2) * 3, i + 2 * 3, de / 7, vi / 2, vi % 10, d % 2, - de FROM t WHERE k = 1;
= (i + 2) * 3 int | i + 2 * 3 int | de / 7 decimal | vi / 2 varint | vi % 10 varint | d % 2 double | -de decimal
| -894 | -294 | 176357142857142857142857142857143e-32 | 9223372036854775808 | 7 | -0.75 | -12345e-3
SELECT ts + 1d, ts - 1y1h, da + 1mo, da - 1d FROM t WHERE k = 1;
= ts + 1d timestamp | ts - 1y1h timestamp | da + 1mo date | da - 1d date
| 1709296215250 | 1677583815250 | day 19811 | day 19781
SELECT i / 0 FROM t WHERE k = 1;
! function: the operation 'int / int' failed: / by zero
SELECT d / 0 FROM t WHERE k = 1;
= d / 0 double
| -Infinity
SELECT da + 1h FROM t WHERE k = 1;
! function: the operation 'date + duration' failed: The duration must have a day precision. Was: 1h
SELECT te + te FROM t WHERE k = 1;
= te + te text
| 'hihi'
SELECT te + i FROM t WHERE k = 1;
! invalid: the '+' operation is not supported between te and i
INSERT INTO t (k, i, d, b) VALUES (2 + 4, 7 / 2, 1.5 * 2, (bigint) 1 - 3);
SELECT i, d, b FROM t WHERE k = 2 * 3;
= i int | d double | b bigint
| 3 | 3 | -2
SELECT abs(i), abs(d), abs(de), round(d), round(f), round(de), exp(ty), log(b), log10(f) FROM t WHERE k = 1;
= system.abs(i) int | system.abs(d) double | system.abs(de) decimal | system.round(d) double | system.round(f) float | system.round(de) decimal | system.exp(ty) tinyint | system.log(b) bigint | system.log10(f) float
| 300 | 2.75 | 12345e-3 | -3 | 1 | 12e0 | 72 | 22 | 0.041392695158720016

-- Literals as selectors need a type.
SELECT (int) 1, (text) 'a' AS a, [i, k], (i, te), {i} FROM t WHERE k = 1;
= (int)1 int | a text | [i, k] list<int> | (i, te) tuple<int, text> | {i} set<int>
| 1 | 'a' | [-300, 1] | (-300, 'hi') | {-300}
SELECT 1 FROM t;
! invalid: Cannot infer type for term 1 in selection clause (try using a cast to force a type)
SELECT k, k, i AS k FROM t WHERE k = 1;
= k int | k int | k int
| 1 | 1 | -300

-- A sum of decimals has the finer scale, also with zero.
SELECT sum(de), avg(de), max(de + (decimal) 0.00) FROM t WHERE k = 2;
= system.sum(de) decimal | system.avg(de) decimal | system.max(de + (decimal)0.00) decimal
| 1000e0 | 1000e0 | 100000e-2

-- The last day of the calendar, a common stand-in for "never".
INSERT INTO t (k, ts, da, i) VALUES (90, '9999-12-31 23:59:59+0000', '9999-12-31', blobAsInt(0x));
SELECT JSON ts, da FROM t WHERE k = 90;
= [json] text
| '{"ts": "9999-12-31 23:59:59.000Z", "da": "9999-12-31"}'
SELECT CAST(ts AS text), floor(ts, 1mo) FROM t WHERE k = 90;
= cast(ts as text) text | system.floor(ts, 1mo) timestamp
| '9999-12-31T23:59:59.000Z' | 253399622400000

-- An empty value is no number.
SELECT i + 1 FROM t WHERE k = 90;
= i + 1 int
| null
