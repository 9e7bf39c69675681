import { randomBytes } from 'node:crypto';
import { cpSync } from 'node:fs';
import { basename } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { executeCql } from '../support/storage.ts';
import { launchTidewell, startTidewell, type Env } from '../support/tidewell.ts';
import { flipByte, sstablesIn } from './damage.ts';
import { ask, post } from './requests.ts';

const FIRST_MS = Date.UTC(2024, 0, 1);
const COUNT = 40_000;
const PRESS = { device: 'hall/press', sensor: 'serial' };
const OVEN = { device: 'oven', sensor: 'temp' };
const run = (args: string[], env: Env) => launchTidewell(args, env).exited;
let original: string;

beforeAll(async () => {
  const tidewell = await startTidewell();
  original = tidewell.dataDir;
  const messages = Array.from({ length: COUNT }, (_, at) => ({
    ts: FIRST_MS + 1000 * at,
    serial: randomBytes(8).toString('hex'),
  }));
  while (messages.length > 0) await post(tidewell, PRESS.device, messages.splice(0, 10_000));
  await post(tidewell, OVEN.device, { ts: FIRST_MS, temp: 21.5 });
  const busy = await run(['verify'], tidewell.env);
  await tidewell.stop();
  expect(busy).toMatchObject({ code: 1, stderr: expect.stringContaining('stop Tidewell') });
});

function newCopy() {
  const folder = tempFolder();
  cpSync(original, folder, { recursive: true });
  return { TIDEWELL_DATA_DIR: folder };
}

test('damage is never served, and a repair says which sensor and times it cost', async () => {
  const env = newCopy();
  const [path] = sstablesIn(env.TIDEWELL_DATA_DIR);
  flipByte(path, 0.6);
  const place = new RegExp(`${basename(path)} is damaged at offset \\d+`);

  let tidewell = await startForTest(env);
  const url = `/api/v1/readings?${new URLSearchParams(PRESS)}`;
  const detail = expect.stringMatching(place);
  expect(await ask(tidewell, `${url}&limit=${COUNT}`)).toMatchObject({
    status: 500,
    code: 'damaged_data',
    detail,
  });
  const download = await fetch(`${tidewell.httpUrl}${url}&format=csv`);
  expect(download.status).toBe(200);
  await expect(download.text()).rejects.toThrow();
  expect(await ask(tidewell, '/readyz')).toMatchObject({
    status: 200,
    warnings: [{ name: 'damage', detail }],
  });
  expect((await ask(tidewell, `${url}&limit=10`)).data).toHaveLength(10);
  expect(await post(tidewell, OVEN.device, { temp: 22 })).toMatchObject({ stored: 1 });
  await tidewell.stop();

  expect(await run(['verify'], env)).toMatchObject({
    code: 1,
    stdout: detail,
    stderr: expect.stringMatching(/^tidewell: .*damage in 1 place.*--repair.*\n$/),
  });
  const repair = await run(['verify', '--repair'], env);
  expect(repair).toMatchObject({ code: 0, stdout: expect.stringContaining('set aside as') });
  const loss = /lost: readings of device "hall\/press", sensor "serial" from (\S+) to (\S+)/;
  const [, from, to] = loss.exec(repair.stdout)!;
  expect(await run(['verify'], env)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('no damage'),
  });

  tidewell = await startForTest(env);
  const sent = Array.from({ length: COUNT }, (_, at) =>
    new Date(FIRST_MS + 1000 * at).toISOString(),
  );
  const left = (await readAll(tidewell, PRESS)).map(({ ts }) => ts);
  expect(left).toEqual(sent.filter((ts) => ts < from || ts > to));
  expect(left.length).toBeGreaterThan(COUNT / 2);
  expect(await readAll(tidewell, OVEN)).toHaveLength(2);
  expect(await ask(tidewell, '/readyz')).toEqual({ status: 200 });
});

test("damage to the formats' notes does not stop the start", async () => {
  let tidewell = await startForTest();
  const json = JSON.stringify(randomBytes(50_000).toString('hex'));
  await executeCql(
    `127.0.0.1:${tidewell.cqlPort}`,
    `INSERT INTO tidewell.format_notes (shelf, name, json) VALUES (0, 'birth', '${json}')`,
  );
  await tidewell.stop();
  flipByte(sstablesIn(tidewell.dataDir)[0], 0.5);

  tidewell = await startForTest({ TIDEWELL_DATA_DIR: tidewell.dataDir });
  expect(await ask(tidewell, '/readyz')).toMatchObject({ warnings: [{ name: 'damage' }] });
  expect(await post(tidewell, OVEN.device, { temp: 22 })).toMatchObject({ stored: 1 });
});

test('readings whose index and registry rows are gone come back', async () => {
  const env = newCopy();
  let tidewell = await startForTest(env);
  for (const statement of [
    'TRUNCATE tidewell.buckets',
    'TRUNCATE tidewell.devices',
    "DELETE FROM tidewell.sensors WHERE shelf = 0 AND device = 'oven'",
  ]) {
    await executeCql(`127.0.0.1:${tidewell.cqlPort}`, statement);
  }
  expect(await readAll(tidewell, PRESS)).toEqual([]);
  await tidewell.stop();

  const { code, stdout } = await run(['verify', '--repair'], env);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(
      /^rebuilt 2 rows .*\nlisted 1 devices .*\n1 sensors have their readings but no name/,
    ),
  ]);
  tidewell = await startForTest(env);
  expect(await readAll(tidewell, PRESS)).toHaveLength(COUNT);
  expect((await ask(tidewell, '/api/v1/devices')).data).toMatchObject([{ device: PRESS.device }]);
  await post(tidewell, OVEN.device, { temp: 22 });
  expect(await readAll(tidewell, OVEN)).toMatchObject([{ value: 21.5 }, { value: 22 }]);
});
