import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { startLoad } from '../support/load.ts';
import { launchTidewell, type Env } from '../support/tidewell.ts';
import { flipByte, sstablesIn } from './damage.ts';

const run = (args: string[], env: Env) => launchTidewell(args, env).exited;
const failure = (pattern: RegExp) => ({ code: 1, stderr: expect.stringMatching(pattern) });

function contentsOf(folder: string) {
  return readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'base64')]);
}

test('a backup under load holds what was acknowledged, and restore checks it', async () => {
  const source = await startForTest({ TIDEWELL_MEMORY: '2MB' });
  const folder = join(tempFolder(), 'back up');
  async function backUp(): Promise<{ files: number; copied: number }> {
    const { stdout, stderr } = await run(['backup', folder], source.env);
    const counts = /^backed up to .*back up: (\d+) files.*; copied (\d+) files?, /.exec(stdout);
    expect(counts, stderr).not.toBeNull();
    return { files: Number(counts![1]), copied: Number(counts![2]) };
  }

  const earlier = await startLoad(source, 'earlier');
  const during = await startLoad(source, 'during');
  onTestFinished(during.stop);
  await earlier.progress(3000);
  earlier.stop();
  await backUp();
  const acknowledged = during.acknowledged;
  await backUp();
  during.stop();

  const target = { TIDEWELL_DATA_DIR: join(tempFolder(), 'new') };
  expect(await run(['restore', folder], target)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('restored'),
  });
  const restored = await startForTest(target);
  await earlier.expectStoredIn(restored);
  let messages = 0;
  for (const device of [0, 1, 2, 3].map((number) => `during/${number}`)) {
    const level = await readAll(restored, { device, sensor: 'level' });
    // One moment of the store: no gap, and no message in part.
    expect(level.map(({ value }) => value)).toEqual(level.map((_, count) => count / 100));
    expect(await readAll(restored, { device, sensor: 'state' })).toHaveLength(level.length);
    messages += level.length;
  }
  expect(messages).toBeGreaterThanOrEqual(acknowledged);
  expect(await run(['restore', folder], target)).toMatchObject(failure(/^tidewell: .+\n$/));
  await restored.stop();

  const before = contentsOf(join(restored.dataDir, 'engine'));
  expect(await run(['restore', folder], target)).toMatchObject(
    failure(/^tidewell: cannot restore: .+\n$/),
  );
  expect(contentsOf(join(restored.dataDir, 'engine'))).toEqual(before);

  await source.stop();
  await backUp();
  const again = await backUp();
  expect(again.files).toBeGreaterThan(3);
  expect(again.copied).toBeLessThan(3);

  const [damaged] = sstablesIn(folder);
  flipByte(damaged, 0.5);
  const empty = { TIDEWELL_DATA_DIR: tempFolder() };
  expect(await run(['restore', folder], empty)).toMatchObject(
    failure(new RegExp(basename(damaged))),
  );
  expect(sstablesIn(empty.TIDEWELL_DATA_DIR)).toEqual([]);
}, 120_000);

test.concurrent.for([
  [['backup'], {}, /DIR is missing/],
  [['backup', 'a', 'b'], {}, /unknown argument "b"/],
  [['backup', 'a'], {}, /there is no data in .*TIDEWELL_DATA_DIR/],
  [['restore', 'nowhere'], {}, /cannot restore: .*nowhere/],
  [['verify'], { TIDEWELL_CQL_HOSTS: '127.0.0.1:1' }, /on a cluster, use nodetool verify/],
] as const)('%j with %j says why it cannot', async ([args, env, pattern], { expect }) => {
  expect(await run([...args], env)).toMatchObject(failure(pattern));
});
