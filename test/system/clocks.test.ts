/** The whole product under libfaketime, which moves the clocks of Node and the engine together. */
import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../services/store/store.ts';
import { ask, post } from '../infra/requests.ts';
import { DAY_MS, newKeyspace, storeOptions } from '../store/targets.ts';
import { readAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { executeCql } from '../support/storage.ts';
import { launchTidewell, type Env, type Tidewell } from '../support/tidewell.ts';

const YEAR_MS = 365 * DAY_MS;
const LIBRARY = execFileSync(
  'find',
  ['/usr/lib', '-maxdepth', '3', '-name', 'libfaketimeMT.so.1'],
  {
    encoding: 'utf8',
  },
).trim();
if (!LIBRARY) throw new Error('libfaketime is missing: install the package of that name');
const CASSANDRA = process.env.TEST_CASSANDRA;
if (!CASSANDRA) throw new Error('set TEST_CASSANDRA to the host:port of a Cassandra node');

const keyspace = newKeyspace();
beforeAll(async () => (await openStore(storeOptions(CASSANDRA, { keyspace }))).close());
afterAll(() => executeCql(CASSANDRA, `DROP KEYSPACE IF EXISTS ${keyspace}`));

/** A machine with a data folder, and a clock that can be set at any moment. */
function newHost(settings: Env = {}) {
  const file = join(tempFolder(), 'offset');
  const env = {
    TIDEWELL_DATA_DIR: tempFolder(),
    TIDEWELL_RETENTION: '30d',
    LD_PRELOAD: LIBRARY,
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    FAKETIME_FORCE_MONOTONIC_FIX: '0',
    ...settings,
  };
  function setOffset(ms: number): void {
    writeFileSync(`${file}.new`, `${ms < 0 ? '' : '+'}${Math.round(ms / 1000)}\n`);
    renameSync(`${file}.new`, file);
  }
  return {
    env,
    setOffset,
    boot(offsetMs: number, ...flags: string[]) {
      setOffset(offsetMs);
      return startForTest(env, { args: ['start', ...flags] });
    },
  };
}

const in1970 = () => 60_000 - Date.now();
const valuesOf = async (tidewell: Tidewell, device: string) =>
  (await readAll(tidewell, { device, sensor: 'v' })).map(({ value }) => value);

async function expectClockOff(tidewell: Tidewell, offsetMs: number): Promise<void> {
  // Node makes this header from its clock once a second.
  const error = async () => {
    const shown = (await fetch(`${tidewell.httpUrl}/healthz`)).headers.get('date')!;
    return Math.abs(Date.parse(shown) - Date.now() - offsetMs);
  };
  await expect.poll(error).toBeLessThan(60_000);
}

describe.each([
  { name: 'the engine', settings: {} },
  {
    name: 'Cassandra',
    settings: { TIDEWELL_CQL_HOSTS: CASSANDRA, TIDEWELL_CQL_KEYSPACE: keyspace },
  },
])('on $name', ({ settings }) => {
  test('no clock makes a new write lose, restamps a good time or expires data', async () => {
    const host = newHost(settings);
    const keptMs = Date.now() - 20 * DAY_MS;
    const sentMs: number[] = [];
    let tidewell = await host.boot(0);

    async function writeAndCheck(offsetMs: number): Promise<void> {
      await expectClockOff(tidewell, offsetMs);
      // Falling, because Cassandra settles a tie of timestamps for the greater value.
      const v = -sentMs.push(Date.now());
      for (const [device, ts] of [['rewritten', keptMs], ['timed', sentMs.at(-1)], ['untimed']]) {
        expect(await post(tidewell, `${device}`, { ts, v })).toMatchObject({ stored: 1 });
      }
      expect(await valuesOf(tidewell, 'rewritten')).toEqual([v]);
      const timed = await readAll(tidewell, { device: 'timed', sensor: 'v' });
      expect(timed.map(({ ts }) => Date.parse(ts))).toEqual(sentMs);
      expect(await valuesOf(tidewell, 'untimed')).toHaveLength(sentMs.length);
    }
    async function step(offsetMs: number): Promise<void> {
      host.setOffset(offsetMs);
      await writeAndCheck(offsetMs);
    }
    async function reboot(offsetMs: number): Promise<void> {
      await tidewell.kill();
      tidewell = await host.boot(offsetMs);
      await writeAndCheck(offsetMs);
    }

    await step(0);
    await step(-YEAR_MS);
    await reboot(-2 * DAY_MS);
    await reboot(in1970());
    const { status, warnings } = await ask(tidewell, '/readyz');
    expect([status, JSON.stringify(warnings)]).toEqual([
      200,
      expect.stringContaining('--accept-clock'),
    ]);
    await step(0);
    expect(await valuesOf(tidewell, 'untimed')).toEqual([-1, -2, -3, -4, -5]);

    await step(5 * YEAR_MS);
    await reboot(5 * YEAR_MS);
    if (tidewell.cqlPort)
      expect((await launchTidewell(['compact'], tidewell.env).exited).code).toBe(0);
    await step(0);
    await reboot(0);
    // Only what was stamped during the leap lies ahead.
    expect(await valuesOf(tidewell, 'untimed')).toEqual([-1, -2, -3, -4, -5, -8, -9, -6, -7]);
    expect((await ask(tidewell, '/api/v1/latest?device=untimed')).data).toMatchObject([
      { value: -9 },
    ]);
    const { data } = await ask(tidewell, '/api/v1/devices?q=untimed');
    expect(Math.abs(Date.parse(data[0].lastSeen) - Date.now())).toBeLessThan(60_000);
  }, 180_000);
});

test("a first boot in 1970 keeps devices' times, and retention begins once the clock is set", async () => {
  const host = newHost();
  const tidewell = await host.boot(in1970());
  const times = [Date.now() - 40 * DAY_MS, Date.now()];
  await post(
    tidewell,
    'd',
    times.map((ts, v) => ({ ts, v })),
  );
  const stored = await readAll(tidewell, { device: 'd', sensor: 'v' });
  expect(stored.map(({ ts }) => Date.parse(ts))).toEqual(times);
  host.setOffset(0);
  await expect.poll(() => valuesOf(tidewell, 'd')).toEqual([1]);
});

test('a shorter retention needs its flag while the clock cannot tell what is old', async () => {
  const host = newHost();
  const first = await host.boot(0);
  await post(first, 'd', { ts: Date.now() - 20 * DAY_MS, v: 1 });
  await first.stop();
  host.setOffset(in1970());
  const second = launchTidewell(['start'], { ...host.env, TIDEWELL_RETENTION: '3d' });
  onTestFinished(async () => void (await second.signal('SIGKILL')));
  expect(await second.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/the clock is in doubt.*--apply-retention/),
  });
});

