import { describe, expect, onTestFinished, test } from 'vitest';
import { settleRetention } from '../../infra/retention.ts';
import { createLogger } from '../../services/log.ts';
import { publishAll, readAll } from '../support/clients.ts';
import { startForTest } from '../support/instance.ts';
import { storageCounters } from '../support/storage.ts';
import { launchTidewell } from '../support/tidewell.ts';
import {
  CLUSTERS,
  DAY_MS,
  ENGINE_PACKED,
  read,
  reading,
  useDatabase,
  write,
} from '../store/targets.ts';

describe.each([ENGINE_PACKED, ...CLUSTERS])('a change of retention on $name', (target) => {
  const database = useDatabase(target);
  /** Starts as a server would, and gives the days that it then keeps. */
  async function start(
    days,
    { isRole = false, isConfirmed = false, rollupRetentionMs = undefined } = {},
  ) {
    const store = await database.open();
    const request = { retentionMs: days && days * DAY_MS, rollupRetentionMs, isRole, isConfirmed };
    await settleRetention(store, request, createLogger('silent'));
    return store.retention.ms && store.retention.ms / DAY_MS;
  }

  test('is made unasked only where it deletes nothing, and never by a role alone', async () => {
    expect(await start(400, { isRole: true })).toBe(400);
    const store = await database.open();
    const [old, recent] = [40, 1].map((days) => reading(Date.now() - days * DAY_MS, days));
    await write(store, 'a', 'young', [recent]);
    await write(store, 'z', 'aged', [old, recent]);

    expect(await start(undefined, { isRole: true })).toBe(400);
    expect(await start(400, { isRole: true })).toBe(400);
    for (const days of [500, 100, 30]) {
      await expect(start(days, { isRole: true })).rejects.toThrow(/for 400d: unset it to follow/);
    }
    expect([await start(500), await start(undefined), await start(41)]).toEqual([
      500,
      undefined,
      41,
    ]);
    await expect(start(30)).rejects.toThrow(
      `"aged" of "z" at ${new Date(old.ms).toISOString()}: start once with --apply-retention to delete them, or set it to 41d`,
    );
    expect(await read(await database.open(), 'z', 'aged')).toEqual([old, recent]);

    expect(await start(30, { isRole: true, isConfirmed: true })).toBe(30);
    // What has already expired is no reason to ask again, and a running process follows.
    expect(await start(2)).toBe(2);
    await expect.poll(() => store.retention.ms).toBe(2 * DAY_MS);
    expect(await read(store, 'z', 'aged')).toEqual([recent]);
    const { retainedFromMs } = await store.openWriter();
    expect(Math.abs(retainedFromMs - (Date.now() - 2 * DAY_MS))).toBeLessThan(10_000);

    await expect(start(2, { rollupRetentionMs: 39 * DAY_MS })).rejects.toThrow(
      /ROLLUP_RETENTION is 39d.*would delete rollups.*"aged"/,
    );
    expect(await start(2, { rollupRetentionMs: 41 * DAY_MS })).toBe(2);
  });
});

test('a start that would delete readings asks, and once told frees the disk with no write', async () => {
  const oven = { device: 'oven', sensor: 'temp' };
  const first = await startForTest();
  const at = (days) => JSON.stringify({ ts: Date.now() - days * DAY_MS, temp: days });
  await publishAll(first, 'oven', [at(900), at(400), at(0)]);
  await first.stop();

  const env = { TIDEWELL_DATA_DIR: first.dataDir, TIDEWELL_RETENTION: '30d' };
  const refused = launchTidewell(['start'], env);
  onTestFinished(async () => void (await refused.signal('SIGKILL')));
  expect(await refused.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^tidewell: .*would delete readings.*--apply-retention.*\n$/m),
  });

  const second = await startForTest(env, { args: ['start', '--apply-retention'] });
  expect(await readAll(second, oven)).toMatchObject([{ value: 0 }]);
  await expect
    .poll(async () => (await storageCounters(second)).expired_sstables)
    .toBeGreaterThan(0);
});
