-- JSON in and out.
CREATE TYPE pair (a int, "B" text);
CREATE TABLE t (k int PRIMARY KEY, "Up" text, i int, b bigint, d double, de decimal, vi varint, bo boolean, bl blob, ts timestamp, da date, ti time, u uuid, ip inet, du duration, l list<int>, s set<text>, m map<int, text>, mk map<frozen<list<int>>, boolean>, tp tuple<int, text>, p pair);
INSERT INTO t JSON '{"k": 1, "\"Up\"": "q\"\\\n\u0001é\ud83d\ude00/", "I": "5", "b": 9007199254740993, "d": 1e21, "de": "1.50", "vi": "123456789012345678901234", "bo": "true", "bl": "0xcafe", "ts": "2024-01-01 10:00:00.5Z", "da": "2024-01-01", "ti": "10:00:00", "u": "123e4567-e89b-42d3-a456-426614174000", "ip": "2001:db8::1", "du": "1h30m"}';
INSERT INTO t JSON '{"k": 2, "l": [2, 1], "s": ["b", "a"], "m": {"2": "x", "1": "y"}, "mk": {"[1, 2]": true}, "tp": [1, null], "p": {"a": 1, "\"B\"": "b"}, "ts": 1700000000000, "d": "NaN"}';
FLUSH
SELECT * FROM t;
= k int | Up text | b bigint | bl blob | bo boolean | d double | da date | de decimal | du 'DurationType' | i int | ip inet | l list<int> | m map<int, text> | mk map<list<int>, boolean> | p pair{a int, B text} | s set<text> | ti time | tp tuple<int, text> | ts timestamp | u uuid | vi varint
| 1 | 'q"\\\n\u0001é😀/' | 9007199254740993 | 0xcafe | true | 1e+21 | day 19723 | 150e-2 | 0x0000fc09d29229e000 | 5 | 0x20010db8000000000000000000000001 | null | null | null | null | null | 36000000000000 | null | 1704103200500 | 123e4567-e89b-42d3-a456-426614174000 | 123456789012345678901234
| 2 | null | null | null | null | NaN(0x7ff8000000000000) | null | null | null | null | null | [2, 1] | {1: 'y', 2: 'x'} | {[1, 2]: true} | (1, 'b') | {'a', 'b'} | null | (1, null) | 1700000000000 | null | null
SELECT JSON * FROM t;
= [json] text
| '{"k": 1, "\\"Up\\"": "q\\"\\\\\\n\\u0001é😀/", "b": 9007199254740993, "bl": "0xcafe", "bo": true, "d": 1.0E21, "da": "2024-01-01", "de": 1.50, "du": "1h30m", "i": 5, "ip": "2001:db8:0:0:0:0:0:1", "l": null, "m": null, "mk": null, "p": null, "s": null, "ti": "10:00:00.000000000", "tp": null, "ts": "2024-01-01 10:00:00.500Z", "u": "123e4567-e89b-42d3-a456-426614174000", "vi": 123456789012345678901234}'
| '{"k": 2, "\\"Up\\"": null, "b": null, "bl": null, "bo": null, "d": null, "da": null, "de": null, "du": null, "i": null, "ip": null, "l": [2, 1], "m": {"1": "y", "2": "x"}, "mk": {"[1, 2]": true}, "p": {"a": 1, "\\"B\\"": "b"}, "s": ["a", "b"], "ti": null, "tp": [1, null], "ts": "2023-11-14 22:13:20.000Z", "u": null, "vi": null}'
SELECT JSON k AS "Key", i + 1, ttl(i), toJson(i), cast(i AS text) FROM t;
= [json] text
| '{"\\"Key\\"": 1, "i + 1": 6, "ttl(i)": null, "system.tojson(i)": "5", "cast(i as text)": "5"}'
| '{"\\"Key\\"": 2, "i + 1": null, "ttl(i)": null, "system.tojson(i)": "null", "cast(i as text)": null}'
SELECT JSON count(*), max(i) FROM t;
= [json] text
| '{"count": 2, "system.max(i)": 5}'
SELECT JSON DISTINCT k FROM t;
= [json] text
| '{"k": 1}'
| '{"k": 2}'
SELECT toJson("Up"), toJson(m), to_json(p), toJson(d) FROM t;
= system.tojson(Up) text | system.tojson(m) text | system.to_json(p) text | system.tojson(d) text
| '"q\\"\\\\\\n\\u0001é😀/"' | 'null' | 'null' | '1.0E21'
| 'null' | '{"1": "y", "2": "x"}' | '{"a": 1, "\\"B\\"": "b"}' | 'null'

