import { expect, test, vi } from 'vitest';
import { rises } from '../support/metrics.ts';
import { clientOf, useEngine } from './engine-rig.ts';

const engine = useEngine();
const { cql } = engine;

const INSERT = 'INSERT INTO k.plain (id, ts, note) VALUES (1, ?, ?)';
const insert = (ts: number) => cql(INSERT, [ts, 'x']);

async function risesOf(action: () => Promise<unknown>) {
  const before = await engine.metrics();
  await action();
  return rises(before, await engine.metrics());
}

test.each([
  ['read', 'SELECT note FROM k.plain WHERE id = 1'],
  ['write', 'DELETE FROM k.plain WHERE id = 2'],
  ['read_and_write', 'DELETE FROM k.plain WHERE id = 2 AND ts = 0 IF EXISTS'],
  ['schema', 'CREATE TABLE k.more (id int PRIMARY KEY)'],
  ['maintenance', 'FLUSH'],
])('a %s request is counted and timed', async (kind, query) => {
  const risen = await risesOf(() => cql(query, [], { prepare: false }));
  expect(risen).toMatchObject({
    [`requests_total{kind="${kind}"}`]: 1,
    [`request_seconds_count{kind="${kind}"}`]: 1,
    [`request_seconds_bucket{kind="${kind}",le="+Inf"}`]: 1,
  });
  expect(risen[`request_seconds_sum{kind="${kind}"}`]).toBeGreaterThan(0);
  expect(Object.keys(risen).filter((name) => name.startsWith('errors'))).toEqual([]);
});

test('a statement is prepared once and written twice', async () => {
  expect(await risesOf(() => insert(1).then(() => insert(2)))).toMatchObject({
    'requests_total{kind="prepare"}': 1,
    'requests_total{kind="write"}': 2,
  });
});

test.each([
  ['syntax', 'refused', 'SELEC 1'],
  ['invalid', 'refused', 'SELECT * FROM k.missing'],
  ['unauthorized', 'refused', "DELETE FROM system.advisor WHERE finding = 'unpaged'"],
  ['already_exists', 'schema', 'CREATE TABLE k.plain (id int PRIMARY KEY)'],
])('the error %s is counted by its code', async (code, kind, query) => {
  const risen = await risesOf(() => expect(cql(query, [], { prepare: false })).rejects.toThrow());
  expect(risen).toMatchObject({
    [`errors_total{code="${code}"}`]: 1,
    [`requests_total{kind="${kind}"}`]: 1,
  });
});

test('connections are counted while they are open', async () => {
  const { connections } = await engine.metrics();
  const client = clientOf(engine.port());
  const risen = await risesOf(() => client.connect());
  expect(risen.connections).toBeGreaterThan(0);
  expect(risen.connections_opened_total).toBeGreaterThanOrEqual(risen.connections);
  await client.shutdown();
  await vi.waitFor(async () => expect((await engine.metrics()).connections).toBe(connections));
});

test('the log, memtables, cache and compaction show their work', async () => {
  const expectRises = (risen, names: string[]) =>
    expect(names.filter((name) => !(risen[name] > 0))).toEqual([]);
  const read = () => cql('SELECT note FROM k.plain WHERE id = 1');
  await cql('COMPACT');

  // Too many to lie in the part of a file's index that is always in memory.
  const rows = Array.from({ length: 2000 }, (_, ts) => ({ query: INSERT, params: [ts, `${ts}`] }));
  const written = await risesOf(() => engine.client().batch(rows).then(read));
  expect(written).toMatchObject({ log_commits_total: 1, log_writes_total: 1 });
  expectRises(written, ['log_bytes_total', 'log_sync_seconds_total', 'memtable_bytes']);
  expectRises(await risesOf(() => cql('FLUSH')), ['flushes_total', 'sstables', 'sstable_bytes']);
  expectRises(await risesOf(read), ['cache_misses_total', 'cache_bytes']);
  expectRises(await risesOf(read), ['cache_hits_total']);
  expectRises(await risesOf(() => cql('COMPACT')), [
    'compactions_total',
    'compaction_bytes_total',
    'compaction_seconds_total',
  ]);
});
