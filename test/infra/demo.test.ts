import { expect, test, vi } from 'vitest';
import { readAll } from '../support/clients.ts';
import { startForTest } from '../support/instance.ts';
import type { Tidewell } from '../support/tidewell.ts';

const DAY_MS = 86_400_000;
const DEMO = { args: ['start', '--demo'] };
const SILO = 'factory/warehouse/sugar-silo';
const CONCHE = 'factory/line-2/conching';
const SAMPLED = [
  { device: CONCHE, sensor: 'temperature' },
  { device: 'factory/warehouse/cold-store', sensor: 'door_open' },
  { device: SILO, sensor: 'level' },
];

async function call({ httpUrl }: Tidewell, route: string, method = 'GET', body?: object) {
  const headers = { 'content-type': 'application/json' };
  const sent = body && { headers, body: JSON.stringify(body) };
  const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, ...sent });
  const text = await response.text();
  expect(response.ok, `${method} ${route}: ${text}`).toBe(true);
  return text && JSON.parse(text);
}

const list = async (tidewell: Tidewell, route: string) => (await call(tidewell, route)).data;

async function untilLive(tidewell: Tidewell): Promise<void> {
  const since = Date.now();
  const isLive = async () => {
    const latest = await list(tidewell, 'latest?sensor=temperature').catch(() => []);
    return latest.filter(({ ts }) => Date.parse(ts) > since).length === 13;
  };
  await vi.waitUntil(isLive, { timeout: 100_000, interval: 500 });
}

async function expectFurnished(tidewell: Tidewell): Promise<void> {
  const bare = async () => (await list(tidewell, 'sensors')).filter((it) => !it.displayName);
  await expect.poll(bare).toEqual([]);
  const [devices, sensors] = [await list(tidewell, 'devices'), await list(tidewell, 'sensors')];
  expect(devices.filter(({ displayName, tags }) => displayName && tags.length)).toHaveLength(14);
  const unitless = sensors.filter(({ unit }) => !unit).map(({ sensor }) => sensor);
  expect(new Set(unitless)).toEqual(new Set(['state', 'door_open']));

  const { panels } = await call(tidewell, 'dashboards/factory');
  for (const { device, sensor } of panels.flatMap(({ series }) => series)) {
    expect(sensors).toContainEqual(expect.objectContaining({ device, sensor }));
  }
  const warm = async () => (await list(tidewell, 'alerts?rule=cold-store-warm')).length;
  await expect.poll(warm).toBeGreaterThanOrEqual(2);
  expect(await list(tidewell, 'alerts?state=resolved')).not.toEqual([]);
  expect(await list(tidewell, 'dead-letters')).toEqual([]);
}

async function editAsAUser(tidewell: Tidewell): Promise<void> {
  await call(tidewell, 'dashboards/factory', 'DELETE');
  await call(tidewell, 'alert-rules/wrapper-vibration', 'DELETE');
  await call(tidewell, `devices?device=${CONCHE}`, 'PATCH', { displayName: null, tags: [] });
  const cleared = { displayName: null, unit: null };
  await call(tidewell, `sensors?device=${CONCHE}&sensor=pulse`, 'PATCH', cleared);
  await call(tidewell, 'devices/rename?device=factory/line-1/tempering', 'POST', { to: 'old' });
}

test('the demo is a furnished factory with a week of history, and a second start only goes on', async () => {
  const first = await startForTest({}, DEMO);
  await untilLive(first);
  await expectFurnished(first);
  const histories = await Promise.all(SAMPLED.map((sensor) => readAll(first, sensor)));
  for (const [{ ts }] of histories)
    expect((Date.now() - Date.parse(ts)) / DAY_MS).toBeCloseTo(7, 1);
  await editAsAUser(first);
  const stopped = await first.stop();
  expect([stopped.code, stopped.stderr.includes('"error"')]).toEqual([0, false]);

  const second = await startForTest(first.env, DEMO);
  await untilLive(second);
  for (const [at, history] of histories.entries()) {
    expect((await readAll(second, SAMPLED[at])).slice(0, history.length)).toEqual(history);
  }
  expect(await list(second, 'dashboards')).toEqual([]);
  const rules = (await list(second, 'alert-rules')).map(({ id }) => id);
  expect(rules.sort()).toEqual(['cold-store-warm', 'warehouse-silent']);
  const conche = await list(second, `devices?device=${CONCHE}`);
  expect(conche).toMatchObject([{ displayName: null, tags: [] }]);
  const sensors = await list(second, `sensors?device=${CONCHE}`);
  expect(sensors.find(({ sensor }) => sensor === 'pulse').unit).toBeNull();
}, 240_000);
