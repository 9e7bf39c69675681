/**
 * Schemathesis against every route: no 500, and no reply that the OpenAPI file does not describe.
 * For a longer search, set TEST_SCHEMATHESIS to its own options, such as `--max-examples 200 --seed 2`.
 */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../../support/folders.ts';
import { startEngineForTest, startForTest } from '../../support/instance.ts';
import { holdPort } from '../../support/ports.ts';
import { launch } from '../../support/program.ts';
import { INSTALL_TIMEOUT_MS, installRequirements } from '../cql-clients/install.ts';

const OPTIONS = process.env.TEST_SCHEMATHESIS ?? '--phases fuzzing --max-examples 12 --seed 1';
const RUN_MS_MAX = 1_800_000;
const CHECKS = ['status_code', 'content_type', 'response_headers', 'response_schema']
  .map((part) => `${part}_conformance`)
  .concat('not_a_server_error');
/** It succeeds only for a job that has failed, and none does here. */
const NEVER_SUCCEEDING = ['POST /api/v1/jobs/{kind}/{id}/retry'];

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const fenced = (...ports: number[]) => ({
  NODE_OPTIONS: `--import ${new URL('fence.js', import.meta.url)}`,
  FENCE_PORTS: ports.join(),
});

let bin: string;
beforeAll(
  async () => void (bin = await installRequirements('../schemathesis')),
  INSTALL_TIMEOUT_MS,
);

/** Takes every webhook. */
async function startSink(): Promise<number> {
  const server = createServer((request, response) =>
    request.resume().on('end', () => response.end()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** Two days of every type of value, and then a message every so often, for the streams. */
async function fill(httpUrl: string): Promise<void> {
  const send = async (method: string, route: string, body: string) => {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, headers, body });
    expect(response.status, await response.text()).toBe(200);
  };
  const message = (i: number, ts: number) =>
    `{"ts":${ts},"temp":${i % 50 === 7 ? '"FAULT"' : 20 + i / 8},"state":"${i % 3 ? 'run' : 'idle'}",` +
    `"count":${2n ** 60n + BigInt(i)},"door":${i % 2 === 0}}`;
  const history = Array.from({ length: 300 }, (_, i) => message(i, Date.now() - i * 600_000));
  await send('POST', 'ingest/plant/oven', `[${history.join()}]`);
  await send('PATCH', 'devices?device=plant/oven', '{"tags":["line:1"]}');
  const body = message(1, 0).replace('"ts":0,', '');
  const timer = setInterval(
    () => void send('POST', 'ingest/plant/oven', body).catch(() => {}),
    200,
  );
  onTestFinished(() => clearInterval(timer));
}

test('the fence stops a connection to a server that is not on its list', async () => {
  const other = await holdPort();
  onTestFinished(() => other.release());
  const script = `fetch('http://127.0.0.1:${other.port}').catch((error) => console.log(error.cause.message))`;
  const { stdout, stderr } = await launch(process.execPath, ['-e', script], { env: fenced(0) })
    .exited;
  expect(stdout).toContain('is outside the test');
  expect(stderr).toContain(`fence: stopped "127.0.0.1:${other.port}"`);
});

test(
  'no request gets a 500, or a reply that breaks the OpenAPI file',
  { timeout: RUN_MS_MAX },
  async () => {
    const [engine, sinkPort] = await Promise.all([startEngineForTest(), startSink()]);
    const { httpUrl, program } = await startForTest({
      TIDEWELL_CQL_HOSTS: `127.0.0.1:${engine.port}`,
      ...fenced(engine.port, sinkPort),
    });
    await fill(httpUrl);

    const cwd = tempFolder();
    const env = {
      API_URL: httpUrl,
      SINK_URL: `http://127.0.0.1:${sinkPort}/`,
      STATUS_FILE: join(cwd, 'statuses'),
      SEED: OPTIONS,
      SCHEMATHESIS_HOOKS: beside('hooks.py'),
      PYTHONDONTWRITEBYTECODE: '1',
      PYTHONHASHSEED: '0',
      PYTHONUTF8: '1',
    };
    const args = ['--config-file', beside('schemathesis.toml'), 'run', `${httpUrl}/openapi.json`];
    args.push('--no-color', '--checks', CHECKS.join(), ...OPTIONS.split(' '));
    const run = launch(join(bin, 'schemathesis'), args, { cwd, env });
    onTestFinished(async () => void (await run.signal('SIGKILL')));
    const { code, stdout, stderr } = await run.exited;
    const log = `${program.stdout}${program.stderr}`.split('\n');
    const faults = log.filter((line) => /^fence: |a request failed/.test(line));
    expect.soft(faults.slice(0, 10)).toEqual([]);
    expect.soft(code, stdout + stderr).toBe(0);

    const replies = readFileSync(env.STATUS_FILE, 'utf8').trim().split('\n');
    const succeeded = new Set(replies.map((line) => /^(.*) 2\d\d$/.exec(line)?.[1]));
    const { paths } = await (await fetch(`${httpUrl}/openapi.json`)).json();
    const operations = Object.entries(paths).flatMap(([path, item]) =>
      Object.keys(item).map((method) => `${method.toUpperCase()} ${path}`),
    );
    console.log(`${replies.length} requests to ${operations.length} operations, with ${OPTIONS}`);
    expect(
      operations.filter((label) => !succeeded.has(label)),
      'give it a recipe in hooks.py',
    ).toEqual(NEVER_SUCCEEDING);
  },
);
