import { describe, expect, onTestFinished, test } from 'vitest';
import { API_TARGETS, expectProblem, startApi } from '../api/api.ts';
import { ENGINE_PACKED, T0 } from '../store/targets.ts';
import { call, edit, list, rename, send, takeOver, useTwoProcesses, values } from './rig.ts';

const { here, there, database } = useTwoProcesses(ENGINE_PACKED);
const patch = async (route, query, body) => (await call(here, 'PATCH', route, query, body)).json();
const lines = (api, payload) => api.app.inject({ method: 'POST', url: '/write', payload });

describe('labels', () => {
  test('a device is found by its display name, its tags and its exact name', async () => {
    for (const device of ['find/1', 'find/10']) await send(here, device, 0, { a: 1 });
    const query = { device: 'find/1' };
    await patch('devices', query, { displayName: 'Großer Ofen', tags: ['x:2', 'x:1', 'x:2'] });
    await patch('devices', { device: 'find/10' }, { tags: ['x:2'] });
    const found = [{ device: 'find/1', displayName: 'Großer Ofen', tags: ['x:2', 'x:1'] }];
    for (const filter of [{ q: 'R OFEN' }, { tag: 'x:1' }, query]) {
      expect(await list(there, 'devices', filter)).toMatchObject(found);
    }
    expect(await list(there, 'devices', { ...query, tag: 'other' })).toEqual([]);
    expectProblem(await there.get('devices', { device: 'find' }), 404, 'unknown_device');
    expect(await there.pages('tags', { limit: 1 })).toEqual([
      [{ tag: 'x:1', devices: 1 }],
      [{ tag: 'x:2', devices: 2 }],
    ]);
    expect(await patch('devices', query, { displayName: null })).toMatchObject({
      displayName: null,
      tags: ['x:2', 'x:1'],
    });
  });

  test("a user's tags outlast the first message that another process gets", async () => {
    await lines(here, 'pump,site=a v=1');
    await patch('devices', { device: 'pump,site=a' }, { tags: [] });
    expect((await lines(there, 'pump,site=a v=2')).statusCode).toBe(204);
    expect(await list(here, 'devices', { device: 'pump,site=a' })).toMatchObject([{ tags: [] }]);
  });

  test("a user's unit outranks the messages' until it is cleared", async () => {
    const query = { device: 'meter', sensor: 'power' };
    await send(here, 'meter/power', 0, { value: 1, unit: 'W' });
    const chosen = { unit: 'kW', displayName: 'Mains' };
    expect(await patch('sensors', query, chosen)).toMatchObject({ ...chosen, kind: 'number' });
    await send(here, 'meter/power', 1, { value: 2, unit: 'watt' });
    await send(there, 'meter/power', 2, { value: 3, unit: 'Watt' });
    expect(await list(there, 'sensors', { device: 'meter' })).toMatchObject([chosen]);
    expect(await patch('sensors', query, { unit: '' })).toMatchObject({ unit: null });
    expect(await patch('sensors', query, { unit: null })).toMatchObject({
      ...chosen,
      unit: 'Watt',
    });
  });
});

test.each([
  ['PATCH', 'devices', 'nobody', {}, 404, 'unknown_device', 'device'],
  ['PATCH', 'devices', 'a', { tags: [''] }, 400, 'invalid_body', 'tags[0]'],
  ['PATCH', 'devices', 'a', { tags: ['\ud800'] }, 400, 'invalid_body', 'tags'],
  ['PATCH', 'devices', 'a', { name: 'b' }, 400, 'invalid_body', 'name'],
  ['DELETE', 'devices', 'nobody', undefined, 404, 'unknown_device', 'device'],
  ['POST', 'devices/rename', 'a', { to: 'b' }, 409, 'device_exists', 'to'],
  ['POST', 'devices/rename', 'a', { to: 'a' }, 400, 'invalid_body', 'to'],
  ['POST', 'devices/rename', 'a', { to: 'é'.repeat(513) }, 400, 'invalid_body', 'to'],
  ['POST', 'devices/take-over', 'a', { from: 'nobody' }, 404, 'unknown_device', 'from'],
  ['POST', 'devices/take-over', 'nobody', { from: 'a' }, 404, 'unknown_device', 'device'],
])('%s /%s of %s with %j is refused', async (method, route, device, body, status, code, field) => {
  for (const name of ['a', 'b']) await send(here, name, 0, { v: 1 });
  const reply = await call(here, method, route, { device }, body);
  expectProblem(reply, status, code);
  expect(reply.json().parameter).toBe(field);
});

