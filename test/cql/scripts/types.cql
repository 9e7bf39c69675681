-- Every native type: literals, limits, bound bytes and order.
CREATE TABLE t (k int PRIMARY KEY, a ascii, bi bigint, bl blob, bo boolean, da date, de decimal, do double, du duration, f float, ip inet, i int, si smallint, te text, ti time, ts timestamp, tu timeuuid, ty tinyint, u uuid, vc varchar, vi varint);
INSERT INTO t (k, a, bi, bl, bo, da, de, do, du, f, ip, i, si, te, ti, ts, tu, ty, u, vc, vi) VALUES (1, 'it''s', -9223372036854775808, 0xCAFE, TRUE, '2024-02-29', 1.50, 1e-3, 1y2mo3w4d5h6m7s8ms9us10ns, 1.1, '10.0.0.1', 2147483647, -32768, 'é€😀', '23:59:59.123456789', '2024-02-29 12:30:15.250+0100', 50554d6e-29bb-11e5-b345-feff819cdc9f, -128, 123e4567-e89b-42d3-a456-426614174000, $$a'b$$, 123456789012345678901234567890);
INSERT INTO t (k, a, bl, bo, da, de, do, du, f, ip, te, ti, ts, vi) VALUES (2, '', 0x, false, 2147483647, -1E+3, NaN, -P1Y2M3DT4H5M6S, -Infinity, '::ffff:1:2:3', '', 1, -1, 128);
INSERT INTO t (k, da, de, do, du, f, ip, ti, ts, vi) VALUES (3, '1969-12-31', 7, -0.0, P2W, 3, '::ffff:1.2.3.4', '01:02:03', '2024-01-01T00:00:00Z', -129);
INSERT INTO t (k, de, du, ti, ts) VALUES (4, 0.000, P0001-02-03T04:05:06, '1:2:3.5', '2024-01-01');
RESTART
SELECT * FROM t;
= k int | a ascii | bi bigint | bl blob | bo boolean | da date | de decimal | do double | du 'DurationType' | f float | i int | ip inet | si smallint | te text | ti time | ts timestamp | tu timeuuid | ty tinyint | u uuid | vc text | vi varint
| 1 | 'it''s' | -9223372036854775808 | 0xcafe | true | day 19782 | 150e-2 | 0.001 | 0x1c32fc2168cdf9d664 | 1.100000023841858 | 2147483647 | 0x0a000001 | -32768 | 'é€😀' | 86399123456789 | 1709206215250 | 50554d6e-29bb-11e5-b345-feff819cdc9f | -128 | 123e4567-e89b-42d3-a456-426614174000 | 'a''b' | 123456789012345678901234567890
| 2 | '' | null | 0x | false | day -1 | -1e3 | NaN(0x7ff8000000000000) | 0x1b05fc1ac003cfe7ff | -Infinity | null | 0x0000000000000000ffff000100020003 | null | '' | 1 | -1 | null | null | null | null | 128
| 4 | null | null | null | null | null | 0e-3 | null | 0x1c06fc1ac003cfe800 | null | null | null | null | null | 3723500000000 | 1704067200000 | null | null | null | null | null
| 3 | null | null | null | null | day -1 | 7e0 | -0 | 0x001c00 | 3 | null | 0x01020304 | null | null | 3723000000000 | 1704067200000 | null | null | null | null | -129
SELECT JSON * FROM t;
= [json] text
| '{"k": 1, "a": "it''s", "bi": -9223372036854775808, "bl": "0xcafe", "bo": true, "da": "2024-02-29", "de": 1.50, "do": 0.001, "du": "1y2mo25d5h6m7s8ms9us10ns", "f": 1.1, "i": 2147483647, "ip": "10.0.0.1", "si": -32768, "te": "é€😀", "ti": "23:59:59.123456789", "ts": "2024-02-29 11:30:15.250Z", "tu": "50554d6e-29bb-11e5-b345-feff819cdc9f", "ty": -128, "u": "123e4567-e89b-42d3-a456-426614174000", "vc": "a''b", "vi": 123456789012345678901234567890}'
| '{"k": 2, "a": "", "bi": null, "bl": "0x", "bo": false, "da": "1969-12-31", "de": -1E+3, "do": null, "du": "-1y2mo3d4h5m6s", "f": null, "i": null, "ip": "0:0:0:0:ffff:1:2:3", "si": null, "te": "", "ti": "00:00:00.000000001", "ts": "1969-12-31 23:59:59.999Z", "tu": null, "ty": null, "u": null, "vc": null, "vi": 128}'
| '{"k": 4, "a": null, "bi": null, "bl": null, "bo": null, "da": null, "de": 0.000, "do": null, "du": "1y2mo3d4h5m6s", "f": null, "i": null, "ip": null, "si": null, "te": null, "ti": "01:02:03.500000000", "ts": "2024-01-01 00:00:00.000Z", "tu": null, "ty": null, "u": null, "vc": null, "vi": null}'
| '{"k": 3, "a": null, "bi": null, "bl": null, "bo": null, "da": "1969-12-31", "de": 7, "do": -0.0, "du": "14d", "f": 3.0, "i": null, "ip": "1.2.3.4", "si": null, "te": null, "ti": "01:02:03.000000000", "ts": "2024-01-01 00:00:00.000Z", "tu": null, "ty": null, "u": null, "vc": null, "vi": -129}'
INSERT INTO t (k, ts) VALUES (5, '2024-01-01 10:20-03:30');
SELECT ts FROM t WHERE k = 5;
= ts timestamp
| 1704117000000
INSERT INTO t (k, ts) VALUES (5, '2024-01-01T10:20:30.5 UTC');
SELECT ts FROM t WHERE k = 5;
= ts timestamp
| 1704104430500
INSERT INTO t (k, ts, da, ti) VALUES (5, '12345', '12345', '12345');
SELECT ts, da, ti FROM t WHERE k = 5;
= ts timestamp | da date | ti time
| 12345 | day -2147471303 | 12345
INSERT INTO t (k, ts, ip) VALUES (5, '', '');
SELECT ts, ip FROM t WHERE k = 5;
= ts timestamp | ip inet
| 0x | 0x
INSERT INTO t (k, a) VALUES (9, 'é');
! invalid: Invalid ASCII character in string literal: java.nio.charset.UnmappableCharacterException: Input length = 1
INSERT INTO t (k, i) VALUES (9, 2147483648);
! invalid: Unable to make int from '2147483648'
INSERT INTO t (k, i) VALUES (9, 1.0);
! invalid: Invalid FLOAT constant (1.0) for "i" of type int
INSERT INTO t (k, i) VALUES (9, '1');
! invalid: Invalid STRING constant (1) for "i" of type int
INSERT INTO t (k, i) VALUES (9, 0x00000001);
! invalid: Invalid HEX constant (0x00000001) for "i" of type int
INSERT INTO t (k, ty) VALUES (9, 128);
! invalid: Unable to make byte from '128'
INSERT INTO t (k, bi) VALUES (9, 9223372036854775808);
! invalid: Unable to make long from '9223372036854775808'
INSERT INTO t (k, bl) VALUES (9, 0xabc);
! invalid: cannot parse 'abc' as hex bytes
INSERT INTO t (k, bl) VALUES (9, 'ab');
! invalid: Invalid STRING constant (ab) for "bl" of type blob
INSERT INTO t (k, bo) VALUES (9, 1);
! invalid: Invalid INTEGER constant (1) for "bo" of type boolean
INSERT INTO t (k, da) VALUES (9, '2023-02-29');
! invalid: Unable to coerce '2023-02-29' to a formatted date (long)
INSERT INTO t (k, da) VALUES (9, -1);
! invalid: Unable to make unsigned int (for date) from: '-1'
INSERT INTO t (k, de) VALUES (9, NaN);
! invalid: unable to make BigDecimal from 'NaN'
INSERT INTO t (k, du) VALUES (9, 1h1d);
! invalid: Invalid duration. The hours should be after days
INSERT INTO t (k, du) VALUES (9, 1h1h);
! invalid: Invalid duration. The hours are specified multiple times
INSERT INTO t (k, du) VALUES (9, 5);
! invalid: Unable to convert '5' to a duration
INSERT INTO t (k, te) VALUES (9, 1);
! invalid: Invalid INTEGER constant (1) for "te" of type text
INSERT INTO t (k, ti) VALUES (9, '24:00:00');
! invalid: (TimeType) Unable to coerce '24:00:00' to a formatted time (long)
INSERT INTO t (k, ti) VALUES (9, 86400000000000);
! invalid: Unable to make long (for time) from: '86400000000000'
INSERT INTO t (k, ts) VALUES (9, 'yesterday');
! invalid: Unable to parse a date/time from 'yesterday'
INSERT INTO t (k, ts) VALUES (9, '2024-13-01');
! invalid: Unable to parse a date/time from '2024-13-01'
INSERT INTO t (k, tu) VALUES (9, 123e4567-e89b-42d3-a456-426614174000);
! invalid: TimeUUID supports only version 1 UUIDs
INSERT INTO t (k, u) VALUES (9, '123e4567-e89b-42d3-a456-426614174000');
! invalid: Invalid STRING constant (123e4567-e89b-42d3-a456-426614174000) for "u" of type uuid
INSERT INTO t (k, vi) VALUES (9, 1.5);
! invalid: Invalid FLOAT constant (1.5) for "vi" of type varint
SELECT k FROM t WHERE k = 9;
= k int

-- Bound bytes are checked, and most types take an empty value.
INSERT INTO t (k, i) VALUES (6, ?); <- ["0x000001"]
? i int
! invalid: Expected 4 or 0 byte int (3)
INSERT INTO t (k, te) VALUES (6, ?); <- ["0xff"]
? te text
! invalid: String didn't validate.
INSERT INTO t (k, a) VALUES (6, ?); <- ["0x80"]
? a ascii
! invalid: Invalid byte for ascii: -128
INSERT INTO t (k, ip) VALUES (6, ?); <- ["0x0102"]
? ip inet
! invalid: Expected 4 or 16 byte inetaddress; got 0102
INSERT INTO t (k, de) VALUES (6, ?); <- ["0x0102"]
? de decimal
! invalid: Expected 0 or at least 4 bytes (2)
INSERT INTO t (k, du) VALUES (6, ?); <- ["0x020102"]
? du 'DurationType'
! invalid: The duration months, days and nanoseconds must be all of the same sign (1, -1, 1)
INSERT INTO t (k, tu) VALUES (6, ?); <- ["0x123e4567e89b42d3a456426614174000"]
? tu timeuuid
! invalid: Invalid version for TimeUUID type: 0x1
INSERT INTO t (k, si) VALUES (6, ?); <- ["0x"]
? si smallint
! invalid: Expected 2 bytes for a smallint (0)
INSERT INTO t (k, ty) VALUES (6, ?); <- ["0x"]
? ty tinyint
! invalid: Expected 1 byte for a tinyint (0)
INSERT INTO t (k, da) VALUES (6, ?); <- ["0x"]
? da date
! invalid: Expected 4 byte long for date (0)
INSERT INTO t (k, ti) VALUES (6, ?); <- ["0x"]
? ti time
! invalid: Expected 8 byte long for time (0)
INSERT INTO t (k, bi, bo, de, do, f, ip, i, ts, tu, u, vi) VALUES (7, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?); <- ["0x", "0x", "0x", "0x", "0x", "0x", "0x", "0x", "0x", "0x", "0x"]
? bi bigint | bo boolean | de decimal | do double | f float | ip inet | i int | ts timestamp | tu timeuuid | u uuid | vi varint
INSERT INTO t (k, do, vi) VALUES (8, ?, ?); <- ["0x7ff8000000000123", "0x0001"]
? do double | vi varint
COMPACT
SELECT k, bi, bo, de, do, f, ip, i, ts, tu, u, vi FROM t WHERE k IN (6, 7, 8);
= k int | bi bigint | bo boolean | de decimal | do double | f float | ip inet | i int | ts timestamp | tu timeuuid | u uuid | vi varint
| 7 | 0x | 0x | 0x | 0x | 0x | 0x | 0x | 0x | 0x | 0x | 0x
| 8 | null | null | null | NaN(0x7ff8000000000123) | null | null | null | null | null | null | 0x0001

-- Order in sets is the type's own.
CREATE TABLE o (k int PRIMARY KEY, do set<double>, de set<decimal>, vi set<varint>, u set<uuid>, tu set<timeuuid>, ip set<inet>, te set<text>, tp set<frozen<tuple<int, text>>>, l set<frozen<list<int>>>);
INSERT INTO o (k, do, de, vi, ip, te) VALUES (1, {NaN, 0.0, -0.0, -Infinity, 1.5, -2}, {1.5, -1e10, 0, 10, 0.001}, {128, -129, 0, 127, -1}, {'::1', '255.0.0.1', '1.2.3.4'}, {'b', '', 'é', 'B', 'ba'});
UPDATE o SET u = {123e4567-e89b-42d3-a456-426614174000, ffffffff-0000-1000-8000-000000000000, 00000000-0001-1000-8000-000000000000, 00000000-0001-1000-0000-000000000000, f23e4567-e89b-42d3-a456-426614174000}, tu = {ffffffff-0000-1000-8000-000000000000, 00000000-0001-1000-8000-000000000000, 00000000-0001-1000-7f00-000000000000, 00000000-0001-1000-8080-000000000000} WHERE k = 1;
UPDATE o SET tp = {(1, 'a'), (1, null), (-1, 'b'), (null, 'z')}, l = {[1, 2], [1], [], [-1, 5]} WHERE k = 1;
FLUSH
SELECT * FROM o;
= k int | de set<decimal> | do set<double> | ip set<inet> | l set<list<int>> | te set<text> | tp set<tuple<int, text>> | tu set<timeuuid> | u set<uuid> | vi set<varint>
| 1 | {-1e10, 0e0, 1e-3, 15e-1, 10e0} | {-Infinity, -2, -0, 0, 1.5, NaN(0x7ff8000000000000)} | {0x00000000000000000000000000000001, 0x01020304, 0xff000001} | {[], [-1, 5], [1], [1, 2]} | {'', 'B', 'b', 'ba', 'é'} | {(null, 'z'), (-1, 'b'), (1, null), (1, 'a')} | {ffffffff-0000-1000-8000-000000000000, 00000000-0001-1000-8080-000000000000, 00000000-0001-1000-8000-000000000000, 00000000-0001-1000-7f00-000000000000} | {ffffffff-0000-1000-8000-000000000000, 00000000-0001-1000-0000-000000000000, 00000000-0001-1000-8000-000000000000, 123e4567-e89b-42d3-a456-426614174000, f23e4567-e89b-42d3-a456-426614174000} | {-129, -1, 0, 127, 128}
