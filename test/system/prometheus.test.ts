/** The operations dashboard and the alert rules, on real Prometheus with the shipped configuration. */
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { GRAFANA_DIR, interpolate, readDashboard, readProvisioned } from '../grafana/files.ts';
import { publishAll } from '../support/clients.ts';
import { tempFolder } from '../support/folders.ts';
import { freePort } from '../support/ports.ts';
import { launch, type Program } from '../support/program.ts';
import { startTidewell, type Tidewell } from '../support/tidewell.ts';
import { prepareMosquitto } from './mosquitto.ts';
import { prepareRedis } from './redis.ts';

const { queries, variables } = readDashboard('operations');
const { rules } = parse(readProvisioned('prometheus/alerts.yml')).groups[0];
const COMPARISON = / (?:==|<|>) [\de.]+$/;

let tidewell: Tidewell, prometheus: Program, redis, mosquitto, origin: string;

async function ask(route: string, query = {}) {
  const body = await (
    await fetch(`${origin}/api/v1/${route}?${new URLSearchParams(query)}`)
  ).json();
  expect(body.status, body.error).toBe('success');
  return body.data;
}

async function numbersOf(expr: string): Promise<number[]> {
  const query = interpolate(expr, { job: 'tidewell', __rate_interval: '5m' });
  const { result } = await ask('query', { query });
  return result.map(({ value }) => Number(value[1])).filter(Number.isFinite);
}

/** Rules whose condition holds, whether or not it has held for long enough. */
async function tripped(): Promise<string[]> {
  const { groups } = await ask('rules');
  expect(groups[0].rules.filter(({ health }) => health !== 'ok')).toEqual([]);
  const names = groups[0].rules.filter((it) => it.state !== 'inactive').map(({ name }) => name);
  // These depend on the machine that runs the test.
  return names.filter((name) => !/Disk|Slow|Waiting/.test(name));
}

async function startPrometheus(): Promise<void> {
  const folder = tempFolder();
  const config = readProvisioned('prometheus/prometheus.yml')
    .replace('localhost:8080', `127.0.0.1:${tidewell.httpPort}`)
    .replaceAll('15s', '1s');
  writeFileSync(join(folder, 'prometheus.yml'), config);
  copyFileSync(join(GRAFANA_DIR, 'prometheus/alerts.yml'), join(folder, 'alerts.yml'));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data'];
  prometheus = launch('prometheus', [...flags, `--web.listen-address=${address}`], { cwd: folder });
  await prometheus.waitFor(/ready to receive web requests/);
  origin = `http://${address}`;
}

beforeAll(async () => {
  [redis, mosquitto] = [await prepareRedis(), await prepareMosquitto()];
  await Promise.all([redis.start(), mosquitto.start()]);
  tidewell = await startTidewell({
    TIDEWELL_REDIS_URL: redis.url,
    TIDEWELL_MQTT_URL: mosquitto.url,
  });
  await startPrometheus();
  const isFlowing = async () => {
    await publishAll(tidewell, 'plant/oven', ['{"temp":21.5}']);
    return (await numbersOf('rate(tidewell_ingest_readings_total[5m]) > 0')).length > 0;
  };
  await vi.waitUntil(isFlowing, { timeout: 60_000, interval: 200 });
});

afterAll(() =>
  Promise.all([prometheus?.signal('SIGKILL'), tidewell?.kill(), redis?.kill(), mosquitto?.stop()]),
);

test.each(queries)('$title has data for query $refId', async ({ expr }) => {
  await expect.poll(() => numbersOf(expr)).not.toEqual([]);
});

test("the dashboard's variable finds the job", async () => {
  const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(variables[0].query)!;
  expect(await ask(`label/${label}/values`, { 'match[]': metric })).toEqual(['tidewell']);
});

test.each(rules)('$alert has a quantity to compare', async ({ expr }) => {
  expect(expr).toMatch(COMPARISON);
  await expect.poll(() => numbersOf(expr.replace(COMPARISON, ''))).not.toEqual([]);
});

test('no rule trips on a healthy instance, and real faults trip theirs', async () => {
  await expect.poll(tripped).toEqual([]);
  await publishAll(tidewell, 'plant/oven', ['{"broken']);
  await fetch(`${tidewell.httpUrl}/api/v1/imports?device=d`, { method: 'POST', body: 'no\ntimes' });
  await Promise.all([redis.kill(), mosquitto.stop()]);
  const faults = ['DeadLetters', 'OutsideBrokerDown', 'JobFailed', 'RedisDown'];
  await expect.poll(tripped).toEqual(faults.map((fault) => `Tidewell${fault}`));
});