test('a rename keeps ids and labels, and the old name starts afresh in every process', async () => {
  for (const [second, api] of [here, here, there, there].entries())
    await send(api, 'old', second, { t: second });
  await patch('devices', { device: 'old' }, { displayName: 'Oven', tags: ['hall'] });
  const sensor = await patch('sensors', { device: 'old', sensor: 't' }, { unit: 'K' });
  await rename(here, 'old', 'new');
  expectProblem(await there.get('latest', { device: 'old' }), 404, 'unknown_device');
  expect(await list(there, 'sensors', { device: 'new' })).toEqual([{ ...sensor, device: 'new' }]);
  expect(await list(there, 'devices', { q: 'oven' })).toMatchObject([
    { device: 'new', tags: ['hall'], lastSeen: expect.any(String) },
  ]);

  const later = await startApi(await database.open());
  for (const [i, api] of [here, there, later].entries()) {
    await send(api, 'old', 10 + i, { t: 10 + i });
    await send(api, 'new', 20 + i, { t: 20 + i });
  }
  await later.app.close();
  expect(await values(here, 'old', 't')).toEqual([10, 11, 12]);
  expect(await values(here, 'new', 't')).toEqual([0, 1, 2, 3, 20, 21, 22]);
  expect(await list(here, 'devices', { device: 'old' })).toMatchObject([
    { displayName: null, tags: [] },
  ]);
  expect(await list(here, 'sensors', { device: 'old' })).toMatchObject([{ unit: null }]);
});

test('a take-over keeps both histories, and the new device wins a tie', async () => {
  await send(here, 'worn', 0, { both: 'old', former: true });
  await here.post('worn', `{"ts":${T0 + 1000},"both":9007199254740993}`);
  await send(here, 'worn', 2, { both: 'lost' });
  await send(there, 'spare', 2, { both: 2, own: 5 });
  await patch('devices', { device: 'worn' }, { displayName: 'Mixer', tags: ['line:1'] });
  await patch('devices', { device: 'spare' }, { tags: ['new'] });
  await patch('sensors', { device: 'worn', sensor: 'both' }, { unit: 'A' });
  await takeOver(here, 'spare', 'worn');
  await send(there, 'spare', 3, { both: 3, former: false });

  const { body } = await here.get('readings', { device: 'spare', sensor: 'both' });
  expect([...body.matchAll(/"value":([^}]+)/g)].map(([, value]) => value)).toEqual([
    '"old"',
    '9007199254740993',
    '2',
    '3',
  ]);
  expect(await values(here, 'spare', 'former')).toEqual([true, false]);
  expect(await list(there, 'sensors', { device: 'spare' })).toMatchObject([
    { sensor: 'both', unit: 'A' },
    { sensor: 'former' },
    { sensor: 'own' },
  ]);
  expect(await list(there, 'devices', { q: 'mixer' })).toMatchObject([
    { device: 'spare', tags: ['new', 'line:1'] },
  ]);
  expectProblem(await there.get('sensors', { device: 'worn' }), 404, 'unknown_device');
});

describe.each(API_TARGETS)('deletes on $name', (target) => {
  const { here, there, database } = useTwoProcesses(target, { maxSensors: 3 });
  const rows = async (table) =>
    (await database.cql(`SELECT * FROM ${database.keyspace}.${table}`)).rows;

  test('give rows and room back, in every process', async () => {
    for (const api of [here, there])
      for (const second of [0, 1]) await send(api, 'full', second, { a: 1, b: 2, c: 3 });
    expectProblem(await here.post('other', '{"x":1}'), 422, 'unreadable_message', 'MAX_SENSORS');
    await edit(here, 'DELETE', 'sensors', { device: 'full', sensor: 'b' });
    expect(await list(there, 'latest')).toMatchObject([{ sensor: 'a' }, { sensor: 'c' }]);
    expect(await rows('readings')).toHaveLength(4);
    await send(here, 'other', 0, { x: 1 });
    // The pipeline knows this shape, and had the deleted sensor bound to it.
    const again = await here.post('full', JSON.stringify({ ts: T0, a: 1, b: 2, c: 3 }));
    expectProblem(again, 422, 'unreadable_message', 'MAX_SENSORS');

    await Promise.all(
      ['full', 'other'].map((device) => edit(here, 'DELETE', 'devices', { device })),
    );
    for (const table of ['readings', 'buckets', 'sensors', 'devices'])
      expect(await rows(table)).toEqual([]);
    await expect.poll(async () => (await there.store.openWriter()).sensorsLeft).toBe(3);
    await send(there, 'full', 5, { a: 7, b: 8, c: 9 });
    expect(await values(here, 'full', 'a')).toEqual([7]);
  });
});

test('rollups go to the heir, and go with a delete', async () => {
  const dayMs = 86_400_000;
  const keyspace = 'expiring';
  const api = await startApi(await database.open({ keyspace }));
  onTestFinished(() => api.app.close());
  const rollups = async () =>
    (await database.cql(`SELECT sensor_id FROM ${keyspace}.rollups`)).rows;
  const post = (device, daysAgo, v) =>
    api.post(device, JSON.stringify({ ts: Date.now() - daysAgo * dayMs, v }));
  await Promise.all([post('first', 50, 1), post('first', 1, 20), post('second', 40, 300)]);
  await api.store.rollups.policy.keep({ readingsMs: 30 * dayMs });
  await expect.poll(rollups).toHaveLength(2);

  await takeOver(api, 'second', 'first');
  expect(await values(api, 'second', 'v')).toEqual([20]);
  expect(await list(api, 'aggregates', { device: 'second', sensor: 'v', fn: 'sum' })).toMatchObject(
    [{ sum: 321 }],
  );
  await edit(api, 'DELETE', 'devices', { device: 'second' });
  expect(await rollups()).toEqual([]);
});
