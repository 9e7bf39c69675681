/** `tidewell api` and `tidewell worker` as processes, with a Redis that comes late. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../services/store/store.ts';
import { clientOf } from '../alerts/client.ts';
import { DAY_MS, reading, storeOptions, write } from '../store/targets.ts';
import { startEngineForTest, startForTest } from '../support/instance.ts';
import { scrapeText } from '../support/metrics.ts';
import { executeCql } from '../support/storage.ts';
import { PASSWORD, prepareRedis } from './redis.ts';

const ROWS = 100_000;
const rows = (count: number) =>
  `ts,a\n${Array.from({ length: count }, (_, at) => `${1.7e9 + at},${at}\n`).join('')}`;

/** Has an alert fire, and resolves with the request that reaches its webhook. */
async function notify(call) {
  const hook = createServer((_request, response) => response.end()).listen(0, '127.0.0.1');
  onTestFinished(() => void hook.close());
  await once(hook, 'listening');
  const delivered = once(hook, 'request');
  const rule = {
    ...{ name: 'Hot', device: 'oven', sensor: 't', condition: { type: 'above', threshold: 1 } },
    notify: [{ type: 'webhook', url: `http://127.0.0.1:${hook.address().port}/hot` }],
  };
  const headers = { 'content-type': 'application/json' };
  await call('alert-rules', { method: 'POST', headers, body: JSON.stringify(rule) });
  await call('ingest/oven/t', { method: 'POST', body: '2' });
  return (await delivered)[0];
}

test('jobs outlive a missing Redis, a worker with another folder, and a killed worker', async () => {
  const [engine, redis] = await Promise.all([startEngineForTest(), prepareRedis()]);
  onTestFinished(async () => void (await redis.kill()));
  const env = {
    ...{ TIDEWELL_CQL_PORT: `${engine.port}`, TIDEWELL_REDIS_URL: redis.url },
    ...{ TIDEWELL_LOG_LEVEL: 'debug', TIDEWELL_WORKER_HTTP_PORT: '0' },
  };
  const startWorker = (more) => startForTest({ ...env, ...more }, { args: ['worker'] });
  const api = await startForTest(env, { args: ['api'] });
  const call = async (route: string, init?) =>
    (await fetch(`${api.httpUrl}/api/v1/${route}`, init)).json();
  const upload = async (device: string, count: number) => {
    const { id } = await call(`imports?device=${device}`, { method: 'POST', body: rows(count) });
    return () => call(`imports/${id}`);
  };

  const small = await upload('small', 10);
  expect(await call('jobs/summary')).toMatchObject({ runner: 'bullmq', redisConnected: false });
  await api.program.waitFor(/cannot use Redis at redis:\/\/127.0.0.1:\d+: connect ECONNREFUSED/);
  await redis.start();
  const [stranger, near] = await Promise.all([
    startWorker({ TIDEWELL_REDIS_URL: redis.url.replace('@127', 'x@127') }),
    startWorker({ TIDEWELL_DATA_DIR: api.dataDir }),
  ]);
  await expect.poll(small).toMatchObject({ state: 'done', readings: 10 });
  await stranger.program.waitFor(/cannot use Redis.*WRONGPASS/);
  for (const { program } of [api, near]) await program.waitFor(/jobs go through Redis/);

  expect((await notify(call)).url).toBe('/hot');
  const ofWorkers = () => Promise.all([near, stranger].map(({ httpUrl }) => scrapeText(httpUrl)));
  await expect
    .poll(async () => (await ofWorkers()).join())
    .toContain('"webhook",outcome="done"} 1');

  // On a busy machine the API may lose patience and run it itself; the next one then goes to the worker.
  const holder = async () => {
    const query = "SELECT holder FROM tidewell.job_slots WHERE kind = 'import'";
    return (await executeCql(`127.0.0.1:${engine.port}`, query))[0].holder;
  };
  const runsNear = async () => (await holder()).includes(`.${near.pid}.`);
  let large;
  do {
    large = await upload('large', ROWS);
    await vi.waitUntil(async () => (await large()).phase !== 'waiting' || runsNear(), 30_000);
  } while (!(await runsNear()));
  await near.kill();
  await expect.poll(large).toMatchObject({ state: 'done', readings: ROWS });
  const csv = await (
    await fetch(`${api.httpUrl}/api/v1/readings?device=large&sensor=a&format=csv`)
  ).text();
  expect(csv.trim().split('\n').length).toBe(ROWS + 1);

  const metrics = await scrapeText(stranger.httpUrl);
  expect(metrics).toContain('tidewell_redis_connected 0');
  expect(metrics).not.toMatch(/kind="import",outcome="\w+"} [1-9]/);
  for (const { program } of [api, stranger]) {
    const { code, stdout, stderr } = await program.signal('SIGTERM');
    expect(code).toBe(0);
    expect(stdout + stderr).not.toContain(PASSWORD.slice(0, 7));
  }
});

test('a rollup that the API finds due waits in Redis, and a worker makes it', async () => {
  const [engine, redis] = await Promise.all([startEngineForTest(), prepareRedis()]);
  onTestFinished(async () => void (await redis.kill()));
  await redis.start();
  const store = await openStore(storeOptions(`127.0.0.1:${engine.port}`));
  const oldMs = (Math.floor(Date.now() / DAY_MS) - 40) * DAY_MS;
  await write(store, 'oven', 't', [reading(oldMs, 4), reading(oldMs + 1, 6)]);
  await store.rollups.policy.keep({ readingsMs: 30 * DAY_MS });
  await store.close();

  const env = { TIDEWELL_CQL_PORT: `${engine.port}`, TIDEWELL_REDIS_URL: redis.url };
  const { ok } = clientOf((await startForTest(env, { args: ['api'] })).httpUrl);
  await expect.poll(() => redis.call('KEYS', 'tidewell:*:rollup:wait')).toHaveLength(1);
  await startForTest(env, { args: ['worker'] });
  await expect
    .poll(async () => (await ok('GET', 'jobs?kind=rollup')).data.at(-1))
    .toMatchObject({ state: 'done', attempts: 1, progress: { rollups: 1 } });
  const { data } = await ok('GET', 'aggregates?device=oven&sensor=t&every=1d&fn=count,avg');
  expect(data).toMatchObject([{ count: 2, avg: 5 }]);
});
