import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { all, DAY_MS, T0, TARGETS, useDatabase } from './targets.ts';

describe.each(TARGETS)('dead letters on $name', (target) => {
  const database = useDatabase(target);

  test('come back whole, in both orders, and resume after any of them', async () => {
    const store = await database.open();
    const writer = await store.openWriter();
    const sizes = [0, 1024 * 1024, 1024 * 1024, ...Array(37).fill(20)];
    const letters = sizes.map((size, i) => ({
      // Four at a time share an arrival, and the groups lie years apart.
      arrival: { ms: T0 + (i >> 2) * 1_000 * DAY_MS, nanos: 5 },
      topic: `topic/🍫/${String(i).padStart(2, '0')}`,
      payload: randomBytes(size),
      reason: `reason ${i}`,
    }));
    const batch = writer.newBatch();
    for (const letter of letters) {
      const payload = Buffer.from(letter.payload);
      batch.addDeadLetter({ ...letter, payload });
      payload.fill(0);
    }
    expect(batch.bytes).toBeGreaterThan(2 * 1024 * 1024);
    await writer.commit(batch);

    const plain = ({ arrival, topic, payload, reason }) => [
      topic,
      arrival,
      payload.toString('hex'),
      reason,
    ];
    const rising = await all(store.deadLetters({ order: 'asc' }));
    expect(rising.map(({ arrival }) => arrival)).toEqual(letters.map(({ arrival }) => arrival));
    expect(rising.map(plain).sort()).toEqual(letters.map(plain));

    const ids = async (query) => (await all(store.deadLetters(query))).map(({ id }) => id);
    const risingIds = rising.map(({ id }) => id);
    expect(await ids({ order: 'desc' })).toEqual(risingIds.toReversed());
    for (const i of [0, 5, 7, 39]) {
      expect(await ids({ order: 'asc', after: rising[i] })).toEqual(risingIds.slice(i + 1));
      expect(await ids({ order: 'desc', after: rising[i] })).toEqual(
        risingIds.slice(0, i).reverse(),
      );
    }
  });

  test('are found by id, reworded and removed, and a removed one is not reworded back', async () => {
    const store = await database.open();
    const writer = await store.openWriter();
    const batch = writer.newBatch();
    for (const nanos of [0, 255, 999_999]) {
      const arrival = { ms: T0 - DAY_MS, nanos };
      batch.addDeadLetter({ arrival, topic: 't', payload: Buffer.from('{'), reason: 'old' });
    }
    await writer.commit(batch);
    const range = { from: { ms: T0 - DAY_MS, nanos: 0 }, to: { ms: T0, nanos: 0 } };
    const table = store.deadLetterTable;
    const letters = await all(table.present({ range }));
    expect(letters).toHaveLength(3);
    expect(await all(table.present({ ids: letters.map(({ id }) => id) }))).toEqual(letters);

    await table.remove(letters.slice(0, 2));
    const reworded = letters.map((letter) => ({ ...letter, reason: 'new' }));
    await table.changeReasons(reworded);
    expect(await all(table.present({ range }))).toEqual(reworded.slice(2));
  });
});
