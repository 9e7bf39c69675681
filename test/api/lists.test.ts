import { beforeAll, describe, expect, test } from 'vitest';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

describe.each(API_TARGETS)('lists on $name', (target) => {
  const api = useApi(target);
  const devices = ['Line/Öven', 'line/1', 'line/2', 'pump'];
  const items = async (route, query) => (await api.pages(route, query)).flat();
  const pairs = async (route, query) =>
    (await items(route, query)).map((s) => `${s.device} ${s.sensor}`);
  let startMs;

  beforeAll(async () => {
    for (const route of ['devices', 'sensors', 'latest', 'dead-letters']) {
      expect((await api.get(route)).json()).toEqual({ data: [], next: null });
    }
    startMs = Date.now();
    for (const device of devices) {
      await api.post(encodeURI(device), '{"ts":1767225600000,"a":1,"b":"OPEN"}');
    }
    await api.post('pump', '{"ts":1767225601000,"a":true}');
    await api.post('pump', '{"ts":1767225500000,"a":7}');
    await api.post('pump/rate', '{"value":9007199254740993,"unit":"l/h"}');
    await api.store.edits.changeDevice('line/2', { tags: ['hall:east'] });
  });

  test.each(['devices', 'sensors', 'latest'])(
    '/%s is the same at every page size',
    async (route) => {
      const whole = await items(route);
      expect(whole).toHaveLength(route === 'devices' ? 4 : 9);
      for (const limit of [1, 2, 3, 4, 9]) {
        const pages = await api.pages(route, { limit });
        expect(pages.flat()).toEqual(whole);
        expect(pages).toHaveLength(Math.ceil(whole.length / limit));
      }
      expectProblem(await api.get(route, { cursor: 'x' }), 400, 'invalid_cursor');
      expectProblem(await api.get(route, { name: 'x' }), 400, 'unknown_parameter', 'name');
    },
  );

  test('/devices searches names and tags', async () => {
    const names = async (query) =>
      (await items('devices', { ...query, limit: 1 })).map((d) => d.device);
    expect(await names({})).toEqual(devices);
    expect(await names({ q: 'LINE/' })).toEqual(devices.slice(0, 3));
    expect(await names({ q: 'öv' })).toEqual(['Line/Öven']);
    expect(await names({ q: '.*' })).toEqual([]);
    expect(await names({ q: 'line', tag: 'hall:east' })).toEqual(['line/2']);
    expect(await names({ tag: 'hall' })).toEqual([]);
  });

  test('/devices shows the arrival of the last message, and a wrong clock', async () => {
    const [before] = await items('devices', { q: 'line/1' });
    expect(before).toMatchObject({ tags: [], wrongClock: false, wrongClockAt: null });
    expect(Date.parse(before.lastSeen)).toBeGreaterThanOrEqual(startMs);
    await api.post('line/1', '{"ts":86400,"a":1}');
    const [after] = await items('devices', { q: 'line/1' });
    expect(after).toMatchObject({ wrongClock: true, wrongClockAt: after.lastSeen });
  });

  test('/sensors has the id, the unit and the kind of the newest reading', async () => {
    const id = expect.stringMatching(/^[\da-f]{8}-[\da-f]{4}-5[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/);
    expect(await items('sensors', { device: 'pump', limit: 2 })).toEqual([
      { device: 'pump', sensor: 'a', id, kind: 'boolean', unit: null },
      { device: 'pump', sensor: 'b', id, kind: 'text', unit: null },
      { device: 'pump', sensor: 'rate', id, kind: 'integer', unit: 'l/h' },
    ]);
    expectProblem(await api.get('sensors', { device: 'line' }), 404, 'unknown_device', 'line');
  });

  test('/latest filters by device, by sensor or by both', async () => {
    expect(await items('latest', { device: 'pump', sensor: 'a' })).toEqual([
      { device: 'pump', sensor: 'a', ts: '2026-01-01T00:00:01.000Z', value: true },
    ]);
    expect(await pairs('latest', { device: 'pump', limit: 1 })).toEqual([
      'pump a',
      'pump b',
      'pump rate',
    ]);
    expect(await pairs('latest', { sensor: 'b', limit: 3 })).toEqual(devices.map((d) => `${d} b`));
    expect((await api.get('latest', { sensor: 'rate' })).body).toContain(
      '"value":9007199254740993}',
    );
    expectProblem(await api.get('latest', { device: 'x' }), 404, 'unknown_device');
    expectProblem(await api.get('latest', { sensor: 'x' }), 404, 'unknown_sensor');
    expectProblem(await api.get('latest', { device: 'pump', sensor: 'x' }), 404, 'unknown_sensor');
  });

  test('/dead-letters has the newest first, and large ones shorten a page', async () => {
    const payloads = Array.from({ length: 16 }, (_, i) =>
      Buffer.alloc(i < 14 ? 2 ** 20 : 3, 0xff - i),
    );
    for (const [i, payload] of payloads.entries()) {
      const topic = Buffer.from(`broken/${i}`);
      api.pipeline.accept(
        api.pipeline.topics.find(topic, 0, topic.length),
        payload,
        0,
        payload.length,
      );
    }
    await api.pipeline.drain();
    const topics = payloads.map((_, i) => `broken/${i}`);
    const pages = await api.pages('dead-letters');
    expect(pages).toHaveLength(2);
    expect(pages.flat().map(({ topic }) => topic)).toEqual(topics.toReversed());
    expect(pages[0][0]).toEqual({
      id: expect.any(String),
      ts: expect.stringMatching(/^\d{4}-.*Z$/),
      topic: 'broken/15',
      payload: payloads[15].toString('base64'),
      reason: expect.stringMatching(/binary|UTF-8/),
    });
    const rising = await items('dead-letters', { order: 'asc', limit: 8 });
    expect(rising.map(({ topic }) => topic)).toEqual(topics);
  });
});
