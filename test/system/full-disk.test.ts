/** The whole product on a small file system of its own, which needs the right to mount one. */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, rmSync, statfsSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ask, post } from '../infra/requests.ts';
import { DAY_MS } from '../store/targets.ts';
import { connectDevice, readAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { startLoad } from '../support/load.ts';
import { storageCounters } from '../support/storage.ts';
import type { Tidewell } from '../support/tidewell.ts';

const MIB = 1024 ** 2;
const FULL = {
  status: 503,
  code: 'disk_full',
  detail: expect.stringContaining('the disk is full'),
};

function mountDisk(mib: number): string {
  const folder = tempFolder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${mib}m`, 'tidewell-test', folder]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  return folder;
}

/** Takes all but so much of the disk, as another program would. Gives the way to free it. */
function takeSpace(disk: string, leftBytes: number): () => void {
  const path = join(disk, 'other');
  const file = openSync(path, 'w');
  const block = Buffer.alloc(MIB);
  try {
    while (statfsSync(disk).bavail * statfsSync(disk).bsize > leftBytes) writeSync(file, block);
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  } finally {
    closeSync(file);
  }
  return () => rmSync(path);
}

const statusOf = async (tidewell: Tidewell) => (await ask(tidewell, '/readyz')).status;
const noise = () => randomBytes(384 * 1024).toString('base64');

test.each([2, 0])(
  'with %i MiB left by another program, acks wait and then go on',
  async (left) => {
    const disk = mountDisk(64);
    let tidewell = await startForTest({
      TIDEWELL_DATA_DIR: join(disk, 'data'),
      TIDEWELL_MEMORY: '4MB',
    });
    await post(
      tidewell,
      'oven',
      [1, 2, 3].map((temp) => ({ ts: Date.now() - 9000 + temp, temp })),
    );
    const load = await startLoad(tidewell);
    onTestFinished(load.stop);
    await load.progress(500);

    let free = takeSpace(disk, left * MIB);
    await expect.poll(() => ask(tidewell, '/readyz')).toMatchObject(FULL);
    await tidewell.program.waitFor(/ingest stands still.*the disk is full/);
    const acknowledged = load.acknowledged;
    expect(await post(tidewell, 'oven', { temp: 4 })).toMatchObject(FULL);
    expect((await ask(tidewell, '/healthz')).status).toBe(200);
    await load.expectStoredIn(tidewell);
    expect([load.acknowledged, load.disconnections]).toEqual([acknowledged, 0]);

    free();
    await load.progress(500);
    expect([await statusOf(tidewell), load.disconnections]).toEqual([200, 0]);

    free = takeSpace(disk, left * MIB);
    await expect.poll(() => statusOf(tidewell)).toBe(503);
    await tidewell.kill();
    load.stop();
    tidewell = await startForTest(tidewell.env);
    expect(await ask(tidewell, '/readyz')).toMatchObject(FULL);
    await load.expectStoredIn(tidewell);
    const oven = { device: 'oven', sensor: 'temp' };
    const [, second] = await readAll(tidewell, oven);
    const range = new URLSearchParams({ ...oven, from: '0', to: second.ts });
    expect(await ask(tidewell, `/api/v1/readings?${range}`, { method: 'DELETE' })).toEqual({
      status: 204,
    });

    const device = await connectDevice(tidewell);
    onTestFinished(() => void device.end(true));
    const waiting = device.publishAsync('oven/temp', '5', { qos: 1 });
    free();
    await waiting;
    expect((await readAll(tidewell, oven)).map(({ value }) => value)).toEqual([2, 3, 5]);
    expect((await tidewell.stop()).code).toBe(0);
  },
  120_000,
);

test.each([{ TIDEWELL_RETENTION: '10d' }, { TIDEWELL_MAX_DISK: '24MB' }])(
  'a disk that readings have filled is freed by %j',
  async (remedy) => {
    const disk = mountDisk(64);
    const env = { TIDEWELL_DATA_DIR: disk, TIDEWELL_MEMORY: '8MB', TIDEWELL_RETENTION: '400d' };
    let tidewell = await startForTest(env);
    const sensor = { device: 'camera', sensor: 'frame' };
    const newest = { ts: Date.now() - 1000, frame: 'newest' };
    await post(tidewell, 'camera', newest);
    let reply = { status: 200 };
    for (let sent = 0; reply.status === 200; sent++) {
      reply = await post(tidewell, 'camera', {
        ts: Date.now() - (390 - sent) * DAY_MS,
        frame: noise(),
      });
    }
    expect(reply).toMatchObject(FULL);
    expect(statfsSync(disk).bavail).toBeGreaterThan(0);
    expect(tidewell.program.stderr).not.toContain('the engine stopped');
    const before = await storageCounters(tidewell);
    await tidewell.kill();

    tidewell = await startForTest({ ...env, ...remedy }, { args: ['start', '--apply-retention'] });
    await expect.poll(() => statusOf(tidewell)).toBe(200);
    await expect
      .poll(async () => (await storageCounters(tidewell)).sstable_bytes)
      .toBeLessThan(Math.min(24 * MIB, before.sstable_bytes));
    expect((await readAll(tidewell, sensor)).at(-1)?.value).toBe('newest');
    expect(await post(tidewell, 'camera', { frame: noise() })).toMatchObject({ stored: 1 });
  },
  120_000,
);
