/** The cases that are easy to get wrong, each with its right value. */
import { describe, expect, test, vi } from 'vitest';
import { Aggregation } from '../../services/aggregates/aggregation.ts';
import { Distribution, EXACT_COUNT_MAX } from '../../services/aggregates/percentiles.ts';
import { API_TARGETS, expectProblem, useApi } from '../api/api.ts';
import { DAY_MS, reading, T0, write } from '../store/targets.ts';

const HOUR_MS = 3_600_000;
const hourly = (fromMs, values) => values.map((value, at) => reading(fromMs + at * HOUR_MS, value));

describe.each(API_TARGETS)('GET /aggregates on $name', (target) => {
  const api = useApi(target);
  const ask = async (device, query) =>
    (await api.pages('aggregates', { device, sensor: 's', ...query })).flat();
  const column = async (device, query) => (await ask(device, query)).map((it) => it[query.fn]);

  test("follows Vienna's clock through a year, and other zones to the quarter hour", async () => {
    const [from, to] = [Date.parse('2026-01-01T00:00+01:00'), Date.parse('2026-12-01T00:00+01:00')];
    const hours = (to - from) / HOUR_MS;
    await write(api.store, 'year', 's', hourly(from, Array(hours).fill(1)));
    const query = { fn: 'count', tz: 'Europe/Vienna', every: '1d', fill: 'null' };
    const odd = (days) => days.slice(1, -1).filter(({ count }) => count !== 24);

    expect(odd(await ask('year', query))).toEqual([
      { ts: '2026-03-28T23:00:00.000Z', count: 23 },
      { ts: '2026-10-24T22:00:00.000Z', count: 25 },
    ]);
    const shifts = await ask('year', { ...query, offset: '6h' });
    expect(odd(shifts)).toEqual([
      { ts: '2026-03-28T05:00:00.000Z', count: 23 },
      { ts: '2026-10-24T04:00:00.000Z', count: 25 },
    ]);
    expect(shifts.reduce((sum, { count }) => sum + count, 0)).toBe(hours);
    for (const [day, next, count] of [
      ['03-29', '03-30', 23],
      ['10-25', '10-26', 25],
    ]) {
      const range = { from: `2026-${day}`, to: `2026-${next}` };
      expect(await column('year', { ...query, ...range, every: '1h' })).toEqual(
        Array(count).fill(1),
      );
    }
    expect(await column('year', { ...query, every: '1mo', to: '2026-04-01' })).toEqual([
      744, 672, 743,
    ]);
    expect((await ask('year', { ...query, every: '1w' }))[1].ts).toBe('2026-01-04T23:00:00.000Z');
    expect((await ask('year', { ...query, tz: 'Asia/Kathmandu' }))[1].ts).toBe(
      '2026-01-01T18:15:00.000Z',
    );
  });

  test("carries in the sensor's own last value, however old", async () => {
    await write(api.store, 'held', 'other', [reading(T0 - 1, 999)]);
    await write(api.store, 'held', 's', [
      reading(T0 - 400 * DAY_MS, 10),
      reading(T0 - 5, 'FAULT'),
      reading(T0 - 4, 77, 0, true),
      reading(T0 + 1.5 * HOUR_MS, 20),
    ]);
    await write(api.store, 'fresh', 'other', [reading(T0 - 1, 999)]);
    await write(api.store, 'fresh', 's', [reading(T0 + 1.5 * HOUR_MS, 20)]);
    const query = { from: T0, to: T0 + 3 * HOUR_MS, every: '1h' };
    expect(await column('held', { ...query, fn: 'avg', fill: 'previous' })).toEqual([10, 20, 20]);
    expect(await column('held', { ...query, fn: 'twa' })).toEqual([10, 15, 20]);
    expect(await column('held', { ...query, fn: 'integral' })).toEqual([36_000, 54_000, 72_000]);
    expect(await column('fresh', { ...query, fn: 'avg', fill: 'previous' })).toEqual([
      null,
      20,
      20,
    ]);
    expect(await column('fresh', { ...query, fn: 'integral', fill: 'null' })).toEqual([
      null,
      36_000,
      72_000,
    ]);
  });

  test('holds no value into the future', async () => {
    const startMs = Date.now() - 10_000;
    await write(api.store, 'now', 's', [reading(startMs, 2)]);
    const [integral] = await column('now', { from: startMs, to: 'now+1d', fn: 'integral' });
    expect(integral).toBeGreaterThanOrEqual(20);
    expect(integral).toBeLessThanOrEqual((2 * (Date.now() + 1 - startMs)) / 1000);
  });

  test.each(['asc', 'desc'])('passes over times when nothing holds, in %s order', async (order) => {
    await write(api.store, 'brief', 's', [reading(T0, 2)]);
    const query = { device: 'brief', sensor: 's', fn: 'twa', every: '1ms', order, limit: 2 };
    const { data } = (await api.get('aggregates', { ...query, from: 0, to: '2100-01-01' })).json();
    expect(data).toMatchObject([{ twa: 2 }, { twa: 2 }]);
    expect(await ask('brief', { ...query, from: 0, to: T0 + 1 })).toMatchObject([{ twa: 2 }]);
  });

  test('reads little of a dense past for a page that starts in a sparse one', async () => {
    const dense = Array.from({ length: 3000 }, (_, at) => reading(T0 + at, at));
    const sparse = Array.from({ length: 8 }, (_, at) => reading(T0 + 10 ** (at + 4), -1));
    await write(api.store, 'burst', 's', [...dense, ...sparse]);
    const real = Aggregation.prototype.ascending;
    let workedOut = 0;
    const spy = vi.spyOn(Aggregation.prototype, 'ascending').mockImplementation(async function* (
      ...args
    ) {
      for await (const row of real.apply(this, args)) yield (workedOut++, row);
    });
    const query = { device: 'burst', sensor: 's', every: '1ms', order: 'desc', limit: 10 };
    const { data } = (await api.get('aggregates', query).finally(() => spy.mockRestore())).json();
    expect(data.map(({ avg }) => avg)).toEqual([...Array(8).fill(-1), 2999, 2998]);
    expect(workedOut).toBeLessThan(500);
  });

  test('follows a counter across a reset, and its buckets add up', async () => {
    await write(api.store, 'meter', 's', hourly(T0, [500, 510, 2, 7]));
    expect(await column('meter', { fn: 'increase' })).toEqual([17]);
    expect(await column('meter', { fn: 'increase', every: '1h', limit: 1 })).toEqual([0, 10, 2, 5]);
  });

  test('skips text, gives first and last as sent, and counts a repeated message once', async () => {
    await write(api.store, 'mixed', 's', hourly(T0, [4, 'FAULT', 6]));
    expect(await ask('mixed', { fn: 'avg,count,stddev' })).toMatchObject([
      { avg: 5, count: 3, stddev: Math.SQRT2 },
    ]);
    await write(api.store, 'codes', 's', hourly(T0, ['004170', 9_007_199_254_740_993n, '=1+1']));
    const reply = await api.get('aggregates', {
      device: 'codes',
      sensor: 's',
      fn: 'first,last',
      every: '2h',
    });
    expect(reply.body).toContain('"first":"004170","last":9007199254740993}');
    const csv = await api.get('aggregates', {
      device: 'codes',
      sensor: 's',
      fn: 'last,avg',
      from: T0 + 2 * HOUR_MS,
      format: 'csv',
    });
    expect(csv.body).toMatch(/^ts,last,avg\n2026-01-01T02:00:00.000Z,"?'=1\+1"?,\n$/);
    await Promise.all(Array.from({ length: 50 }, () => api.post('echo', `{"ts":${T0},"s":3}`)));
    expect(await ask('echo', { fn: 'count,sum' })).toMatchObject([{ count: 1, sum: 3 }]);
  });

  test('shows a late, a corrected and a deleted reading at once, as /latest does', async () => {
    const state = async () => [
      ...(await column('late', { fn: 'sum', every: '1d' })),
      (await api.get('latest', { device: 'late' })).json().data[0].value,
    ];
    await api.post('late', `{"ts":${T0 + 2000},"s":1}`);
    if (api.store.isEngine) await api.store.compact();
    await api.post('late', `{"ts":${T0 + 1000},"s":10}`);
    expect(await state()).toEqual([11, 1]);
    await api.post('late', `{"ts":${T0 + 2000},"s":2}`);
    expect(await state()).toEqual([12, 2]);
    const url = `/api/v1/readings?device=late&sensor=s&from=${T0 + 2000}&to=now`;
    expect((await api.app.inject({ method: 'DELETE', url })).statusCode).toBe(204);
    expect(await state()).toEqual([10, 10]);
  });

  test('gives at most `points` buckets, and says how wide they are', async () => {
    await write(api.store, 'chart', 's', hourly(T0 + 1, Array(100).fill(1)));
    for (const [points, every] of [
      [1, '1mo'],
      [2, '4d'],
      [25, '4h'],
      [99, '2h'],
      [100, '1h'],
      [1000, '10m'],
    ]) {
      const page = (
        await api.get('aggregates', {
          device: 'chart',
          sensor: 's',
          fn: 'count',
          fill: 'null',
          points,
        })
      ).json();
      expect([page.every, page.next]).toEqual([every, null]);
      expect(page.data.length).toBeLessThanOrEqual(points);
      expect(page.data.reduce((sum, { count }) => sum + count, 0)).toBe(100);
    }
  });

  test.each([
    [{ fn: 'avg,median' }, '"median"'],
    [{ fn: 'p101' }, '"p101"'],
    [{ fn: 'constructor' }, '"constructor"'],
    [{ every: '0s' }, '"every"'],
    [{ every: '1h', points: 5 }, '"points"'],
    [{ tz: 'Mars/Olympus' }, '"Mars/Olympus"'],
    [{ offset: 'six' }, '"offset"'],
    [{ every: '1ms', fill: 'null', from: 0, to: 'now', format: 'csv' }, '10,000,000 buckets'],
  ])('refuses %o, and names the cause', async (query, named) => {
    await write(api.store, 'any', 's', [reading(T0, 1)]);
    expectProblem(
      await api.get('aggregates', { device: 'any', sensor: 's', ...query }),
      400,
      'invalid_parameter',
      named,
    );
  });
});

test('past the exact count, a percentile is within its stated bound', () => {
  const distribution = new Distribution();
  const count = EXACT_COUNT_MAX + 101;
  const numberAt = (rank) => (rank - 300_000) * 0.37;
  for (let rank = count - 1; rank >= 0; rank--) distribution.add(numberAt(rank));
  for (const percent of [0, 1, 25, 50, 99.9, 100]) {
    const exact = numberAt((percent / 100) * (count - 1));
    expect(Math.abs(distribution.percentile(percent) / exact - 1)).toBeLessThan(0.0005);
  }
});
