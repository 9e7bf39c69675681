import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import type { Store } from '../../services/store/store.ts';
import { all, DAY_MS, ENGINE_PACKED, T0, TARGETS, useDatabase } from './targets.ts';

const KIB = 1024;

async function addLetters(
  store: Store,
  first: number,
  count: number,
  bytes: number,
  stepMs: number,
) {
  const writer = await store.openWriter();
  const batch = writer.newBatch();
  for (let number = first; number < first + count; number++) {
    const arrival = { ms: T0 + number * stepMs, nanos: 0 };
    batch.addDeadLetter({
      arrival,
      topic: `${number}`,
      payload: randomBytes(bytes),
      reason: 'binary',
    });
  }
  await writer.commit(batch);
}

const numbersIn = async (store: Store) =>
  (await all(store.deadLetters({ order: 'asc' }))).map(({ topic }) => Number(topic));

describe.each(TARGETS)('the cap on dead letters on $name', (target) => {
  const database = useDatabase(target);

  test('drops the oldest, counts them, and leaves all alone while they fit', async () => {
    const drops: number[] = [];
    const enforce = (store: Store, kib: number) =>
      store.deadLetterCap.enforce(kib * KIB, ({ letters }) => drops.push(letters));
    const store = await database.open();
    await addLetters(store, 0, 9, 10 * KIB, DAY_MS / 3);
    await enforce(store, 100);
    expect([drops, await numbersIn(store)]).toEqual([[], [0, 1, 2, 3, 4, 5, 6, 7, 8]]);

    await addLetters(store, 9, 2, 10 * KIB, DAY_MS / 3);
    await enforce(store, 100);
    expect([drops, await numbersIn(store)]).toEqual([[4], [4, 5, 6, 7, 8, 9, 10]]);

    // A lower cap applies to what is stored, and even the lowest keeps the newest letter.
    await enforce(await database.open(), 1);
    expect([drops, await numbersIn(store)]).toEqual([[4, 6], [10]]);
  });
});

describe('the cap on dead letters', () => {
  const database = useDatabase(ENGINE_PACKED);

  test('gives the disk back', async () => {
    const store = await database.open();
    const query = "SELECT value FROM system.storage WHERE name = 'sstable_bytes'";
    const storedBytes = async () => (await database.cql(query)).rows[0].value.toNumber();
    await addLetters(store, 0, 160, 64 * KIB, 1);
    await store.flush();
    expect(await storedBytes()).toBeGreaterThan(10 * KIB * KIB);
    for (let step = 0; step < 2; step++) await store.deadLetterCap.enforce(KIB * KIB, () => {});
    expect(await storedBytes()).toBeLessThan(KIB * KIB);
    expect((await numbersIn(store)).at(-1)).toBe(159);
  });
});
