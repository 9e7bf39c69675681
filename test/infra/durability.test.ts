import { expect, test } from 'vitest';
import { startForTest } from '../support/instance.ts';
import { startLoad, type Load } from '../support/load.ts';
import { storageCounters } from '../support/storage.ts';

/** Acks a device before each kill. The first kill comes while sensors are still being registered. */
const ROUNDS = [1, 700, 9000, 2500, 12_000];

test('killing both processes under load loses no acknowledged reading', async () => {
  // So little memory that the kills fall among flushes and compactions.
  let tidewell = await startForTest({ TIDEWELL_MEMORY: '2MB' });
  const loads: Load[] = [];
  for (const [round, acks] of ROUNDS.entries()) {
    const load = await startLoad(tidewell, `round-${round}`);
    loads.push(load);
    await load.progress(acks);
    expect((await tidewell.kill()).signal).toBe('SIGKILL');
    tidewell = await startForTest(tidewell.env);
    load.stop();
  }

  for (const load of loads) await load.expectStoredIn(tidewell);
  expect((await storageCounters(tidewell)).sstables).toBeGreaterThan(0);
}, 240_000);
