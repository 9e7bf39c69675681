import { expect, test } from 'vitest';
import { openDatabase } from './database.ts';

const KEYS = Array.from({ length: 40 }, (_, key) => key);

async function fill(db, table, options = '') {
  await db.run(`CREATE TABLE k.${table} (p int PRIMARY KEY, v text) ${options}`);
  const query = `INSERT INTO k.${table} (p, v) VALUES (?, ?)`;
  await db.batch(KEYS.map((p) => ({ query, params: [p, table] })));
}

test('a colocated keyspace’s tables share one file, and a table can opt out', async () => {
  const db = await openDatabase('AND colocated = true');
  for (let table = 0; table < 50; table++) await fill(db, `t${table}`);
  await db.run('FLUSH');
  expect(db.files()).toHaveLength(1);

  await fill(db, 'apart', 'WITH colocated = false');
  await db.crash();
  expect(db.files()).toHaveLength(1 + 8);
  expect(await db.rows('SELECT v FROM k.t7')).toEqual(KEYS.map(() => ['t7']));
  expect(await db.rows('SELECT p FROM k.t7', [], 3)).toEqual(
    await db.rows('SELECT p FROM k.apart'),
  );
});

test('dropping or emptying a colocated table spares the others, and frees its space', async () => {
  const db = await openDatabase();
  for (const table of ['a', 'b', 'c']) await fill(db, table, 'WITH colocated = true');
  await db.run('COMPACT');
  const before = (await db.storage()).sstable_bytes;
  await db.run('DROP TABLE k.a');
  await db.run('TRUNCATE k.c');
  await db.run('CREATE TABLE k.a (p int PRIMARY KEY, v text) WITH colocated = true');
  const sizes = () =>
    Promise.all(['a', 'b', 'c'].map(async (it) => (await db.rows(`SELECT p FROM k.${it}`)).length));
  expect(await sizes()).toEqual([0, 40, 0]);
  await db.run('COMPACT');
  expect(await sizes()).toEqual([0, 40, 0]);
  expect((await db.storage()).sstable_bytes).toBeLessThan(before / 2);
});
