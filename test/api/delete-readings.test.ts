import { describe, expect, test } from 'vitest';
import { DAY_MS, reading, T0, write } from '../store/targets.ts';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

describe.each(API_TARGETS)('DELETE /readings on $name', (target) => {
  const api = useApi(target);
  const remove = (query) =>
    api.app.inject({ method: 'DELETE', url: `/api/v1/readings?${new URLSearchParams(query)}` });
  const values = async (route, sensor) =>
    (await api.get(route, { device: 'd', sensor })).json().data.map(({ value }) => value);

  test('removes a range to the nanosecond, across buckets, of one sensor only', async () => {
    const last = T0 + 9000 * DAY_MS;
    const readings = [reading(T0, 1), reading(T0, 2, 1), reading(T0 + DAY_MS, 3), reading(last, 4)];
    for (const sensor of ['s', 'other']) await write(api.store, 'd', sensor, readings);
    const sensor = { device: 'd', sensor: 's' };
    expect((await remove({ ...sensor, from: `${T0}.000001`, to: last })).statusCode).toBe(204);
    expect(await values('readings', 's')).toEqual([1, 4]);
    expect((await remove({ ...sensor, from: last, to: `${2n ** 63n}` })).statusCode).toBe(204);
    expect(await values('latest', 's')).toEqual([1]);
    expect(await values('readings', 'other')).toEqual([1, 2, 3, 4]);

    await write(api.store, 'd', 's', [reading(last, 5)]);
    expect(await values('readings', 's')).toEqual([1, 5]);
  });

  test('needs both ends and a known sensor', async () => {
    expectProblem(
      await remove({ device: 'd', sensor: 's', from: 0 }),
      400,
      'missing_parameter',
      'to',
    );
    expectProblem(
      await remove({ device: 'x', sensor: 's', from: 0, to: 1 }),
      404,
      'unknown_device',
    );
  });
});
