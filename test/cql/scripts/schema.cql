-- Keyspaces, tables, their options and the schema tables.
CREATE KEYSPACE $ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
! exists: Cannot add existing keyspace "$ks"
CREATE KEYSPACE $ks_b WITH replication = {'class': 'NoSuchStrategy'};
! config: Unable to find replication strategy class 'org.apache.cassandra.locator.NoSuchStrategy'
CREATE KEYSPACE $ks_b WITH replication = {'replication_factor': 1};
! config: Missing replication strategy class
CREATE KEYSPACE $ks_b WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 'x'};
! config: For input string: "x"
CREATE KEYSPACE $ks_b WITH durable_writes = true;
! invalid: Missing mandatory option 'replication'
CREATE KEYSPACE $ks_b WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1} AND nothing = 1;
! syntax: Unknown property 'nothing'
CREATE KEYSPACE "bad name" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
! invalid: Keyspace name must not be empty and must contain alphanumeric or underscore characters only (got "bad name")
CREATE KEYSPACE $ks_b WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3};
SELECT * FROM system_schema.keyspaces WHERE keyspace_name = '$ks_b';
= keyspace_name text | durable_writes boolean | replication map<text, text>
| '$ks_b' | true | {'class': 'org.apache.cassandra.locator.NetworkTopologyStrategy', 'datacenter1': '3'}
ALTER KEYSPACE $ks_b WITH replication = {'class': 'SimpleStrategy', 'replication_factor': '2'} AND durable_writes = false;
CRASH
SELECT * FROM system_schema.keyspaces WHERE keyspace_name = '$ks_b';
= keyspace_name text | durable_writes boolean | replication map<text, text>
| '$ks_b' | false | {'class': 'org.apache.cassandra.locator.SimpleStrategy', 'replication_factor': '2'}
DROP KEYSPACE $ks_b;
DROP KEYSPACE $ks_b;
! invalid: Keyspace '$ks_b' doesn't exist
DROP KEYSPACE IF EXISTS $ks_b;
ALTER KEYSPACE $ks_b WITH durable_writes = true;
! invalid: Keyspace '$ks_b' doesn't exist
ALTER KEYSPACE IF EXISTS $ks_b WITH durable_writes = true;
USE $ks_b;
! invalid: Keyspace '$ks_b' does not exist
SELECT * FROM $ks_b.t;
! invalid: keyspace $ks_b does not exist
CREATE TABLE $ks_b.t (k int PRIMARY KEY);
! invalid: Keyspace '$ks_b' doesn't exist
DROP TABLE IF EXISTS $ks_b.t;

CREATE TABLE t (k int, "Mixed Case" text, c timestamp, s int STATIC, v int, w set<int>, PRIMARY KEY ((k, "Mixed Case"), c))
  WITH CLUSTERING ORDER BY (c DESC) AND comment = 'it''s' AND gc_grace_seconds = 3600 AND bloom_filter_fp_chance = 0.1
  AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS', 'compaction_window_size': 6}
  AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 64} AND caching = {'keys': 'NONE', 'rows_per_partition': 'NONE'};
SELECT column_name, clustering_order, column_name_bytes, kind, position, type FROM system_schema.columns WHERE keyspace_name = '$ks' AND table_name = 't';
= column_name text | clustering_order text | column_name_bytes blob | kind text | position int | type text
| 'Mixed Case' | 'none' | 0x4d697865642043617365 | 'partition_key' | 1 | 'text'
| 'c' | 'desc' | 0x63 | 'clustering' | 0 | 'timestamp'
| 'k' | 'none' | 0x6b | 'partition_key' | 0 | 'int'
| 's' | 'none' | 0x73 | 'static' | -1 | 'int'
| 'v' | 'none' | 0x76 | 'regular' | -1 | 'int'
| 'w' | 'none' | 0x77 | 'regular' | -1 | 'set<int>'
SELECT comment, gc_grace_seconds, bloom_filter_fp_chance, default_time_to_live, flags, caching FROM system_schema.tables WHERE keyspace_name = '$ks';
= comment text | gc_grace_seconds int | bloom_filter_fp_chance double | default_time_to_live int | flags set<text> | caching map<text, text>
| 'it''s' | 3600 | 0.1 | 0 | {'compound'} | {'keys': 'NONE', 'rows_per_partition': 'NONE'}
SELECT compaction, compression FROM system_schema.tables WHERE keyspace_name = '$ks';
= compaction map<text, text> | compression map<text, text>
| {'class': 'org.apache.cassandra.db.compaction.TimeWindowCompactionStrategy', 'compaction_window_size': '6', 'compaction_window_unit': 'HOURS', 'max_threshold': '32', 'min_threshold': '4'} | {'chunk_length_in_kb': '64', 'class': 'org.apache.cassandra.io.compress.LZ4Compressor'}
CREATE TABLE t (k int PRIMARY KEY);
! exists: Cannot add already existing table "t" to keyspace "$ks"
CREATE TABLE IF NOT EXISTS t (k int PRIMARY KEY);
CREATE TABLE bad (k int);
! invalid: No PRIMARY KEY specifed for table 'bad' (exactly one required)
CREATE TABLE bad (k int PRIMARY KEY, v int PRIMARY KEY);
! invalid: Multiple PRIMARY KEY specified for table 'bad' (exactly one required)
CREATE TABLE bad (k int PRIMARY KEY, k int);
! invalid: Duplicate column 'k' declaration for table 'bad'
CREATE TABLE bad (k int, PRIMARY KEY (k, c));
! invalid: Unknown column 'c' referenced in PRIMARY KEY for table 'bad'
CREATE TABLE bad (k int, PRIMARY KEY (k, k));
! invalid: Duplicate column 'k' in PRIMARY KEY clause for table 'bad'
CREATE TABLE bad (k int PRIMARY KEY, s int STATIC);
! invalid: Static columns are only useful (and thus allowed) if the table has at least one clustering column
CREATE TABLE bad (k int, c int STATIC, PRIMARY KEY (k, c));
! invalid: Static column 'c' cannot be part of the PRIMARY KEY
CREATE TABLE bad (k duration PRIMARY KEY);
! invalid: duration type is not supported for PRIMARY KEY column 'k'
CREATE TABLE bad (k nothing PRIMARY KEY);
! invalid: Unknown type $ks.nothing
CREATE TABLE "bad name" (k int PRIMARY KEY);
! config: $ks.bad name: Table name must not be empty or not contain non-alphanumeric-underscore characters (got "bad name")
CREATE TABLE bad (k int, c int, d int, PRIMARY KEY (k, c, d)) WITH CLUSTERING ORDER BY (d DESC, c ASC);
! invalid: The order of columns in the CLUSTERING ORDER directive must match that of the clustering columns (c must appear before d)
CREATE TABLE bad (k int, c int, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (k DESC);
! invalid: Only clustering key columns can be defined in CLUSTERING ORDER directive: [k] are not clustering columns
CREATE TABLE bad (k int PRIMARY KEY) WITH nothing = 1;
! syntax: Unknown property 'nothing'
CREATE TABLE bad (k int PRIMARY KEY) WITH comment = 'a' AND comment = 'b';
! syntax: Multiple definitions for property 'comment'
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = -1;
! config: gc_grace_seconds must be greater than or equal to 0 (got -1)
CREATE TABLE bad (k int PRIMARY KEY) WITH gc_grace_seconds = 'x';
! syntax: Invalid integer value x for 'gc_grace_seconds'
CREATE TABLE bad (k int PRIMARY KEY) WITH default_time_to_live = 630720001;
! config: default_time_to_live must be less than or equal to 630720000 (got 630720001)
CREATE TABLE bad (k int PRIMARY KEY) WITH bloom_filter_fp_chance = 2;
! config: bloom_filter_fp_chance must be larger than 6.71E-5 and less than or equal to 1.0 (got 2.0)
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'class': 'Nothing'};
! config: Unable to find compaction strategy class 'org.apache.cassandra.db.compaction.Nothing'
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'min_threshold': 4};
! config: Missing sub-option 'class' for the 'compaction' option
CREATE TABLE bad (k int PRIMARY KEY) WITH compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'WEEKS'};
! config: WEEKS is not valid for compaction_window_unit

