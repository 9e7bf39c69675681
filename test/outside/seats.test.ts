import { describe, expect, test } from 'vitest';
import { retryDelayMs } from '../../ingest/outside/link.ts';
import { BEAT_MS, LEASE_MS, Seats } from '../../ingest/outside/seats.ts';
import { API_TARGETS } from '../api/api.ts';
import { useDatabase } from '../store/targets.ts';

describe.each(API_TARGETS)('seats on $name', (target) => {
  const database = useDatabase(target);

  test('are distinct, and none is added or left empty when a worker dies or leaves', async () => {
    const table = (await database.open()).outsideSessions;
    const [a, b, c, d, e] = Array.from({ length: 5 }, () => new Seats(table, 'mqtt://x:1'));
    let nowMs = 0;
    const run = async (ms, ...alive) => {
      for (const endMs = nowMs + ms; nowMs < endMs; nowMs += BEAT_MS) {
        await Promise.all(alive.map((seats) => seats.beat(nowMs)));
      }
      return alive.map((seats) => seats.usable(nowMs).sort());
    };
    const LAPSE_MS = LEASE_MS + 2 * BEAT_MS;
    expect((await run(6 * BEAT_MS, a, b)).sort()).toEqual([[0], [1]]);
    const [first, second] = a.home === 0 ? [a, b] : [b, a];

    // The first is killed. Its successor waits for its seat, rather than add one.
    expect(await run(2 * BEAT_MS, second, c)).toEqual([[1], []]);
    expect(await run(2 * LAPSE_MS, second, c)).toEqual([[1], [0]]);
    // Both are only paused, or the store is: time that a worker has not seen does not count.
    nowMs += 10 * LEASE_MS;
    expect(await run(BEAT_MS, second)).toEqual([[1]]);
    // That one is killed too, and nobody comes, until later.
    expect(await run(LAPSE_MS, second)).toEqual([[0, 1]]);
    expect(await run(BEAT_MS, d)).toEqual([[]]);
    expect(await run(BEAT_MS, second, d)).toEqual([[1], [0]]);
    // One that was taken for dead comes back.
    expect(await run(5 * BEAT_MS, first, second, d)).toEqual([[2], [1], [0]]);
    await d.leave();
    expect(await run(BEAT_MS, e)).toEqual([[0]]);
  });

  test('processes agree on the name of the store, and on the filters that were used', async () => {
    const [one, two] = [
      (await database.open()).outsideSessions,
      (await database.open()).outsideSessions,
    ];
    const [name, again] = await Promise.all([one.site(), two.site()]);
    expect([name, again]).toEqual([expect.stringMatching(/^[\da-f]{8}$/), name]);
    await one.recordFilters('b', ['a/#']);
    expect(await two.recordFilters('b', ['c'])).toEqual(['a/#', 'c']);
  });
});

test('the delay between connections doubles up to ten seconds', () => {
  expect([0, 1, 2, 6, 5000].map((failures) => retryDelayMs(failures, 1))).toEqual([
    250, 500, 1000, 10_000, 10_000,
  ]);
  expect(retryDelayMs(6, 0)).toBe(5000);
});
