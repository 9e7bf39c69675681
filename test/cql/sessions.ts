/** What a script cannot say: events, concurrency, and writes between pages. Run on both servers. */
import cassandra from 'cassandra-driver';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { answer } from './answer.ts';
import type { Server } from './server.ts';

let server: Server;
const run = (cql: string, values: unknown[] = [], options = {}) =>
  server.client.execute(cql, values, { prepare: values.length > 0, ...options });
const rowsOf = async (cql: string) => (await answer(server, cql)).slice(1);
const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);
const applied = (result) => result.rows[0][0][0] === 1;

async function schemaEvents() {
  const events: string[] = [];
  // The driver acts on events but does not pass them on, so listen on its connection.
  server.client.controlConnection.connection.on('nodeSchemaChange', (event) => {
    if (event.keyspace === server.keyspace)
      events.push(`${event.schemaChangeType} ${event.table ?? event.udt ?? 'keyspace'}`);
  });
  for (const cql of [
    'CREATE TYPE e_type (a int)',
    'ALTER TYPE e_type ADD b int',
    'CREATE TABLE e_table (k int PRIMARY KEY)',
    'CREATE TABLE IF NOT EXISTS e_table (k int PRIMARY KEY)',
    'ALTER TABLE e_table ADD v int',
    'DROP TABLE e_table',
    'DROP TYPE e_type',
  ])
    await run(cql);
  await vi.waitFor(() => expect(events.at(-1)).toBe('DROPPED e_type'), 20_000);
  // Cassandra also reports the keyspace as updated along with each of its parts.
  expect(events.filter((event) => event !== 'UPDATED keyspace')).toEqual([
    ...['CREATED e_type', 'UPDATED e_type'],
    ...['CREATED e_table', 'UPDATED e_table', 'DROPPED e_table', 'DROPPED e_type'],
  ]);
}

async function pagingUnderWrites(order: string) {
  const k = order === 'ASC' ? 1 : 2;
  const put = (c: number) =>
    run('INSERT INTO t (k, c) VALUES (?, ?)', [k, order === 'ASC' ? c : -c]);
  await Promise.all(upTo(60).map((at) => put(at * 10)));
  const seen = [];
  let pageState;
  do {
    const cql = `SELECT c FROM t WHERE k = ? ORDER BY c ${order} LIMIT 50`;
    const page = await run(cql, [k], { fetchSize: 7, pageState });
    seen.push(...page.rows.map((row) => Math.abs(row[0].readInt32BE())));
    pageState = page.pageState;
    // The row that the cursor names goes; one row comes behind it and one just ahead.
    const last = seen.at(-1);
    await run('DELETE FROM t WHERE k = ? AND c IN (?, ?)', [k, last, -last]);
    await Promise.all([put(last - 1), put(last + 1)]);
    await server.disturb(['FLUSH', 'COMPACT', 'CRASH'][seen.length % 3]);
  } while (pageState);
  const expected = [0];
  for (let next = 10; expected.length < 50; next += 10) {
    if (expected.length % 7 === 0) expected.push(next - 9);
    expected.push(next);
  }
  expect(seen).toEqual(expected.slice(0, 50));
}

async function concurrentCounters() {
  const add = (at: number) => run('UPDATE n SET v = v + ? WHERE k = ?', [at, at % 2]);
  await Promise.all([...upTo(300).map(add), server.disturb('FLUSH')]);
  await server.disturb('CRASH');
  expect(await rowsOf('SELECT v FROM n WHERE k IN (0, 1)')).toEqual(['| 22350', '| 22500']);
}

async function concurrentConditions() {
  const claim = (v: number) => run('INSERT INTO t (k, c, v) VALUES (3, 0, ?) IF NOT EXISTS', [v]);
  const claims = (await Promise.all(upTo(4).map(claim))).map(applied);
  expect(claims.filter(Boolean)).toHaveLength(1);
  expect(await rowsOf('SELECT v FROM t WHERE k = 3')).toEqual([`| ${claims.indexOf(true)}`]);

  // Each value is claimed by all contenders at once, and only one may move it on.
  await run('INSERT INTO t (k, c, v) VALUES (4, 0, 0) USING TIMESTAMP 1');
  for (const v of upTo(10)) {
    const move = () => run('UPDATE t SET v = ? WHERE k = 4 AND c = 0 IF v = ?', [v + 1, v]);
    expect((await Promise.all(upTo(3).map(move))).filter(applied)).toHaveLength(1);
  }
}

async function batchMessages() {
  const insert = 'INSERT INTO t (k, c, v) VALUES (?, ?, ?)';
  const batch = (queries, options = {}) =>
    server.client.batch(queries, { prepare: true, ...options });
  const row = (k: number | null, c: number) => ({ query: insert, params: [k, c, 1] });
  const count = { query: 'UPDATE n SET v = v + 1 WHERE k = ?', params: [9] };
  const invalid = { code: cassandra.types.responseErrorCodes.invalid };
  await batch([row(5, 1), row(6, 1)], { timestamp: 42 });
  await batch([count, count], { counter: true, logged: false });
  await expect(batch([row(5, 2), row(null, 1)])).rejects.toMatchObject(invalid);
  await expect(batch([row(5, 2), count])).rejects.toMatchObject(invalid);
  await expect(batch([row(5, 2), 'SELECT * FROM t'])).rejects.toMatchObject(invalid);
  const claim = (c: number) => ({ query: `${insert} IF NOT EXISTS`, params: [5, c, 2] });
  expect(applied(await batch([claim(1), row(5, 3)]))).toBe(false);
  expect(await rowsOf('SELECT k, c, writetime(v) FROM t WHERE k IN (5, 6)')).toEqual([
    '| 5 | 1 | 42',
    '| 6 | 1 | 42',
  ]);
  expect(await rowsOf('SELECT v FROM n WHERE k = 9')).toEqual(['| 2']);
}

async function strangePagingState() {
  const pageState = Buffer.from('not a paging state');
  await expect(run('SELECT * FROM t', [], { pageState })).rejects.toMatchObject({
    code: cassandra.types.responseErrorCodes.protocolError,
  });
}

export function testSessions(open: () => Promise<Server>): void {
  beforeAll(async () => {
    server = await open();
    await run('CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c))');
    await run('CREATE TABLE n (k int PRIMARY KEY, v counter)');
  });
  afterAll(() => server.close());

  test('each change of schema is sent as an event', schemaEvents);
  test.for(['ASC', 'DESC'])('pages in %s order survive writes and compactions', pagingUnderWrites);
  test('concurrent increments are all counted', concurrentCounters);
  test('of concurrent conditional writes, one applies', concurrentConditions);
  test('a BATCH message applies whole or not at all', batchMessages);
  test('a paging state that the server did not make is refused', strangePagingState);
}
