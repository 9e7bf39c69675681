/** Writes that read first: conditions, counters, list positions and collections with a feed. */
import { expect, test } from 'vitest';
import { openDatabase } from './database.ts';

const FEED = 'SELECT cdc_operation, tags, cdc_timestamp FROM k.t_cdc WHERE cdc_stream = 0';

async function open() {
  const db = await openDatabase();
  await db.run(`CREATE TABLE k.t (p int, c int, v int, tags set<int>, l list<int>,
    PRIMARY KEY (p, c)) WITH cdc = true`);
  await db.run('CREATE TABLE k.n (p int PRIMARY KEY, n counter)');
  return db;
}

test('without conditions they keep the timestamp of a client whose clock is behind', async () => {
  const db = await open();
  const at = (timestamp, query) => db.run(query, [], { timestamp });
  await at(1000, 'INSERT INTO k.t (p, c, tags, l) VALUES (1, 1, {1}, [1])');
  await at(2000, 'UPDATE k.t SET v = 1, l[0] = 9 WHERE p = 1 AND c = 1');
  expect(await db.rows('SELECT l, WRITETIME(v) FROM k.t')).toEqual([[[9], 2000n]]);
  await at(3000, 'DELETE FROM k.t WHERE p = 1 AND c = 1');
  expect(await db.rows('SELECT p FROM k.t')).toEqual([]);

  await at(4000, 'UPDATE k.n SET n = n + 5 WHERE p = 1');
  await at(5000, 'DELETE FROM k.n WHERE p = 1');
  expect(await db.rows('SELECT n FROM k.n')).toEqual([]);
});

test('their key may come from a function that never gives the same value twice', async () => {
  const db = await openDatabase();
  await db.run('CREATE TABLE k.u (id uuid, at timeuuid, PRIMARY KEY (id, at))');
  const insert = 'INSERT INTO k.u (id, at) VALUES (uuid(), now()) IF NOT EXISTS';
  expect([await db.rows(insert), await db.rows(insert)]).toEqual([[[true]], [[true]]]);
  expect(await db.rows('SELECT count(*) FROM k.u')).toEqual([[2n]]);
});

test('a collection in the feed is what the table holds, also right after a delete', async () => {
  const db = await open();
  for (let p = 0; p < 20; p++) {
    await db.run('INSERT INTO k.t (p, c, tags) VALUES (?, 1, {1})', [p]);
    await Promise.all([
      db.run(`DELETE FROM k.t WHERE p = ${p}`),
      db.run(`UPDATE k.t SET tags = tags + {2} WHERE p = ${p} AND c = 1`),
    ]);
    expect(await db.rows('SELECT tags FROM k.t WHERE p = ?', [p])).toEqual([[[2]]]);
    expect((await db.rows(FEED)).at(-1).slice(0, 2)).toEqual(['update', [2]]);
  }
});

test('the feed shows a conditional batch that clears a partition and fills it anew', async () => {
  const db = await open();
  await db.run('INSERT INTO k.t (p, c, v, tags) VALUES (1, 1, 1, {1})');
  await db.run(`BEGIN BATCH DELETE FROM k.t WHERE p = 1;
    UPDATE k.t SET tags = tags + {2} WHERE p = 1 AND c = 1 IF v = 1; APPLY BATCH`);
  expect(await db.rows('SELECT v, tags FROM k.t')).toEqual([[null, [2]]]);
  const [, deletion, update] = await db.rows(FEED);
  expect([deletion, update[1]]).toEqual([['delete', null, update[2] - 1n], [2]]);
});
