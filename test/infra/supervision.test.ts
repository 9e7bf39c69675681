import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startForTest } from '../support/instance.ts';
import { startLoad } from '../support/load.ts';
import { isRunning } from '../support/program.ts';

test('when only the engine is killed, devices stay connected and lose nothing', async () => {
  const tidewell = await startForTest();
  const load = await startLoad(tidewell);
  onTestFinished(load.stop);
  const engines = new Set<number>();
  for (let round = 0; round < 3; round++) {
    await load.progress(500);
    const enginePid = tidewell.enginePid()!;
    engines.add(enginePid);
    process.kill(enginePid, 'SIGKILL');
  }
  await load.progress(500);

  expect([engines.size, load.disconnections]).toEqual([3, 0]);
  expect(tidewell.program.stderr).toContain('the engine stopped (SIGKILL)');
  load.stop();
  await load.expectStoredIn(tidewell);
});

test('an engine that cannot come back is retried ever more slowly, until it can', async () => {
  const tidewell = await startForTest();
  const status = async (route: string) => (await fetch(tidewell.httpUrl + route)).status;
  const load = await startLoad(tidewell);
  onTestFinished(load.stop);
  await load.progress(100);

  // As if the disk had been unplugged.
  const folder = join(tidewell.dataDir, 'engine');
  const enginePid = tidewell.enginePid()!;
  process.kill(enginePid, 'SIGSTOP');
  renameSync(folder, `${folder}.away`);
  writeFileSync(folder, '');
  process.kill(enginePid, 'SIGKILL');
  await tidewell.program.waitFor(/could not start.* in 200 ms[^]* in 400 ms[^]* in 800 ms/);
  expect([await status('/healthz'), await status('/readyz')]).toEqual([200, 503]);

  rmSync(folder);
  renameSync(`${folder}.away`, folder);
  await load.progress(500);
  expect([load.disconnections, await status('/readyz')]).toEqual([0, 200]);
  load.stop();
  await load.expectStoredIn(tidewell);
});

test('the engine does not outlive a parent that is killed', async () => {
  const tidewell = await startForTest();
  const enginePid = tidewell.enginePid()!;
  expect(isRunning(enginePid)).toBe(true);
  await tidewell.program.signal('SIGKILL');
  await vi.waitUntil(() => !isRunning(enginePid), { timeout: 10_000 });
});
