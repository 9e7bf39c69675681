/** Real Telegraf, with nothing set but Tidewell's address, through both of its InfluxDB outputs. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { defaultCacheDir } from '../../bench/folders.ts';
import { installGoProgram, TELEGRAF } from '../../bench/stacks/install.ts';
import { readAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { launch } from '../support/program.ts';
import { startTidewell, type Tidewell } from '../support/tidewell.ts';
import { INSTALL_TIMEOUT_MS } from './cql-clients/install.ts';

/** Neither Debian nor conda-forge has it, so it is built, with only the plugins that are used. */
const WRITER = {
  ...TELEGRAF,
  file: 'telegraf-writer',
  tags: 'custom,inputs.file,outputs.influxdb,outputs.influxdb_v2,parsers.influx,serializers.influx',
};
const T = 1773130500000;

let telegraf: string;
let tidewell: Tidewell;
beforeAll(async () => {
  mkdirSync(defaultCacheDir(), { recursive: true });
  telegraf = (await installGoProgram(WRITER, defaultCacheDir())).path;
  tidewell = await startTidewell();
}, INSTALL_TIMEOUT_MS);
afterAll(() => tidewell?.kill());

describe.each(['influxdb', 'influxdb_v2'])('outputs.%s', (output) => {
  /** Has Telegraf pass the lines on once, and gives what it logged as a warning or an error. */
  async function relay(lines: string[], agent = '') {
    const folder = tempFolder();
    writeFileSync(join(folder, 'lines'), `${lines.join('\n')}\n`);
    const config = `
      [agent]
      omit_hostname = true
      skip_processors_after_aggregators = true
      precision = "1ns"
      ${agent}
      [[inputs.file]]
      files = ["lines"]
      data_format = "influx"
      [[outputs.${output}]]
      urls = ["${tidewell.httpUrl}"]
      timeout = "30s"`;
    writeFileSync(join(folder, 'telegraf.conf'), config);
    const args = ['--once', '--config', 'telegraf.conf'];
    const { code, stderr } = await launch(telegraf, args, { cwd: folder }).exited;
    return {
      code,
      complaints: stderr.split('\n').filter((line) => / [EW]! .*influxdb/.test(line)),
    };
  }

  test('every type, escape and nanosecond arrives', async () => {
    const device = String.raw`${output}\ m,a\,b=c\=d,site=hall\ 1`;
    const fields = String.raw`a\ b=1.5,big=9007199254740993i,ok=true,note="say \"x\"` + '\nnow"';
    expect(await relay([`${device} ${fields} ${T}123456`])).toEqual({ code: 0, complaints: [] });
    const reply = await fetch(
      `${tidewell.httpUrl}/api/v1/latest?${new URLSearchParams({ device })}`,
    );
    const text = await reply.text();
    const ts = '2026-03-10T08:15:00.000123456Z';
    expect(text).toContain('"value":9007199254740993');
    expect(JSON.parse(text).data).toMatchObject([
      { sensor: 'a b', value: 1.5, ts },
      { sensor: 'big', ts },
      { sensor: 'note', value: 'say "x"\nnow', ts },
      { sensor: 'ok', value: true, ts },
    ]);
  });

  test.each([1000, 10_000])('batches of %i lines arrive whole', async (size) => {
    const device = `${output}${size},pad=${'x'.repeat(100)}`;
    const lines = Array.from({ length: 10_000 }, (_, i) => `${device} v=${i} ${T + i}000000`);
    const agent = `metric_batch_size = ${size}\nmetric_buffer_limit = 20000`;
    expect(await relay(lines, agent)).toEqual({ code: 0, complaints: [] });
    const readings = await readAll(tidewell, { device, sensor: 'v' });
    expect(readings.map(({ value }) => value)).toEqual(lines.map((_, i) => i));
  });

  test('a line past a limit is kept as a dead letter, and the batch is not sent again', async () => {
    const [device, long] = [`${output}-partial`, `${output}${'n'.repeat(1100)} v=1 ${T}000000`];
    const { complaints } = await relay([long, `${device} v=2 ${T}000000`]);
    expect(complaints[0]).toMatch(/will be dropped.*partial write.*longer than 1024 bytes/);
    expect(await readAll(tidewell, { device, sensor: 'v' })).toMatchObject([{ value: 2 }]);
    const { data } = await (await fetch(`${tidewell.httpUrl}/api/v1/dead-letters`)).json();
    expect(data.filter(({ payload }) => atob(payload) === long)).toHaveLength(1);
  });
});