-- A column that is left out is deleted, unless DEFAULT UNSET says otherwise.
INSERT INTO t JSON '{"k": 2, "i": 1, "s": null}' DEFAULT UNSET;
SELECT i, l, s FROM t WHERE k = 2;
= i int | l list<int> | s set<text>
| 1 | [2, 1] | null
INSERT INTO t JSON ? DEFAULT NULL USING TTL 5000; <- ["{\"k\": 2, \"b\": 1}"]
? [json] text
SELECT i, l, b, ttl(b) FROM t WHERE k = 2;
= i int | l list<int> | b bigint | ttl(b) int
| null | null | 1 | 5000
INSERT INTO t JSON '{"k": 3}' IF NOT EXISTS;
= [applied] boolean
| true
UPDATE t SET l = fromJson('[1]'), p = from_json(?), i = fromJson('null') WHERE k = fromJson('3'); <- ["{\"a\": 2}"]
? arg0(system.from_json) text
CRASH
SELECT l, p, i FROM t WHERE k = 3;
= l list<int> | p pair{a int, B text} | i int
| [1] | (2, null) | null
SELECT fromJson('1') FROM t;
! invalid: fromjson() cannot be used in the selection clause of a SELECT statement
INSERT INTO t JSON '{"i": 1}';
! invalid: Invalid null value in condition for column k
INSERT INTO t JSON '{"k": 4, "nothing": 1}';
! invalid: JSON values map contains unrecognized column: nothing
INSERT INTO t JSON '{"k": 4, "Up": "x"}';
! invalid: JSON values map contains unrecognized column: up
INSERT INTO t JSON '{"k": 4,';
! invalid: Could not decode JSON string as a map: com.fasterxml.jackson.core.JsonParseException: Unexpected end-of-input within/between Object entries
INSERT INTO t JSON '[4]';
! invalid: Could not decode JSON string as a map: com.fasterxml.jackson.databind.exc.MismatchedInputException: Cannot deserialize value of type `java.u
INSERT INTO t JSON 'null';
! invalid: Got null for INSERT JSON values
INSERT INTO t JSON ?; <- [null]
? [json] text
! invalid: Got null for INSERT JSON values
INSERT INTO t JSON '{"k": 4, "i": 1.5}';
! invalid: Error decoding JSON value for i: Expected an int value, but got a Double: 1.5
INSERT INTO t JSON '{"k": 4, "i": 3000000000}';
! invalid: Error decoding JSON value for i: Expected an int value, but got a Long: 3000000000
INSERT INTO t JSON '{"k": 4, "i": true}';
! invalid: Error decoding JSON value for i: Expected an int value, but got a Boolean: true
INSERT INTO t JSON '{"k": 4, "\"Up\"": 1}';
! invalid: Error decoding JSON value for Up: Expected a UTF-8 string, but got a Integer: 1
INSERT INTO t JSON '{"k": 4, "bo": 1}';
! invalid: Error decoding JSON value for bo: Expected a boolean value, but got a Integer: 1
INSERT INTO t JSON '{"k": 4, "bl": "cafe"}';
! invalid: Error decoding JSON value for bl: Value 'cafe' is not a valid blob representation: String representation of blob is missing 0x prefix: cafe
INSERT INTO t JSON '{"k": 4, "da": 5}';
! invalid: Error decoding JSON value for da: Expected a string representation of a date value, but got a Integer: 5
INSERT INTO t JSON '{"k": 4, "l": [null]}';
! invalid: Error decoding JSON value for l: Invalid null element in list
INSERT INTO t JSON '{"k": 4, "l": {"a": 1}}';
! invalid: Error decoding JSON value for l: Expected a list, but got a LinkedHashMap: {a=1}
INSERT INTO t JSON '{"k": 4, "tp": [1]}';
! invalid: Error decoding JSON value for tp: Tuple is missing items (expected 2): [1]
INSERT INTO t JSON '{"k": 4, "tp": [1, "a", 2]}';
! invalid: Error decoding JSON value for tp: Tuple contains extra items (expected 2): [1, a, 2]
INSERT INTO t JSON '{"k": 4, "p": {"c": 1}}';
! invalid: Error decoding JSON value for p: Unknown field 'c' in value of user defined type pair
SELECT k FROM t WHERE k = 4;
= k int
INSERT INTO t JSON '{"k": 5, "l": "[1, 2]"}';
SELECT l FROM t WHERE k = 5;
= l list<int>
| [1, 2]
