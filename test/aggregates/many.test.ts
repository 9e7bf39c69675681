/** GET /aggregates/series and GET /states. */
import { beforeAll, describe, expect, test } from 'vitest';
import { API_TARGETS, expectProblem, useApi } from '../api/api.ts';
import { reading, T0, write } from '../store/targets.ts';

const HOUR_MS = 3_600_000;
const iso = (hours) => new Date(T0 + hours * HOUR_MS).toISOString();
const at = (pairs) =>
  pairs.map(([hours, value, bad]) => reading(T0 + hours * HOUR_MS, value, 0, bad));

describe.each(API_TARGETS)('on $name', (target) => {
  const api = useApi(target);
  const series = async (query: string) => {
    const items = [];
    for (let cursor = ''; cursor !== null;) {
      const page = (
        await api.get('aggregates/series', `${query}&limit=1${cursor && `&cursor=${cursor}`}`)
      ).json();
      items.push(...page.data);
      cursor = page.next;
    }
    return items;
  };

  beforeAll(async () => {
    const devices = [
      [
        'a',
        ['line:1', 'oven'],
        [
          [0, 10],
          [0.1, 10],
          [0.2, 10],
          [1, 12],
        ],
      ],
      ['b', ['line:1'], [[0.5, 20]]],
      ['c', ['line:2', 'oven'], [[1, 50]]],
      ['d', [], [[0, 1000]]],
    ];
    for (const [device, tags, readings] of devices) {
      await write(api.store, device, 'temp', at(readings));
      await write(api.store, device, 'amps', at([[0, 1]]));
      await api.store.edits.changeDevice(device, { tags });
    }
  });

  test('many sensors come by name or tag, each with its own buckets', async () => {
    expect(await series('device=d&tag=line:2&sensor=temp&every=1h')).toEqual([
      { device: 'c', sensor: 'temp', unit: null, buckets: [{ ts: iso(1), avg: 50 }] },
      { device: 'd', sensor: 'temp', unit: null, buckets: [{ ts: iso(0), avg: 1000 }] },
    ]);
    const names = (await series('tag=oven')).map(({ device, sensor }) => `${device} ${sensor}`);
    expect(names).toEqual(['a amps', 'a temp', 'c amps', 'c temp']);
    const page = (
      await api.get('aggregates/series', `device=a&from=${iso(0)}&to=${iso(4)}&points=2`)
    ).json();
    expect(page).toMatchObject({ every: '2h', data: [{}, { buckets: [{ avg: 10.5 }] }] });
  });

  test('the mean of each line weighs its sensors alike, and amounts add up', async () => {
    expect(await series('sensor=temp&groupBy=tag:line&every=1h&fn=avg,count,max')).toEqual([
      {
        group: 'line:1',
        sensors: 2,
        buckets: [
          { ts: iso(0), avg: 15, count: 4, max: 20 },
          { ts: iso(1), avg: 12, count: 1, max: 12 },
        ],
      },
      { group: 'line:2', sensors: 1, buckets: [{ ts: iso(1), avg: 50, count: 1, max: 50 }] },
    ]);
    expect(await series('sensor=temp&groupBy=all&fn=last&across=sum')).toEqual([
      { group: 'all', sensors: 4, buckets: [{ ts: iso(0), last: 1082 }] },
    ]);
  });

  test("without `to`, a quiet sensor's value holds until its group's last reading", async () => {
    const buckets = async (query) =>
      (await series(`sensor=temp&tag=line:1&groupBy=all&${query}`))[0].buckets;
    expect(await buckets('every=1h&fn=last&across=sum&fill=previous')).toEqual([
      { ts: iso(0), last: 30 },
      { ts: iso(1), last: 32 },
    ]);
    expect(await buckets(`from=${iso(0.75)}&fn=integral`)).toEqual([
      { ts: iso(0.75), integral: (10 + 20) * 900 },
    ]);
  });

  test.each([
    ['groupBy=all&fn=p95', 400, 'invalid_parameter', '"across"'],
    ['groupBy=line', 400, 'invalid_parameter', '"line"'],
    ['points=5', 400, 'invalid_parameter', '"points"'],
    ['every=1ms&fill=null&device=a', 400, 'invalid_parameter', '10,000 buckets'],
    ['device=nobody', 404, 'unknown_device', '"nobody"'],
    ['sensor=nothing', 404, 'unknown_sensor', '"nothing"'],
  ])('%s is refused', async (query, status, code, named) => {
    expectProblem(await api.get('aggregates/series', query), status, code, named);
  });

  test('time in each state gives run hours and downtime', async () => {
    const sent = [
      [-30, 'run'],
      [1, 'run'],
      [2, 'down'],
      [2.25, 'x', true],
      [2.5, 'run'],
      [5, 'down'],
      [6, false],
    ];
    await write(api.store, 'press', 'state', at(sent));
    const states = async (query) => {
      const range = { device: 'press', sensor: 'state', from: iso(0), to: iso(7) };
      const items = (await api.pages('states', { ...range, ...query })).flat();
      return items.map(({ ts, value, seconds, entries }) => [
        (Date.parse(ts) - T0) / HOUR_MS,
        value,
        seconds / 3600,
        entries,
      ]);
    };
    expect(await states({})).toEqual([
      [0, 'run', 4.5, 1],
      [0, 'down', 1.5, 2],
      [0, false, 1, 1],
    ]);
    for (const limit of [1, 2, 100]) {
      expect(await states({ every: '3h', limit })).toEqual([
        [0, 'run', 2.5, 1],
        [0, 'down', 0.5, 1],
        [3, 'run', 2, 0],
        [3, 'down', 1, 1],
        [6, false, 1, 1],
      ]);
    }
    expect(await states({ timeout: '1h' })).toEqual([
      [0, null, 2.5, 1],
      [0, 'run', 2, 2],
      [0, 'down', 1.5, 2],
      [0, false, 1, 1],
    ]);
  });

  test('a measurement has too many states, and says so', async () => {
    await write(
      api.store,
      'press',
      'force',
      Array.from({ length: 1002 }, (_, n) => reading(T0 + n, n)),
    );
    expectProblem(
      await api.get('states', { device: 'press', sensor: 'force' }),
      400,
      'invalid_parameter',
      'different values',
    );
  });
});
