/** Each request of the readings dashboard, made as the Infinity data source makes it. */
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { startTidewell, type Tidewell } from '../support/tidewell.ts';
import { interpolate, readDashboard, readProvisioned } from './files.ts';

const { panels, queries, variables } = readDashboard('readings');
const DEVICE = `hall 1/<b>R&D=5% "ü" ?limit=0 $sensor 'a,b' `;
const [NUMBER, TEXT] = ['t+1 #2 ${device} (°C)', 'mode&order=up'];
const IS_OF_TYPE = {
  string: (value) => ['string', 'number', 'boolean'].includes(typeof value),
  number: (value) => typeof value === 'number',
  timestamp: (value) => /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value),
};

let tidewell: Tidewell;
afterAll(() => tidewell?.kill());

async function send(method: string, route: string, body: unknown) {
  const headers = { 'content-type': 'application/json' };
  const init = { method, headers, body: JSON.stringify(body) };
  const response = await fetch(`${tidewell.httpUrl}/api/v1/${route}`, init);
  expect(response.ok, await response.text()).toBe(true);
}

/** The rows that Infinity would make, by column title. */
async function rowsOf({ url, url_options, root_selector, columns }, sensor = NUMBER) {
  const range = { __from: `${Date.now() - 6 * 3_600_000}`, __to: `${Date.now() + 1}` };
  const target = new URL(tidewell.httpUrl + interpolate(url, { device: DEVICE, sensor, ...range }));
  const response = await fetch(target, url_options);
  const body = await response.json();
  expect([response.status, body.next], `${url}: ${body.detail}`).toEqual([200, null]);
  const rowOf = (item) => Object.fromEntries(columns.map((it) => [it.text, item[it.selector]]));
  return body[root_selector].map(rowOf);
}

const panel = (title: string) => queries.find((query) => query.title === title);

beforeAll(async () => {
  tidewell = await startTidewell();
  const condition = { type: 'above', threshold: 25 };
  await send('POST', 'alert-rules', { name: 'Hot', device: DEVICE, sensor: NUMBER, condition });
  const readings = [10, 20, 30].map((value, at) => ({
    ...{ ts: Date.now() - (2 - at) * 3_600_000, [NUMBER]: value },
    [TEXT]: at === 1 ? 'stop' : 'run',
  }));
  await send('POST', `ingest/${encodeURIComponent(DEVICE)}`, readings);
  await send('POST', 'ingest/hall 1', { [NUMBER]: 99 });
  await send('PATCH', `devices?device=${encodeURIComponent(DEVICE)}`, { displayName: 'Oven' });
  const isFiring = async () => (await rowsOf(panel('Firing alerts'))).length > 0;
  await vi.waitUntil(isFiring, 30_000);
});

test.each(queries)('$title fills each of its columns', async (query) => {
  const rows = await rowsOf(query, /state/i.test(query.title) ? TEXT : NUMBER);
  for (const { text, type } of query.columns) {
    const values = rows.map((row) => row[text]).filter((value) => value !== null);
    expect(values.length, text).toBeGreaterThan(0);
    expect(
      values.filter((value) => !IS_OF_TYPE[type](value)),
      text,
    ).toEqual([]);
  }
  // Any sensor can be chosen, and no panel may then show an error.
  await rowsOf(query, /state/i.test(query.title) ? NUMBER : TEXT);
});

test('names with odd characters reach the variables, and select just what they name', async () => {
  const [devices, sensors] = await Promise.all(
    variables.map((it) => rowsOf(it.query.infinityQuery)),
  );
  expect(devices).toEqual([{ device: 'hall 1' }, { device: DEVICE }]);
  expect(sensors).toEqual([{ sensor: TEXT }, { sensor: NUMBER }]);
  expect(await rowsOf(panel('Over the range'))).toEqual([
    { Lowest: 10, Mean: 20, Highest: 30, Readings: 3 },
  ]);
});

test('every panel and variable names a data source that is provisioned', () => {
  const { datasources } = parse(readProvisioned('datasources/tidewell.yaml'));
  const provisioned = datasources.map(({ type, uid }) => ({ type, uid }));
  const operations = readDashboard('operations');
  for (const { datasource } of [
    panels,
    variables,
    operations.panels,
    operations.variables,
  ].flat()) {
    expect(provisioned).toContainEqual(datasource);
  }
});
