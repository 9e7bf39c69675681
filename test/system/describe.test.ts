/** DESCRIBE, the schema tables and schema events, against real Cassandra at TEST_CASSANDRA. */
import { randomBytes } from 'node:crypto';
import { Client } from 'cassandra-driver';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startEngine, type TestEngine } from '../support/engine.ts';

const cassandra = process.env.TEST_CASSANDRA;
if (!cassandra) throw new Error('this suite needs Cassandra: set TEST_CASSANDRA to its host:port');

const ks = `"Describe_${randomBytes(4).toString('hex')}"`;
const inKeyspace = `WHERE keyspace_name = ${ks.replaceAll('"', "'")}`;
const SCHEMA = [
  `CREATE KEYSPACE ${ks} WITH durable_writes = false
   AND replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3}`,
  `CREATE TYPE ${ks}.z (a int, "B b" frozen<list<int>>, t tuple<int, list<text>>)`,
  `CREATE TYPE ${ks}."A" (z frozen<z>, m map<text, frozen<z>>)`,
  `CREATE TYPE ${ks}."M" (a int)`,
  `CREATE TYPE ${ks}.b (a int)`,
  `CREATE TABLE ${ks}."Wide" (
     k int, "K""2" text, c timestamp, d frozen<list<int>>, s int static, sl list<int> static,
     z z, l list<frozen<"A">>, t tuple<int, z>, v varchar, "select" duration, key set<inet>,
     PRIMARY KEY ((k, "K""2"), c, d)
   ) WITH CLUSTERING ORDER BY (c DESC, d ASC) AND comment = 'it''s' AND default_time_to_live = 60
   AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': 2}
   AND compression = {'enabled': false} AND bloom_filter_fp_chance = 0.0001
   AND caching = {'keys': 'none'} AND read_repair = 'none' AND speculative_retry = '95PERCENTILE'
   AND additional_write_policy = '10MS'`,
  `CREATE TABLE ${ks}.counts (k int PRIMARY KEY, n counter)
   WITH compaction = {'class': 'LeveledCompactionStrategy'} AND speculative_retry = 'none'`,
  `CREATE TABLE ${ks}.pair (a int, b int, PRIMARY KEY ((a, b)))
   WITH compaction = {'class': 'UnifiedCompactionStrategy'}
   AND compression = {'class': 'ZstdCompressor', 'enabled': true}`,
];

let engine: TestEngine;
let clients: Client[];

beforeAll(async () => {
  engine = await startEngine();
  const options = { localDataCenter: 'datacenter1', socketOptions: { readTimeout: 0 } };
  clients = [`127.0.0.1:${engine.port}`, cassandra].map(
    (contactPoint) => new Client({ contactPoints: [contactPoint], ...options }),
  );
  for (const statement of [...SCHEMA, `USE ${ks}`]) {
    await Promise.all(clients.map((client) => client.execute(statement)));
  }
});

afterAll(async () => {
  await clients[1].execute(`DROP KEYSPACE IF EXISTS ${ks}`);
  await Promise.all([...clients.map((client) => client.shutdown()), engine.stop()]);
});

const onBoth = <T>(ask: (client: Client) => Promise<T>) => Promise.all(clients.map(ask));

test.each([
  'DESCRIBE KEYSPACE',
  'DESC ONLY KEYSPACE $ks',
  'DESCRIBE $ks',
  'DESCRIBE TABLES',
  'DESCRIBE TYPES',
  'DESCRIBE FUNCTIONS',
  'DESCRIBE TABLE "Wide"',
  'DESCRIBE TYPE $ks."A"',
  'DESCRIBE counts',
  'DESCRIBE $ks.pair',
  'SELECT * FROM system_schema.keyspaces $where',
  'SELECT * FROM system_schema.columns $where',
  'SELECT * FROM system_schema.types $where',
  'SELECT * FROM system_schema.views $where',
  'SELECT table_name, flags, compaction, compression, caching FROM system_schema.tables $where',
])('%s gives the same columns and rows', async (text) => {
  const statement = text.replace('$ks', ks).replace('$where', inKeyspace);
  const [ours, theirs] = await onBoth(async (client) => {
    const { columns, rows } = await client.execute(statement);
    return { columns, rows };
  });
  expect(ours).toEqual(theirs);
});

test('DESCRIBE CLUSTER gives the same columns', async () => {
  const [ours, theirs] = await onBoth((client) => client.execute('DESCRIBE CLUSTER'));
  expect(ours.columns).toEqual(theirs.columns);
  expect(ours.first().partitioner).toBe(theirs.first().partitioner);
});

test.each(['KEYSPACE nope', 'TABLE nope', 'TYPE counts', 'nope', 'z', 'nope.counts', 'TABLE'])(
  'DESCRIBE %s fails with the same code',
  async (subject) => {
    const [ours, theirs] = await onBoth((client) =>
      client.execute(`DESCRIBE ${subject}`).catch((error) => error),
    );
    expect(theirs).toBeInstanceOf(Error);
    expect(ours.code).toBe(theirs.code);
  },
);

test('a change is announced for everything that it touches', async () => {
  const [ours, theirs] = await onBoth(async (client) => {
    const events: string[] = [];
    client.controlConnection.connection.on('nodeSchemaChange', (event) => {
      const { schemaChangeType, keyspace, table, udt } = event;
      if (`"${keyspace}"` === ks) events.push(`${schemaChangeType} ${table ?? udt ?? 'keyspace'}`);
    });
    await client.execute('ALTER TYPE z ADD later int');
    await client.execute(`DROP KEYSPACE ${ks}`);
    await expect.poll(() => events, { timeout: 30_000 }).toContain('DROPPED keyspace');
    return events.sort();
  });
  expect(ours).toEqual(theirs);
});