test("on a cluster, a host's first boot in 1970 takes its arrival times from the cluster", async () => {
  const host = newHost({ TIDEWELL_CQL_HOSTS: CASSANDRA, TIDEWELL_CQL_KEYSPACE: keyspace });
  await executeCql(CASSANDRA, `DELETE FROM ${keyspace}.clock_marks WHERE shelf = 0`);
  const tidewell = await host.boot(in1970());
  await post(tidewell, 'unset', { v: 1 });
  const [{ ts }] = await readAll(tidewell, { device: 'unset', sensor: 'v' });
  expect(Math.abs(Date.parse(ts) - Date.now())).toBeLessThan(60_000);
});

test('--accept-clock lets retention follow a leap ahead, and arrival times a step back', async () => {
  const host = newHost();
  let tidewell = await host.boot(0);
  await post(tidewell, 'old', { v: 1 });
  await tidewell.stop();

  tidewell = await host.boot(YEAR_MS);
  expect(await valuesOf(tidewell, 'old')).toEqual([1]);
  expect(await ask(tidewell, '/readyz')).toMatchObject({
    status: 200,
    warnings: [{ name: 'clock' }],
  });
  await tidewell.stop();

  tidewell = await host.boot(YEAR_MS, '--accept-clock');
  expect(await valuesOf(tidewell, 'old')).toEqual([]);
  await tidewell.stop();

  tidewell = await host.boot(0, '--accept-clock');
  await post(tidewell, 'new', { v: 2 });
  const [{ ts }] = await readAll(tidewell, { device: 'new', sensor: 'v' });
  expect(Math.abs(Date.parse(ts) - Date.now())).toBeLessThan(60_000);
  expect(await ask(tidewell, '/readyz')).toEqual({ status: 200 });
});
