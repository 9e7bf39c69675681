import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { publishAll } from '../support/clients.ts';
import { PROJECT_DIR } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { scrape, scrapeText } from '../support/metrics.ts';
import { freePort, holdPort } from '../support/ports.ts';
import { childrenOf } from '../support/program.ts';
import { launchTidewell } from '../support/tidewell.ts';

const COMMITS = 'tidewell_engine_log_commits_total';
const PATIENCE = { timeout: 20_000 };

test("/metrics has the engine's, and answers without them while the engine does not", async () => {
  const tidewell = await startForTest();
  const { httpUrl } = tidewell;
  const before = await scrape(httpUrl);
  await publishAll(tidewell, 'plant/oven', ['{"temp":21.5}']);
  const after = await scrape(httpUrl);
  expect(after).toMatchObject({ tidewell_engine_up: 1, tidewell_ingest_readings_total: 1 });
  expect(after[COMMITS]).toBeGreaterThan(before[COMMITS]);

  const pid = tidewell.enginePid()!;
  process.kill(pid, 'SIGSTOP');
  const stalled = await scrape(httpUrl).finally(() => process.kill(pid, 'SIGKILL'));
  expect(stalled).toMatchObject({ tidewell_engine_up: 0, tidewell_ingest_readings_total: 1 });
  expect(stalled).not.toHaveProperty(COMMITS);
  await vi.waitFor(async () => expect(await scrape(httpUrl)).toHaveProperty(COMMITS), PATIENCE);
});

test('the engine alone serves its metrics on the port that is set, also after a crash', async () => {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const env = { TIDEWELL_CQL_PORT: `${await freePort()}` };
  const engine = launchTidewell(['engine'], { ...env, TIDEWELL_ENGINE_METRICS_PORT: `${port}` });
  onTestFinished(async () => void (await engine.signal('SIGKILL')));
  await engine.waitFor(/^engine ready/m);
  await engine.waitFor(new RegExp(`serving ${origin}/metrics`));
  expect(await scrape(origin)).toMatchObject({ [COMMITS]: 0, tidewell_engine_connections: 0 });

  const status = async (path: string, init = {}) => (await fetch(origin + path, init)).status;
  expect(await status('/metrics?probe=1', { method: 'HEAD' })).toBe(200);
  expect(await status('/')).toBe(404);
  expect(await status('/metrics', { method: 'POST', body: 'x' })).toBe(405);
  expect(await status('/metrics', { headers: { cookie: 'x'.repeat(20_000) } })).toBe(400);

  const api = await startForTest(env, { args: ['api'] });
  process.kill(childrenOf(engine.pid)[0], 'SIGKILL');
  await engine.waitFor(/running again/);
  expect(await scrape(origin)).toHaveProperty(COMMITS);
  expect((await engine.signal('SIGTERM')).code).toBe(0);
  expect((await scrape(api.httpUrl)).tidewell_engine_up).toBe(0);
});

test('a metrics port that is taken is named, with its setting', async () => {
  const { port, release } = await holdPort();
  onTestFinished(release);
  const exit = await launchTidewell(['engine'], { TIDEWELL_ENGINE_METRICS_PORT: `${port}` }).exited;
  expect(exit.code).toBe(1);
  expect(exit.stderr).toMatch(new RegExp(`port ${port} is already in use.*ENGINE_METRICS_PORT`));
});

test('the manual lists every metric', async () => {
  const text = await scrapeText((await startForTest()).httpUrl);
  const names = [...text.matchAll(/^# TYPE tidewell_(\w+)/gm)].map(([, name]) => name);
  const page = (name: string) => readFileSync(join(PROJECT_DIR, 'docs', name), 'utf8');
  const manual = page('monitoring.md') + page('broker.md');
  expect(names).toContain('engine_requests_total');
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
