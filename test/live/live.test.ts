/** GET /live, from the process that takes the messages and from another one on the same store. */
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { STREAMS_MAX } from '../../api/live-streams.ts';
import { API_TARGETS, expectProblem, startApi } from '../api/api.ts';
import { useDatabase } from '../store/targets.ts';
import { openStream } from './stream.ts';

describe.each(API_TARGETS)('$name', (target) => {
  const database = useDatabase(target);
  const urls = {};
  let writer, other;
  const send = async (topic, body) =>
    expect((await writer.post(topic, JSON.stringify(body))).statusCode).toBe(200);

  beforeAll(async () => {
    writer = await startApi(await database.open());
    other = await startApi(await database.open());
    urls['the same'] = await writer.app.listen({ host: '127.0.0.1', port: 0 });
    urls['another'] = await other.app.listen({ host: '127.0.0.1', port: 0 });
  });
  afterAll(() => Promise.all([writer?.app.close(), other?.app.close()]));

  // Or the next stream could get the last readings of the test before.
  const idle = async () => {
    await expect.poll(() => writer.store.commitTap.follower).toBeUndefined();
  };

  describe.each(['the same', 'another'])('in %s process', (where) => {
    beforeEach(idle);
    const name = (device: string) => `${where.length}/${device}`;

    test('a new device shows with its values as in /latest', async () => {
      const stream = await openStream(urls[where]);
      const body = '{"a":9007199254740993,"b":"004170","c":true,"d":-0.0,"e":"x\\n\\ny","f":1.5}';
      await writer.post(name('new'), body);
      await stream.until(1.5);
      const latest = await writer.get('latest', { device: name('new') });
      expect(`{"data":[${stream.texts()}],"next":null}`).toBe(latest.body);
      expect(stream.texts()[0]).toContain('9007199254740993');
    });

    test('a new device is told of once, backfill too, and a crowd of them is a gap', async () => {
      const stream = await openStream(urls[where], 'newDevices=true&readings=false');
      const [first, second] = ['first', 'second'].map(name);
      const told = () => stream.items('device').map(({ device }) => device);
      await send(first, { t: 1 });
      await expect.poll(told).toContain(first);
      await send(first, { t: 2, u: 2 });
      await send(second, { ts: Date.now() - 86_400_000, t: 1 });
      await expect.poll(told).toContain(second);
      expect(told().filter((device) => device === first)).toEqual([first]);

      const payload = Array.from({ length: 50 }, (_, i) => `${name(`crowd${i}`)} t=1`).join('\n');
      expect(stream.items('gap')).toEqual([]);
      await fetch(`${urls['the same']}/write`, { method: 'POST', body: payload });
      await expect.poll(() => stream.items('gap')).toEqual([{}]);
    });

    test('devices, tags and sensors narrow the stream, and a tag follows edits', async () => {
      const [a, b, c] = ['a', 'b', 'c'].map(name);
      for (const device of [a, b, c]) await send(device, { t: 0, u: 0 });
      await writer.editor.changeDevice(b, { tags: [where] });
      const stream = await openStream(urls[where], `device=${a}&tag=${where}&sensor=t`);
      await send(c, { t: 1 });
      await send(a, { u: 2, t: 3 });
      await send(b, { u: 4, t: 5 });
      expect(await stream.until(5)).toEqual([3, 5]);
      await writer.editor.changeDevice(b, { tags: [] });
      await writer.editor.changeDevice(c, { tags: [where] });
      await expect
        .poll(async () => (await send(c, { t: 6 }), stream.values()))
        .toEqual(expect.arrayContaining([6]));
      await send(b, { t: 7 });
      await send(c, { t: 8 });
      expect(await stream.until(8)).not.toContain(7);
    });

    test('old times, imports and replays are not live', async () => {
      const device = name('past');
      const stream = await openStream(urls[where]);
      await send(device, [
        { ts: Date.now() - 3_600_000, v: 1 },
        { ts: Date.now() - 20_000, v: 2 },
      ]);
      const payload = `time,v\n${new Date().toISOString()},3\n`;
      const url = `/api/v1/imports?device=${device}`;
      const { id } = (await writer.app.inject({ method: 'POST', url, payload })).json();
      await expect.poll(async () => (await writer.get(`imports/${id}`)).json().state).toBe('done');
      await writer.pipeline.replay(device, Buffer.from('{"v":4}'), { ms: Date.now(), nanos: 1 });
      await send(device, { v: 5 });
      expect(await stream.until(5)).toEqual([2, 5]);
      expect((await writer.pages('readings', { device, sensor: 'v' })).flat()).toHaveLength(5);
    });

    test('a burst comes whole and in order, and `every` keeps the newest', async () => {
      const [all, paced] = [
        await openStream(urls[where]),
        await openStream(urls[where], 'every=1s'),
      ];
      const numbers = Array.from({ length: 3000 }, (_, at) => at);
      const ts = Date.now() - numbers.length;
      await send(
        name('burst'),
        numbers.map((v) => ({ ts: ts + v, v })),
      );
      expect(await all.until(2999)).toEqual(numbers);
      expect(await paced.until(2999)).toEqual([2999]);
    });
  });

  test('a reading shows only once it is on disk', async () => {
    const stream = await openStream(urls['the same']);
    const batches = await writer.store.openWriter();
    const batch = batches.newBatch();
    batch.add(batches.registerSensor('held', 'v'), Date.now(), 0, 1, true);
    let isRefused = true;
    batch.attach({ prepare: async () => (isRefused ? Promise.reject(new Error('no')) : []) });
    await expect(batches.commit(batch)).rejects.toThrow('no');
    const next = batches.newBatch();
    next.add(batches.registerSensor('held', 'w'), Date.now(), 0, 2);
    await batches.commit(next);
    isRefused = false;
    await batches.commit(batch);
    expect(await stream.until(1)).toEqual([2, 1]);
    expect(stream.items()[1].quality).toBe('bad');
  });

  test('a client that does not read gets the newest value later, and not all', async () => {
    const stream = await openStream(urls['the same']);
    stream.response.pause();
    const padding = 'x'.repeat(500_000);
    for (let at = 0; at < 50; at++) await send('slow', { text: `${at} ${padding}`, at });
    stream.response.resume();
    await stream.until(49);
    await expect.poll(() => stream.values().includes(`49 ${padding}`)).toBe(true);
    expect(stream.texts().length).toBeLessThan(80);
  });

  test('a stream whose tags could not be read at first is told of the gap', async () => {
    await send('unlucky', { v: 0 });
    await writer.editor.changeDevice('unlucky', { tags: ['unlucky'] });
    const devices = vi.spyOn(writer.store, 'devices').mockImplementation(() => {
      throw new Error('the store is away');
    });
    const stream = await openStream(urls['the same'], 'tag=unlucky');
    devices.mockRestore();
    await expect.poll(() => stream.items('gap')).toHaveLength(1);
    await send('unlucky', { v: 1 });
    expect(await stream.until(1)).toEqual([1]);
  });

  test('nothing follows the commits once the streams have closed', idle);

  test('bad parameters are named', async () => {
    await send('known', { v: 1 });
    const get = (query) => fetch(`${urls['the same']}/api/v1/live?${query}`).then((r) => r.json());
    expect(await get('device=known&device=nobody')).toMatchObject({ code: 'unknown_device' });
    expect(await get('device=known&sensor=t')).toMatchObject({ code: 'unknown_sensor' });
    expect(await get('sensor=none')).toMatchObject({ code: 'unknown_sensor' });
    expectProblem(await writer.get('live', { every: 'often' }), 400, 'invalid_parameter', 'every');
  });

  test('streams are limited, leave other reads alone, and end at a shutdown', async () => {
    const open = () => openStream(urls['another'], 'readings=false');
    const streams = await Promise.all(Array.from({ length: STREAMS_MAX }, open));
    expectProblem(await other.get('live'), 503, 'server_busy', `${STREAMS_MAX}`);
    expect((await other.get('devices')).statusCode).toBe(200);
    await other.app.close();
    await expect.poll(() => streams.every(({ response }) => response.complete)).toBe(true);
  });
});
