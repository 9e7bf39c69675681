-- Tuples and user types, frozen or not, and changes to the types.
CREATE TYPE point (x int, y int);
CREATE TYPE place (name text, at frozen<point>, tags frozen<set<text>>);
CREATE TABLE t (k int, c frozen<point>, p place, f frozen<place>, tp tuple<int, text, frozen<point>>, l list<frozen<point>>, PRIMARY KEY (k, c));
INSERT INTO t (k, c, p, f, tp, l) VALUES (1, {x: 1, y: 2}, {name: 'a', at: {y: 5}}, {tags: {'b', 'a'}}, (1, 'one', {x: 1}), [{x: 1, y: 1}]);
INSERT INTO t (k, c, p, f, tp) VALUES (1, {x: -1}, {name: null}, {name: null}, (7));
INSERT INTO t (k, c, p, tp) VALUES (1, (3, 4), {name: 't', at: (1, 2), tags: {'z'}}, (null, null, null));
FLUSH
SELECT * FROM t;
= k int | c point{x int, y int} | f place{name text, at point{x int, y int}, tags set<text>} | l list<point{x int, y int}> | p place{name text, at point{x int, y int}, tags set<text>} | tp tuple<int, text, point{x int, y int}>
| 1 | (-1, null) | (null, null, null) | null | null | (7)
| 1 | (1, 2) | (null, null, {'a', 'b'}) | [(1, 1)] | ('a', (null, 5), null) | (1, 'one', (1, null))
| 1 | (3, 4) | null | null | ('t', (1, 2), {'z'}) | (null, null, null)
UPDATE t SET p.name = 'b', p.tags = {'t'} WHERE k = 1 AND c = {x: 1, y: 2};
DELETE p.at FROM t WHERE k = 1 AND c = {x: 1, y: 2};
UPDATE t SET p.name = ?, p.at = ? WHERE k = 1 AND c = {x: ?}; <- ["unset", {"x": 8, "y": 9}, -1]
? p.name text | p.at point{x int, y int} | c.x int
CRASH
SELECT c.x, p, p.name, p.at.y, f.tags, f.name AS n FROM t;
= c.x int | p place{name text, at point{x int, y int}, tags set<text>} | p.name text | p.at.y int | f.tags set<text> | n text
| -1 | (null, (8, 9), null) | null | 9 | null | null
| 1 | ('b', null, {'t'}) | 'b' | null | {'a', 'b'} | null
| 3 | ('t', (1, 2), {'z'}) | 't' | 2 | null | null
SELECT JSON c, p, f, tp FROM t WHERE k = 1 AND c > {x: 0};
= [json] text
| '{"c": {"x": 1, "y": 2}, "p": {"name": "b", "at": null, "tags": ["t"]}, "f": {"name": null, "at": null, "tags": ["a", "b"]}, "tp": [1, "one", {"x": 1, "y": null}]}'
| '{"c": {"x": 3, "y": 4}, "p": {"name": "t", "at": {"x": 1, "y": 2}, "tags": ["z"]}, "f": null, "tp": [null, null, null]}'
SELECT c FROM t WHERE k = 1 AND c > {x: 1};
= c point{x int, y int}
| (1, 2)
| (3, 4)
SELECT c FROM t WHERE tp = (7) ALLOW FILTERING;
= c point{x int, y int}
| (-1, null)
SELECT c FROM t WHERE p = {name: 'b'} ALLOW FILTERING;
! invalid: Non-frozen UDT column 'p' (place) cannot be restricted by any relation
UPDATE t USING TIMESTAMP 5 SET p.name = 'w' WHERE k = 2 AND c = {x: 0};
SELECT writetime(p), writetime(p.name), maxwritetime(p), ttl(p.at) FROM t WHERE k = 2;
= writetime(p) list<bigint> | writetime(p.name) bigint | maxwritetime(p) bigint | ttl(p.at) int
| [5, null, null] | 5 | 5 | null
UPDATE t SET p.name = null WHERE k = 2 AND c = {x: 0};
SELECT c FROM t WHERE k = 2;
= c point{x int, y int}
UPDATE t SET f.name = 'x' WHERE k = 1 AND c = {x: 0};
! invalid: Invalid operation (f.name = 'x') for frozen UDT column f
UPDATE t SET p.nothing = 'x' WHERE k = 1 AND c = {x: 0};
! invalid: UDT column p does not have a field named nothing
UPDATE t SET p = {nothing: 'x'} WHERE k = 1 AND c = {x: 0};
! invalid: Unknown field 'nothing' in value of user defined type place
UPDATE t SET p = {name: 1} WHERE k = 1 AND c = {x: 0};
! invalid: Invalid user type literal for p: field name is not of type text
UPDATE t SET tp = (1, 'a', null, 4) WHERE k = 1 AND c = {x: 0};
! invalid: Invalid tuple literal for tp: too many elements. Type frozen<tuple<int, text, frozen<point>>> expects 3 but got 4
UPDATE t SET tp = ? WHERE k = 1 AND c = {x: 0}; <- ["0x000000020001"]
? tp tuple<int, text, point{x int, y int}>
! invalid: Expected 4 or 0 byte int (2)
UPDATE t SET tp = (?, 'a') WHERE k = 1 AND c = {x: 0}; <- ["unset"]
? tp[0] int
! invalid: Invalid unset value for tuple field number 0
UPDATE t SET f = {name: ?} WHERE k = 1 AND c = {x: 0}; <- ["unset"]
? f.name text
! invalid: Invalid unset value for field 'name' of user defined type place
DELETE f.name FROM t WHERE k = 1 AND c = {x: 0};
! invalid: Frozen UDT column f does not support field deletions
SELECT p.nothing FROM t;
! invalid: p of type place has no field nothing
SELECT k.x FROM t;
! invalid: Invalid field selection: k of type int is not a user type

