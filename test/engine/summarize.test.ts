import { expect, test } from 'vitest';
import { readFigures } from '../../services/store/packed/figures.ts';
import { FrameReader } from '../../services/store/packed/frame-reader.ts';
import { INVALID, openDatabase, refusal, TIME_WINDOWS } from './database.ts';

const HOUR_MS = 3_600_000;
const ROWS = 20_000;

async function open(order = 'ASC') {
  const db = await openDatabase();
  await db.run(`CREATE TABLE k.t (p int, ts timestamp, v double, n int, PRIMARY KEY (p, ts))
    WITH ${TIME_WINDOWS} AND CLUSTERING ORDER BY (ts ${order})`);
  const sums = async (widthMs, where = '', pageSize = 5000) => {
    const query = `SELECT PACKED ts FROM k.t WHERE p = 1 ${where} SUMMARIZE v EVERY ? ORIGIN 0`;
    const byStart = new Map();
    for (const [ends, figures] of await db.rows(query, [BigInt(widthMs)], pageSize)) {
      const times = new FrameReader(ends).wholeNumbers();
      for (const [at, { sum }] of readFigures(new FrameReader(figures)).entries()) {
        const start = Math.floor(times[2 * at] / widthMs);
        byStart.set(start, (byStart.get(start) ?? 0) + sum);
      }
    }
    return [...byStart.values()];
  };
  return { db, sums };
}

test('whole blocks are answered from their summaries, and others are decoded', async () => {
  const { db, sums } = await open('DESC');
  const query = 'INSERT INTO k.t (p, ts, v, n) VALUES (1, ?, 1, 7)';
  for (let first = 0; first < ROWS; first += 1000) {
    await db.batch(
      Array.from({ length: 1000 }, (_, at) => ({
        query,
        params: [1000 * (first + at) + ((at * at) % 499)],
      })),
    );
  }
  await db.run('COMPACT');
  const misses = async () => (await db.storage()).cache_misses;
  const before = await misses();
  expect(await sums(HOUR_MS)).toEqual([3600, 3600, 3600, 3600, 3600, 2000]);
  expect(await sums(2 * HOUR_MS, 'AND n = 7', 1)).toEqual([7200, 7200, 5600]);
  expect(await sums(HOUR_MS, 'AND n = 8')).toEqual([]);
  expect(await misses()).toBe(before);
  expect(await sums(7_000_000)).toEqual([7000, 7000, 6000]);
  expect(await misses()).toBe(before + 2);
});

test('SUMMARIZE names what it cannot do', async () => {
  const { db } = await open();
  for (const [query, words] of [
    ['SELECT ts FROM k.t WHERE p = 1 SUMMARIZE v EVERY 1 ORIGIN 0', 'needs SELECT PACKED'],
    ['SELECT PACKED ts FROM k.t WHERE p = 1 SUMMARIZE n EVERY 1 ORIGIN 0', 'type double'],
    [
      'SELECT PACKED ts FROM k.t WHERE p IN (1, 2) SUMMARIZE v EVERY 1 ORIGIN 0',
      'whole partition key',
    ],
    ['SELECT PACKED ts FROM k.t WHERE p = 1 SUMMARIZE v EVERY 1 ORIGIN 0 LIMIT 1', 'a limit'],
    ['SELECT PACKED ts FROM k.t WHERE p = 1 SUMMARIZE v EVERY 0 ORIGIN 0', 'greater than zero'],
  ]) {
    await expect(db.run(query)).rejects.toMatchObject(refusal(INVALID, words));
  }
});
