import { types } from 'cassandra-driver';
import { expect, test } from 'vitest';
import { rises } from '../support/metrics.ts';
import { clientOf, useEngine } from './engine-rig.ts';

const { consistencies } = types;
const engine = useEngine();
const { cql } = engine;

const INSERT = 'INSERT INTO k.plain (id, ts, note) VALUES (?, ?, ?)';
const LOOK_UP = 'SELECT note FROM k.plain WHERE id = 1';
/** The driver takes the number 0 for unset, and would send ONE. */
const ANY = `${consistencies.any}`;
const SCAN = 'scan_without_bypass_cache';

async function counts() {
  const { rows } = await cql('SELECT finding, statements FROM system.advisor');
  return Object.fromEntries(rows.map((row) => [row.finding, row.statements.toNumber()]));
}

async function findingsOf(action: () => Promise<unknown>) {
  const before = await counts();
  await action();
  return rises(before, await counts());
}

async function sampleOf(finding: string) {
  const { rows } = await cql('SELECT sample FROM system.advisor WHERE finding = ?', [finding]);
  return rows[0].sample;
}

test('a new engine has advice for each finding, and no count or sample', async () => {
  const { rows } = await cql('SELECT * FROM system.advisor');
  expect(rows.map((row) => [row.statements.toNumber(), row.sample, row.advice])).toEqual(
    Array(7).fill([0, null, expect.stringMatching(/\w\.$/)]),
  );
});

test.each([
  ['unprepared', LOOK_UP, { prepare: false }],
  ['unprepared', 'DELETE FROM k.plain WHERE id = 1', { prepare: false }],
  ['unpaged', LOOK_UP, { fetchSize: 0 }],
  ['allow_filtering', `${LOOK_UP} AND note = '1' ALLOW FILTERING`, {}],
  [SCAN, 'SELECT id FROM k.plain', {}],
  [SCAN, 'SELECT id FROM k.plain WHERE token(id) > 1 LIMIT 1', {}],
  [SCAN, 'SELECT note FROM k.history WHERE id = 1 AND ts > 1', {}],
  [SCAN, 'SELECT note FROM k.history WHERE id = 1', {}],
  ['consistency_any', 'DELETE FROM k.plain WHERE id = 1', { consistency: ANY }],
  ['consistency_all', LOOK_UP, { consistency: consistencies.all }],
  ...['one', 'two', 'three', 'quorum', 'eachQuorum', 'serial'].map((level) => [
    'consistency_not_local',
    LOOK_UP,
    { consistency: consistencies[level] },
  ]),
])('%s counts %s with %o', async (finding, query, options) => {
  expect(await findingsOf(() => cql(query, [], options))).toEqual({ [finding]: 1 });
  expect(await sampleOf(finding)).toBe(query.replaceAll(/'?1'?/g, '?'));
  const metrics = await engine.metrics();
  expect(metrics[`advisor_findings_total{finding="${finding}"}`]).toBe((await counts())[finding]);
});

test.each([
  [LOOK_UP, { consistency: consistencies.localQuorum }],
  [LOOK_UP, { consistency: consistencies.localSerial }],
  [`${LOOK_UP} AND ts > 1`, {}],
  ['DELETE FROM k.plain WHERE id = 1', { fetchSize: 0 }],
  ['SELECT id FROM k.plain BYPASS CACHE', {}],
  ['SELECT note FROM k.history WHERE id = 1 AND ts > 1 BYPASS CACHE', {}],
  ['SELECT note FROM k.history WHERE id = 1 AND ts = 1', {}],
  ['SELECT note FROM k.history WHERE id = 1 ORDER BY ts DESC LIMIT 1', {}],
  ['SELECT note FROM k.history WHERE id IN (1, 2) PER PARTITION LIMIT 1', {}],
])('nothing counts %s with %o', async (query, options) => {
  expect(await findingsOf(() => cql(query, [], options))).toEqual({});
});

test('each statement of a batch is judged', async () => {
  const batch = [1, 2, 3].map((id) => `DELETE FROM k.plain WHERE id = ${id}`);
  const run = (options) => findingsOf(() => engine.client().batch(batch, options));
  expect(await run({})).toEqual({});
  expect(await run({ prepare: false, consistency: consistencies.all })).toEqual({
    unprepared: 3,
    consistency_all: 3,
  });
});

test("schema statements, system tables and a driver's handshake do not count", async () => {
  const careless = { prepare: false, fetchSize: 0, consistency: consistencies.all };
  const found = await findingsOf(async () => {
    const client = clientOf(engine.port());
    for (const statement of [
      'USE k',
      'CREATE TABLE passing (id int PRIMARY KEY)',
      'TRUNCATE passing',
      'DROP TABLE passing',
      "SELECT * FROM system_schema.columns WHERE kind = 'regular' ALLOW FILTERING",
      'FLUSH',
    ]) {
      await client.execute(statement, [], careless);
    }
    await client.metadata.getTable('k', 'plain');
    await client.shutdown();
  });
  expect(found).toEqual({});
});

test('a sample holds no value, bound or written out', async () => {
  await cql(INSERT, [7, new Date(), 'secret'], { consistency: consistencies.all });
  expect(await sampleOf('consistency_all')).toBe(INSERT);
  const spelled = "INSERT INTO k.plain (id, ts, note) /* secret */\nVALUES (7, 8, 'secret')";
  await cql(spelled, [], { prepare: false });
  expect(await sampleOf('unprepared')).toBe(INSERT);
});

test('the sample of a long statement is cut short', async () => {
  const ids = Array.from({ length: 5000 }, (_, id) => id);
  await cql(`DELETE FROM k.plain WHERE id IN (${ids.join(', ')})`, [], { prepare: false });
  const sample = await sampleOf('unprepared');
  expect(sample).toMatch(/^DELETE FROM k.plain WHERE id IN \(\?(, \?)+,?\.\.\.$/);
  expect(sample.length).toBeLessThanOrEqual(300);
});