-- Old values keep their bytes when a field is added.
ALTER TYPE point ADD z int;
ALTER TYPE place ADD note text;
ALTER TYPE place RENAME name TO label AND tags TO marks;
UPDATE t SET p.note = 'n', l = l + [{z: 3}] WHERE k = 1 AND c = (1, 2);
RESTART
SELECT c, c.z, p, p.label, f, l FROM t;
= c point{x int, y int, z int} | c.z int | p place{label text, at point{x int, y int, z int}, marks set<text>, note text} | p.label text | f place{label text, at point{x int, y int, z int}, marks set<text>, note text} | l list<point{x int, y int, z int}>
| (-1, null) | null | (null, (8, 9), null, null) | null | (null, null, null) | null
| (1, 2) | null | ('b', null, {'t'}, 'n') | 'b' | (null, null, {'a', 'b'}) | [(1, 1), (null, null, 3)]
| (3, 4) | null | ('t', (1, 2), {'z'}, null) | 't' | null | null
SELECT type_name, field_names, field_types FROM system_schema.types WHERE keyspace_name = '$ks';
= type_name text | field_names list<text> | field_types list<text>
| 'place' | ['label', 'at', 'marks', 'note'] | ['text', 'frozen<point>', 'frozen<set<text>>', 'text']
| 'point' | ['x', 'y', 'z'] | ['int', 'int', 'int']
SELECT column_name, type FROM system_schema.columns WHERE keyspace_name = '$ks' AND table_name = 't';
= column_name text | type text
| 'c' | 'frozen<point>'
| 'f' | 'frozen<place>'
| 'k' | 'int'
| 'l' | 'list<frozen<point>>'
| 'p' | 'place'
| 'tp' | 'frozen<tuple<int, text, frozen<point>>>'
ALTER TYPE point ADD z int;
! invalid: Cannot add field z to type $ks.point: a field with name z already exists
ALTER TYPE point ADD IF NOT EXISTS z int;
ALTER TYPE point ADD back frozen<place>;
! invalid: Cannot add new field back of type frozen<$ks.place> to user type $ks.point as it would create a circular reference
ALTER TYPE point RENAME x TO y;
! invalid: Duplicate field name y in type $ks
ALTER TYPE point RENAME nothing TO w;
! invalid: Unkown field nothing in user type $ks.point
ALTER TYPE point RENAME IF EXISTS nothing TO w;
ALTER TYPE point ALTER x TYPE bigint;
! invalid: Altering field types is no longer supported
ALTER TYPE nothing ADD a int;
! invalid: Type $ks.nothing doesn't exist
ALTER TYPE IF EXISTS nothing ADD a int;
CREATE TYPE point (x int);
! invalid: A user type with name 'point' already exists
CREATE TYPE IF NOT EXISTS point (x int);
CREATE TYPE bad (x int, x int);
! invalid: Duplicate field name 'x' in type 'bad'
CREATE TYPE bad (x counter);
! invalid: A user type cannot contain counters
CREATE TYPE bad (x point);
! invalid: A user type cannot contain non-frozen UDTs
CREATE TYPE bad (x nothing);
! invalid: A user type cannot contain non-frozen UDTs
CREATE TYPE int (x int);
! syntax: line 1:16 mismatched input '(' expecting '.' (CREATE TYPE int [(]...)
CREATE TABLE bad (k point PRIMARY KEY);
! invalid: Invalid non-frozen user-defined type "$ks.point" for PRIMARY KEY column 'k'
CREATE TABLE bad (k int PRIMARY KEY, v list<point>);
! invalid: Non-frozen UDTs are not allowed inside collections: list<point>
DROP TYPE point;
! invalid: Cannot drop user type '$ks.point' as it is still used by user types place
DROP TYPE place;
! invalid: Cannot drop user type '$ks.place' as it is still used by tables t
DROP TYPE nothing;
! invalid: Type '$ks.nothing' doesn't exist
DROP TYPE IF EXISTS nothing;
DROP TABLE t;
DROP TYPE point;
! invalid: Cannot drop user type '$ks.point' as it is still used by user types place
DROP TYPE place;
DROP TYPE point;
SELECT type_name FROM system_schema.types WHERE keyspace_name = '$ks';
= type_name text
