/** Real data goes in row by row over MQTT, and must come back unchanged from every place it can lie. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { publishAll } from '../support/clients.ts';
import { executeCql, storageCounters } from '../support/storage.ts';
import { launchTidewell, startTidewell, type Tidewell } from '../support/tidewell.ts';
import { expectReadsBack, readDataFiles, type DataFile } from './clean-data.ts';

const LAYERS = 3;
const files = readDataFiles();
const layered = (file: DataFile) => `${file.name}-layered`;

/**
 * Deals the rows out so that all layers cover the same times, and compaction has to interleave
 * them. A row that repeats a time goes into the last layer, and so has to beat an older file.
 */
function layerOf({ messages }: DataFile, layer: number): string[] {
  const seen = new Set<number>();
  return messages.flatMap(({ ms, payload }, row) => {
    const home = seen.has(ms) ? LAYERS - 1 : row % LAYERS;
    seen.add(ms);
    return home === layer ? [payload] : [];
  });
}

// Each stage starts from the state that the one before it left.
describe('real sensor files read back value for value', { timeout: 300_000 }, () => {
  let tidewell: Tidewell;
  const flush = () => executeCql(`127.0.0.1:${tidewell.cqlPort}`, 'FLUSH');

  async function expectBothCopies(): Promise<void> {
    for (const file of files) {
      await expectReadsBack(tidewell, file.name, file, 'desc');
      await expectReadsBack(tidewell, layered(file), file);
    }
  }

  beforeAll(async () => {
    tidewell = await startTidewell({ TIDEWELL_MEMORY: '1GB' });
  });
  afterAll(() => tidewell?.stop());

  test('from the memtable', async () => {
    for (const file of files) {
      await publishAll(
        tidewell,
        file.name,
        file.messages.map(({ payload }) => payload),
      );
      await expectReadsBack(tidewell, file.name, file);
    }
    expect(await storageCounters(tidewell)).toMatchObject({ flushes: 0, sstables: 0 });
    const letters = await fetch(`${tidewell.httpUrl}/api/v1/dead-letters`);
    expect((await letters.json()).data).toEqual([]);
  });

  test('after a kill, with nothing but the log on disk', async () => {
    await tidewell.kill();
    tidewell = await startTidewell(tidewell.env);
    for (const file of files) await expectReadsBack(tidewell, file.name, file);
  });

  test('after flushes, from SSTables that overlap', async () => {
    await flush();
    const { flushes } = await storageCounters(tidewell);
    for (let layer = 0; layer < LAYERS; layer++) {
      for (const file of files) await publishAll(tidewell, layered(file), layerOf(file, layer));
      await flush();
    }
    const counters = await storageCounters(tidewell);
    expect(counters.flushes - flushes).toBeGreaterThanOrEqual(LAYERS);
    expect(counters.memtable_bytes).toBe(0);
    await expectBothCopies();
  });

  test('after compaction', async () => {
    const before = await storageCounters(tidewell);
    expect(await launchTidewell(['compact'], tidewell.env).exited).toMatchObject({ code: 0 });
    const after = await storageCounters(tidewell);
    expect(after.compactions).toBeGreaterThan(before.compactions);
    expect(after.sstables).toBeLessThan(before.sstables);
    await expectBothCopies();
  });

  test('after a restart, with little memory', async () => {
    expect((await tidewell.stop()).code).toBe(0);
    tidewell = await startTidewell({ ...tidewell.env, TIDEWELL_MEMORY: '16MB' });
    await expectBothCopies();
  });
});
