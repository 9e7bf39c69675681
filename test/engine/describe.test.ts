/** What DESCRIBE says of the engine's own features, and how it pages. */
import { Client } from 'cassandra-driver';
import { expect, onTestFinished, test } from 'vitest';
import { startEngineForTest } from '../support/instance.ts';

const REPLICATION = "replication = {'class': 'SimpleStrategy', 'replication_factor': 1}";
const SCHEMA = [
  `CREATE KEYSPACE small WITH ${REPLICATION} AND colocated = true`,
  `CREATE TYPE small.state AS ENUM ('on', 'it''s off')`,
  `ALTER TYPE small.state ADD VALUE 'broken'`,
  `CREATE TYPE small.event (states frozen<list<state>>)`,
  `CREATE TABLE small.inside (k int PRIMARY KEY, event frozen<event>) WITH cdc = true`,
  `CREATE TABLE small.outside (k int, ts timestamp, state state, PRIMARY KEY (k, ts))
   WITH colocated = false AND write_times = false AND retention_seconds = 86400
   AND compaction = {'class': 'TimeWindowCompactionStrategy'}`,
  `CREATE KEYSPACE usual WITH ${REPLICATION}`,
  `CREATE TABLE usual.joined (k int PRIMARY KEY) WITH colocated = true`,
  `CREATE TABLE usual.plain (k int PRIMARY KEY)`,
];

async function engineWith(statements: string[]): Promise<Client> {
  const { port } = await startEngineForTest();
  const contactPoints = [`127.0.0.1:${port}`];
  const client = new Client({ contactPoints, localDataCenter: 'datacenter1' });
  onTestFinished(() => client.shutdown());
  for (const statement of statements) await client.execute(statement);
  return client;
}

async function described(client: Client, subject: string): Promise<Record<string, string>> {
  const { rows } = await client.execute(`DESCRIBE ${subject}`);
  return Object.fromEntries(rows.map((row) => [row.name, row.create_statement]));
}

test("the engine's own options show only where they are used", async () => {
  const schema = await described(await engineWith(SCHEMA), 'SCHEMA');
  const own = /(colocated|write_times|retention_seconds) = \w+|cdc = true|ENUM .*/g;
  expect(Object.entries(schema).map(([name, text]) => [name, ...(text.match(own) ?? [])])).toEqual([
    ['small', 'colocated = true'],
    ['state', "ENUM ('on', 'it''s off', 'broken');"],
    ['event'],
    ['inside', 'cdc = true'],
    ['outside', 'colocated = false', 'retention_seconds = 86400', 'write_times = false'],
    ['usual'],
    ['joined', 'colocated = true'],
    ['plain'],
  ]);
});

test('its statements make the same schema again, change feeds included', async () => {
  const first = await engineWith(SCHEMA);
  const schema = await described(first, 'SCHEMA');
  const second = await engineWith(Object.values(schema));
  expect(await described(second, 'SCHEMA')).toEqual(schema);

  const feed = await described(second, 'small.inside_cdc');
  expect(feed).toEqual(await described(first, 'small.inside_cdc'));
  expect(feed.inside_cdc).toMatch(/^(-- .*\n)+-- .*;$/);
  expect(await described(second, 'TABLES')).toHaveProperty('inside_cdc');
});

test('it pages, but not across a change of schema', async () => {
  const client = await engineWith(SCHEMA);
  const { rows: whole } = await client.execute('DESCRIBE FULL SCHEMA');
  expect(whole.map((row) => row.name)).toContain('peers');
  const first = await client.execute('DESCRIBE FULL SCHEMA', [], { fetchSize: 3 });
  expect(first.rows).toHaveLength(3);
  const paged = [];
  for await (const row of first) paged.push(row);
  expect(paged).toEqual(whole);

  const resume = (pageState: string) => client.execute('DESCRIBE FULL SCHEMA', [], { pageState });
  await expect(resume('c0ffee')).rejects.toThrow('paging state');
  await client.execute('DROP TABLE usual.plain');
  await expect(resume(first.pageState)).rejects.toThrow('the schema has changed');
});
