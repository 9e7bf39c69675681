import { describe, expect, test } from 'vitest';
import { DASHBOARDS_MAX } from '../../api/routes/dashboards.ts';
import { ENGINE_PACKED } from '../store/targets.ts';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

const series = [{ device: 'plant/oven <1>', sensor: 'temp' }];
const panel = { type: 'gauge', x: 0, y: 0, width: 3, height: 3, series, min: 0, max: 0.1 };
const ovens = { title: 'Öfen', range: '6h', panels: [panel] };

const caller = (api) => (method: string, path: string, payload?: object) =>
  api.app.inject({ method, url: `/api/v1/dashboards${path}`, payload });

describe.each(API_TARGETS)('dashboards on $name', (target) => {
  const api = useApi(target);
  const call = caller(api);

  test('one is added, read, listed, replaced and deleted', async () => {
    const created = await call('POST', '', ovens);
    const { id } = created.json();
    expect([created.statusCode, created.headers.location]).toEqual([
      201,
      `/api/v1/dashboards/${id}`,
    ]);
    const read = (await call('GET', `/${id}`)).json();
    expect(read).toEqual({ ...created.json(), ...ovens });

    expect((await call('PUT', '/zz', ovens)).statusCode).toBe(201);
    const pages = await api.pages('dashboards', { limit: 1 });
    expect(pages.map(([each]) => each.id)).toEqual([id, 'zz']);

    expect((await call('PUT', `/${id}`, { ...read, range: undefined })).statusCode).toBe(200);
    expect((await call('GET', `/${id}`)).json()).not.toHaveProperty('range');
    expect((await call('DELETE', `/${id}`)).statusCode).toBe(204);
    expectProblem(await call('GET', `/${id}`), 404, 'unknown_dashboard', id);
    expectProblem(await call('DELETE', `/${id}`), 404, 'unknown_dashboard', id);
  });

  test('panels follow a device that is renamed, and others are left alone', async () => {
    await api.post('old', '{"old":1}');
    const named = (device: string) => ({
      title: 'old',
      panels: [{ ...panel, series: [{ device, sensor: 'old' }] }],
    });
    await call('PUT', '/renamed', named('old'));
    const other = (await call('PUT', '/other', named('older'))).json();
    await api.app.inject({
      method: 'POST',
      url: '/api/v1/devices/rename?device=old',
      payload: { to: 'new' },
    });
    await expect
      .poll(async () => (await call('GET', '/renamed')).json())
      .toMatchObject(named('new'));
    expect((await call('GET', '/other')).json()).toEqual(other);
  });

  test('of editors who start from one revision, only one saves', async () => {
    const read = (await call('PUT', '/shared', ovens)).json();
    const saves = await Promise.all(
      ['a', 'b', 'c'].map((title) => call('PUT', '/shared', { ...read, title })),
    );
    expect(saves.map(({ statusCode }) => statusCode).sort()).toEqual([200, 409, 409]);
    const winner = saves.find(({ statusCode }) => statusCode === 200).json();
    expect((await call('GET', '/shared')).json()).toEqual(winner);
    expectProblem(await call('PUT', '/shared', ovens), 409, 'dashboard_conflict', 'revision');
    expectProblem(await call('POST', '', winner), 409, 'dashboard_conflict', 'shared');

    await call('DELETE', '/shared');
    expectProblem(await call('PUT', '/shared', winner), 409, 'dashboard_conflict', 'deleted');
    await call('PUT', '/shared', ovens);
    expectProblem(await call('PUT', '/shared', read), 409, 'dashboard_conflict', 'saved at');
  });
});

describe('the bounds of dashboards', () => {
  const api = useApi(ENGINE_PACKED);
  const call = caller(api);
  const withPanel = (change: object) => ({ panels: [panel, { ...panel, ...change }] });
  const long = Array(50).fill({ device: 'd'.repeat(1024), sensor: 's'.repeat(1024) });

  test.each([
    ['"title"', { title: '' }],
    ['"range"', { range: '6 hours' }],
    ['"colour"', { colour: 'red' }],
    ['"panels"', { panels: Array(49).fill(panel) }],
    ['"panels[1].type"', withPanel({ type: 'pie' })],
    ['"panels[1].width"', withPanel({ x: 10 })],
    ['"panels[1].series"', withPanel({ series: [...series, ...series] })],
    ['"panels[1].max"', withPanel({ min: 1 })],
    ['"panels[1].high"', withPanel({ low: 2, high: 1 })],
    ['131072 bytes', { panels: Array(2).fill({ ...panel, type: 'table', series: long }) }],
  ])('a fault is named: %s', async (named, change) => {
    expectProblem(await call('POST', '', { ...ovens, ...change }), 400, 'invalid_body', named);
  });

  test('past their number, only the existing ones can be saved', async () => {
    const saved = { definition: JSON.stringify(ovens), revision: 'r', updatedMs: 0 };
    const ids = Array.from({ length: DASHBOARDS_MAX }, (_, at) => `d${at}`);
    await Promise.all(ids.map((id) => api.store.dashboards.add({ ...saved, id })));
    expectProblem(await call('POST', '', ovens), 409, 'dashboard_conflict', 'limit');
    expect((await call('PUT', '/d0', { ...ovens, revision: 'r' })).statusCode).toBe(200);
  });
});
