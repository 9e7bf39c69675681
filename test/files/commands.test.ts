import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ProgressBar } from '../../infra/progress-bar.ts';
import { tempFolder } from '../support/folders.ts';
import { launchTidewell, startTidewell, type Tidewell } from '../support/tidewell.ts';

let tidewell: Tidewell;
let folder: string;
beforeAll(async () => {
  tidewell = await startTidewell();
  folder = tempFolder();
});
afterAll(() => tidewell.kill());

const command = (...args: string[]) => launchTidewell(args, tidewell.env, { cwd: folder }).exited;
const api = (route: string, init?) => fetch(`${tidewell.httpUrl}/api/v1/${route}`, init);

test('import reports what it did, and export writes it out again', async () => {
  writeFileSync(join(folder, 'a b.csv'), 'time,t\n01/02/2024 10:00,21.5\nnever,1\n');
  const refused = await command('import', 'a b.csv', '--device', 'oven');
  expect(refused.code).toBe(1);
  expect(refused.stderr).toMatch(/^tidewell: nothing was stored: .*--time-format dmy.*\n$/m);

  const flags = ['--device', 'oven', '--time-format=dmy', '--tz', '-01:00'];
  const { code, stdout } = await command('import', 'a b.csv', ...flags);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^imported 1 reading of 1 sensor[^]*line 3: "never" is not a time\n$/);

  const [plain] = await Promise.all([command('export'), command('export', 'all.ndjson.gz')]);
  expect(plain.stdout).toContain('\n"oven","t",2024-02-01T11:00:00.000Z,21.5,number,,,,\n');
  const line = gunzipSync(readFileSync(join(folder, 'all.ndjson.gz'))).toString();
  expect(JSON.parse(line)).toMatchObject({ device: 'oven', value: 21.5 });
  const preview = await command('import', 'all.ndjson.gz', '--preview');
  expect(JSON.parse(preview.stdout)).toMatchObject({ devices: ['oven'], detected: { gzip: true } });
});

test.each([
  [['import', 'missing.csv', '--device', 'd'], 'no such file'],
  [['import', 'a b.csv'], '--device NAME'],
  [['import', 'a b.csv', '--devise', 'd'], 'unknown flag "--devise"'],
  [['export', 'out.csv', '--device', 'nobody'], 'no device "nobody"'],
])('%j fails with one line', async (args, cause) => {
  const { code, stderr } = await command(...args);
  expect([code, stderr.split('\n').length]).toEqual([1, 2]);
  expect(stderr).toContain(cause);
  expect(existsSync(join(folder, 'out.csv'))).toBe(false);
});

test('an accepted import outlives a crash, and takes turns with messages', async () => {
  const rows = 150_000;
  const body = `ts,a,b\n${Array.from({ length: rows }, (_, at) => `${1.7e9 + at},${at},1\n`).join('')}`;
  const { id } = await (await api('imports?device=big', { method: 'POST', body })).json();
  const report = async () => (await api(`imports/${id}`)).json();
  await expect.poll(async () => (await report()).storedLine, { interval: 5 }).toBeGreaterThan(0);
  const message = await api('ingest/live/t', { method: 'POST', body: '1' });
  expect([await message.json(), (await report()).state]).toEqual([{ stored: 1 }, 'running']);
  await tidewell.kill();
  expect((await command('export')).stderr).toContain('no Tidewell answers');

  tidewell = await startTidewell({ TIDEWELL_DATA_DIR: tidewell.dataDir });
  await expect.poll(report).toMatchObject({ state: 'done', rows, readings: 2 * rows, repeated: 0 });
  const csv = await (await api('readings?device=big&sensor=a&format=csv')).text();
  const values = csv
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => Number(line.split(',')[1]));
  expect([values.length, values.every((value, at) => value === at)]).toEqual([rows, true]);
  await expect.poll(() => readdirSync(join(tidewell.dataDir, 'imports'))).toEqual([]);
});

test('the progress bar redraws one line on a terminal', () => {
  let text = '';
  const bar = new ProgressBar({ isTTY: true, columns: 80, write: (more) => (text += more) });
  bar.show('storing', 0.5, '7 readings');
  bar.clear();
  expect(text).toBe('\r\x1b[Kstoring   [############------------]  50% 7 readings\r\x1b[K');
});
