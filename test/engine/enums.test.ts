import { expect, test } from 'vitest';
import { INVALID, openDatabase, refusal } from './database.ts';

const INSERT = 'INSERT INTO k.t (p, c, s) VALUES (?, ?, ?)';

async function open() {
  const db = await openDatabase();
  await db.run("CREATE TYPE k.state AS ENUM ('running', 'idle')");
  await db.run('CREATE TABLE k.t (p int, c int, s state, seen set<state>, PRIMARY KEY (p, c))');
  return db;
}

test('an enum is text on the wire, and an unknown label is refused with the good ones', async () => {
  const db = await open();
  await db.run(INSERT, [1, 1, 'idle']);
  const result = await db.run('SELECT s FROM k.t');
  expect([result.columns[0].type.code, result.rows[0].s]).toEqual([0x0d, 'idle']);
  const unknown = refusal(
    INVALID,
    "'off' is not a label of state; its labels are 'running', 'idle'",
  );
  await expect(db.run(INSERT, [1, 2, 'off'])).rejects.toMatchObject(unknown);
  for (const change of ["s = 'off'", "seen = seen + {'off'}"]) {
    const update = db.run(`UPDATE k.t SET ${change} WHERE p = 1 AND c = 2`);
    await expect(update).rejects.toMatchObject(unknown);
  }
});

test('ADD VALUE reaches prepared statements, and stored rows keep their labels', async () => {
  const db = await open();
  await db.run(INSERT, [1, 1, 'idle']);
  await db.run('FLUSH');
  await db.run("ALTER TYPE k.state ADD VALUE 'fault'");
  await db.run("ALTER TYPE k.state ADD VALUE IF NOT EXISTS 'fault'");
  await db.run(INSERT, [1, 2, 'fault']);
  await db.crash();
  expect(await db.rows('SELECT s FROM k.t')).toEqual([['idle'], ['fault']]);
  expect(await db.rows("SELECT c FROM k.t WHERE s = 'fault' ALLOW FILTERING")).toEqual([[2]]);
  const again = db.run("ALTER TYPE k.state ADD VALUE 'idle'");
  await expect(again).rejects.toMatchObject(refusal(INVALID, 'already has the label'));
  const drop = db.run('DROP TYPE k.state');
  await expect(drop).rejects.toMatchObject(refusal(INVALID, 'still used by t'));
});

test('as a key an enum sorts and hashes as its text', async () => {
  const db = await open();
  const found = [];
  for (const type of ['state', 'text']) {
    await db.run(`CREATE TABLE k.by_${type} (p ${type}, c ${type}, PRIMARY KEY (p, c))`);
    for (const key of ['running running', 'running idle', 'idle running']) {
      await db.run(`INSERT INTO k.by_${type} (p, c) VALUES (?, ?)`, key.split(' '));
    }
    found.push(await db.rows(`SELECT token(p), p, c FROM k.by_${type}`, [], 1));
  }
  expect(found[0]).toHaveLength(3);
  expect(found[0]).toEqual(found[1]);
});

test('on disk an enum is a code, however long its label', async () => {
  const db = await open();
  const label = Array.from({ length: 500 }, (_, at) => (at * at).toString(36)).join('');
  await db.run(`ALTER TYPE k.state ADD VALUE '${label}'`);
  await db.run(INSERT, [1, 1, label]);
  await db.run('FLUSH');
  expect((await db.storage()).sstable_bytes).toBeLessThan(label.length / 10);
  expect(await db.rows('SELECT s FROM k.t')).toEqual([[label]]);
});
