import { expect, test } from 'vitest';
import { INVALID, openDatabase, refusal } from './database.ts';

test('a small request that IN would blow up is refused, and stores nothing', async () => {
  const db = await openDatabase();
  await db.run('CREATE TABLE k.t (p int, c int, v blob, PRIMARY KEY (p, c))');
  const keys = Array.from({ length: 5000 }, (_, key) => key);
  const tooLarge = refusal(INVALID, 'would write more than');
  const update = db.run('UPDATE k.t SET v = ? WHERE p IN ? AND c = 1', [
    Buffer.alloc(2 ** 20),
    keys,
  ]);
  await expect(update).rejects.toMatchObject(tooLarge);
  const deletion = db.run('DELETE FROM k.t WHERE p IN ? AND c IN ?', [keys, keys]);
  await expect(deletion).rejects.toMatchObject(tooLarge);
  expect((await db.storage()).writes).toBe(0);
});