-- A column that is dropped and added again is empty.
INSERT INTO t (k, "Mixed Case", c, s, v, w) VALUES (1, 'a', 1, 1, 1, {1});
FLUSH
INSERT INTO t (k, "Mixed Case", c, v) VALUES (1, 'a', 2, 2);
UPDATE t SET v = 3 WHERE k = 1 AND "Mixed Case" = 'a' AND c = 3;
ALTER TABLE t ADD (a text, z int STATIC);
ALTER TABLE t DROP (v, w);
SELECT * FROM t;
= k int | Mixed Case text | c timestamp | s int | z int | a text
| 1 | 'a' | 2 | 1 | null | null
| 1 | 'a' | 1 | 1 | null | null
ALTER TABLE t ADD v int;
ALTER TABLE t RENAME c TO at;
ALTER TABLE t WITH default_time_to_live = 5000 AND comment = '';
UPDATE t SET a = 'new', z = 1 WHERE k = 1 AND "Mixed Case" = 'a' AND at = 1;
CRASH
SELECT * FROM t;
= k int | Mixed Case text | at timestamp | s int | z int | a text | v int
| 1 | 'a' | 2 | 1 | 1 | null | null
| 1 | 'a' | 1 | 1 | 1 | 'new' | null
COMPACT
SELECT at, v, ttl(a) FROM t;
= at timestamp | v int | ttl(a) int
| 2 | null | null
| 1 | null | 5000
ALTER TABLE t ADD a int;
! invalid: Column with name 'a' already exists
ALTER TABLE t ADD IF NOT EXISTS a int;
ALTER TABLE t DROP k;
! invalid: Cannot drop PRIMARY KEY column k
ALTER TABLE t DROP nothing;
! invalid: Column nothing was not found in table '$ks.t'
ALTER TABLE t DROP IF EXISTS nothing;
ALTER TABLE t RENAME a TO b;
! invalid: Cannot rename non PRIMARY KEY column a
ALTER TABLE t RENAME at TO a;
! invalid: Cannot rename column at to a in table '$ks.t'; another column with that name already exists
ALTER TABLE t ALTER a TYPE blob;
! invalid: Altering column types is no longer supported
ALTER TABLE nothing ADD a int;
! invalid: Table '$ks.nothing' doesn't exist
ALTER TABLE IF EXISTS nothing ADD a int;

-- Neither TRUNCATE nor DROP lets old rows come back, and old timestamps can be written again.
INSERT INTO t (k, "Mixed Case", c) VALUES (2, 'a', 1);
! invalid: Undefined column name c in table $ks.t
INSERT INTO t (k, "Mixed Case", at) VALUES (2, 'a', 1);
TRUNCATE TABLE t;
INSERT INTO t (k, "Mixed Case", at) VALUES (3, 'a', 1) USING TIMESTAMP 1;
CRASH
SELECT k FROM t;
= k int
| 3
TRUNCATE nothing;
! invalid: table nothing does not exist
DROP TABLE t;
DROP TABLE t;
! invalid: Table '$ks.t' doesn't exist
SELECT * FROM t;
! invalid: table t does not exist
CREATE COLUMNFAMILY t (k int PRIMARY KEY, v text,);
RESTART
SELECT * FROM t;
= k int | v text
