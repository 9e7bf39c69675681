import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { MESSAGE_BYTES_MAX } from '../../services/ingestion.ts';
import { StoreUnavailableError } from '../../services/store/store.ts';
import { API_TARGETS, expectProblem, startApi } from '../api/api.ts';
import { useDatabase } from '../store/targets.ts';

describe.each(API_TARGETS)('on $name', (target) => {
  const database = useDatabase(target);
  let api, other;
  beforeAll(async () => {
    api = await startApi(await database.open());
    other = await startApi(await database.open());
  });
  afterAll(() => Promise.all([api?.app.close(), other?.app.close()]));

  const send = (method, route, payload?, headers?, { app } = api) =>
    app.inject({ method, url: `/api/v1/${route}`, payload, headers });
  const letters = async (query) => (await api.pages('dead-letters', query)).flat();
  const readings = async (device, sensor) =>
    (await api.pages('readings', { device, sensor })).flat();
  const replay = async (body) => (await send('POST', 'dead-letters/replay', body)).json();
  const preview = async (body) => (await send('POST', 'mappings/preview', body)).json();

  /** As one read from a socket brings them. */
  async function publish(name, ...payloads) {
    const { pipeline } = api;
    const topic = pipeline.topics.find(Buffer.from(name), 0, Buffer.byteLength(name));
    pipeline.noteArrival();
    for (const bytes of payloads.map((payload) => Buffer.from(payload))) {
      pipeline.accept(topic, bytes, 0, bytes.length);
    }
    await pipeline.drain();
  }

  describe('a mapping', () => {
    const oven = {
      topic: 'plant/+oven',
      device: '{oven}',
      sensors: [{ value: '$.t', name: 'temp', unit: '°C', scale: '0.10' }],
    };

    test('counts from the moment it is saved until it is deleted, and in other processes', async () => {
      const sensors = async () => (await api.pages('sensors')).flat().map((s) => s.device + s.unit);
      await publish('plant/a', '{"t":1}', '{"t":2}');
      const created = await send('POST', 'mappings', oven);
      const saved = created.json();
      expect(created.statusCode).toBe(201);
      expect(saved).toMatchObject({ ...oven, enabled: true, priority: 0 });
      expect((await api.app.inject(created.headers.location)).json()).toEqual(saved);
      await publish('plant/a', '{"t":3}');
      expect(await readings('a', 'temp')).toMatchObject([{ value: 0.3 }]);
      expect(await sensors()).toContain('a°C');

      const device = () =>
        other.pipeline.preview('plant/b', Buffer.from('{"t":1}')).samples[0].device;
      await expect.poll(device).toBe('b');
      const edited = await send('PUT', `mappings/${saved.id}`, { ...saved, device: 'x{oven}' });
      expect(edited.statusCode).toBe(200);
      await expect.poll(device).toBe('xb');
      expect((await send('DELETE', `mappings/${saved.id}`)).statusCode).toBe(204);
      await expect.poll(device).toBe('plant/b');
      await publish('plant/a', '{"t":4}');
      expect((await readings('plant/a', 't')).map(({ value }) => value)).toEqual([1, 2, 4]);
      expectProblem(await api.get(`mappings/${saved.id}`), 404, 'unknown_mapping');
    });

    test('may ignore its topic, is listed in order, and is there after a restart', async () => {
      await send('PUT', 'mappings/all', { topic: 'noise/#', ignore: true });
      await send('POST', 'mappings', { id: 'but', topic: 'noise/kept' });
      expectProblem(
        await send('POST', 'mappings', { id: 'but', topic: 'a' }),
        409,
        'mapping_conflict',
      );
      expect(await api.pages('mappings', { limit: 1 })).toMatchObject([
        [{ id: 'but' }],
        [{ id: 'all' }],
      ]);
      const restarted = await startApi(await database.open());
      expect((await restarted.post('noise/a', '{broken')).json()).toMatchObject({ stored: 0 });
      expect((await restarted.post('noise/kept', '1')).json()).toMatchObject({ stored: 1 });
      await restarted.app.close();
    });

    test.each([
      [{}, 'topic', 'is required'],
      [{ topic: 5 }, 'topic', 'must be string'],
      [{ topic: 'a', sensor: [] }, 'sensor', 'is not a field'],
      [{ topic: 'a', id: 'a b' }, 'id', 'must match'],
      [{ topic: 'a', id: 'y' }, 'id', 'differs'],
      [{ topic: 'a', sensors: [{ value: '$', scale: null }] }, 'sensors[0].scale', 'number'],
      [{ topic: 'a', sensors: [{ name: 'n' }] }, 'sensors[0].value', 'is required'],
      [{ topic: 'a/+b', device: '{c}' }, 'device', '{b}'],
    ])('such as %j is refused by its field', async (body, parameter, complaint) => {
      const reply = await send('PUT', 'mappings/x', body);
      expectProblem(reply, 400, 'invalid_body', complaint);
      expect(reply.json().parameter).toBe(parameter);
      expectProblem(await api.get('mappings/x'), 404, 'unknown_mapping');
    });

    test('must be JSON, and say so', async () => {
      const as = (type, body) => send('POST', 'mappings', body, { 'content-type': type });
      expectProblem(await as('application/json', '{'), 400, 'invalid_body', 'not JSON');
      expectProblem(await as('application/json', 'null'), 400, 'invalid_body', 'must be object');
      expectProblem(await as('text/plain', '{"topic":"a"}'), 400, 'invalid_body', 'content-type');
      const { paths } = (await api.app.inject('/openapi.json')).json();
      const { schema } = paths['/api/v1/mappings'].post.requestBody.content['application/json'];
      expect(schema.properties.sensors.items.required).toEqual(['value']);
    });
  });

  test('a preview shows what any choice of mapping would store, and stores nothing', async () => {
    const mapping = { topic: 'see/+d', device: '{d}', sensors: [{ value: '$.t', scale: 0.1 }] };
    await send('PUT', 'mappings/see', mapping);
    await send('PUT', 'mappings/off', { topic: 'see/#', ignore: true, enabled: false });
    const sample = { topic: 'see/it', payload: '{"ts":1767225600,"t":215}' };
    const ts = '2026-01-01T00:00:00.000Z';
    expect(await preview(sample)).toEqual({
      ...{ outcome: 'stored', mapping: 'see', reason: null, count: 1 },
      readings: [{ device: 'it', sensor: 't', ts, value: 21.5, unit: null }],
    });
    expect(await preview({ ...sample, mapping: null })).toMatchObject({
      mapping: null,
      readings: [{ device: 'see/it', value: 215 }],
    });
    expect(await preview({ ...sample, mapping: 'off' })).toMatchObject({ outcome: 'ignored' });
    expect(await preview({ ...sample, mapping: { ...mapping, time: '$.at' } })).toMatchObject({
      outcome: 'dead-letter',
      reason: expect.stringMatching(/^"time" needs \$\.at/),
    });
    const unset = await preview({ ...sample, payload: '{"ts":5,"t":215}' });
    expect(unset.readings).toMatchObject([{ value: 21.5 }, { sensor: 'ts', value: 5 }]);
    expect(Date.parse(unset.readings[0].ts)).toBeGreaterThan(Date.now() - 60_000);
    const exact = { topic: 'big', payload: btoa('9007199254740993'), encoding: 'base64' };
    expect((await send('POST', 'mappings/preview', exact)).body).toContain(':9007199254740993}');
    expect(await preview({ ...sample, mapping: { topic: 'else' } })).toMatchObject({
      status: 400,
      parameter: 'mapping.topic',
    });
    expect(await preview({ ...sample, mapping: 'none' })).toMatchObject({ status: 404 });
    expectProblem(await api.get('readings', { device: 'it', sensor: 't' }), 404, 'unknown_device');
  });

  describe('dead letters', () => {
    const unreadable = (value) => `{"time":"noon","v":${value}}`;
    const fix = (topic, by = api) =>
      send(
        'POST',
        'mappings',
        { topic, timeFormat: 'arrival', sensors: [{ value: '$.v' }] },
        {},
        by,
      );

    test('are filtered by topic, reason and time, and deleted the same way or by id', async () => {
      await publish('f/a/x', '{', unreadable(1));
      await publish('f/b/x', '{');
      await publish('f/b/y', '{');
      const all = await letters({ topic: 'f/#', order: 'asc' });
      expect(all).toHaveLength(4);
      expect(await letters({ topic: 'f/+/x', limit: 1 })).toEqual(all.slice(0, 3).reverse());
      expect((await send('GET', 'dead-letters?topic=f/+/y')).json().data).toEqual([all[3]]);
      expect(await letters({ reason: 'UNREADABLE TIME' })).toEqual([all[1]]);
      const range = { from: all[1].ts, to: all[3].ts, limit: 1 };
      expect(await letters(range)).toEqual([all[2], all[1]]);
      expect(await letters({ ...range, order: 'asc' })).toEqual([all[1], all[2]]);
      expect(await letters({ from: all[1].ts, to: all[1].ts })).toEqual([]);
      expectProblem(await api.get('dead-letters', { topic: 'f#' }), 400, 'invalid_parameter');

      const byId = `dead-letters/${all[1].id}`;
      expect((await api.get(byId)).json()).toEqual(all[1]);
      expect((await send('DELETE', byId)).statusCode).toBe(204);
      expectProblem(await api.get(byId), 404, 'unknown_dead_letter');
      expectProblem(await send('DELETE', 'dead-letters'), 400, 'missing_parameter');
      expect((await send('DELETE', 'dead-letters?topic=f/b/%23')).json()).toEqual({ deleted: 2 });
      expect(await letters({})).toEqual([all[0]]);
      expect((await send('DELETE', 'dead-letters?to=now%2B1h')).json()).toEqual({ deleted: 1 });
    });

    test('are replayed with their arrival times, and stay with a new reason if they still fail', async () => {
      await publish('r/a', unreadable(1), unreadable(2), '{"time":"noon"}', unreadable(null));
      await publish('r/b', unreadable(3));
      const before = await letters({ topic: 'r/a', order: 'asc' });
      expect(await replay({ topic: 'r/a' })).toEqual({
        stored: 0,
        readings: 0,
        ignored: 0,
        failed: 4,
      });

      const { id } = (await fix('r/+', other)).json();
      const ids = [before[1].id, before[1].id, '00000000-0000-4000-8000-000000000000'];
      expect(await replay({ ids })).toMatchObject({ stored: 1, failed: 0 });
      expect(await replay({ ids: [] })).toMatchObject({ stored: 0, failed: 0 });
      expect(await replay({ topic: 'r/a' })).toEqual({
        stored: 1,
        readings: 1,
        ignored: 1,
        failed: 1,
      });
      expect(await readings('r/a', 'v')).toEqual(
        [1, 2].map((value, at) => ({ ts: before[at].ts, value })),
      );
      expect(await letters({ topic: 'r/a' })).toEqual([
        { ...before[2], reason: `mapping ${id}: the message has nothing at "$.v"` },
      ]);
      expect(await replay(undefined)).toMatchObject({ stored: 1, failed: 1 });
    });

    test('overwrite no reading that came in the same millisecond', async () => {
      const mapping = { topic: 'burst', sensors: [{ value: '$.v' }] };
      await send('PUT', 'mappings/burst', mapping);
      await publish('burst', '{"v":0}', unreadable(1), '{"v":2}', unreadable(3), '{"v":4}');
      await send('PUT', 'mappings/burst', { ...mapping, timeFormat: 'arrival' });
      await replay({ topic: 'burst' });
      expect((await readings('burst', 'v')).map(({ value }) => value)).toEqual([0, 1, 2, 3, 4]);
    });

    test('outlive a replay that is cut off, and the next one doubles nothing', async () => {
      const count = 1200;
      const values = Array.from({ length: count }, (_, at) => at);
      await publish('cut', ...values.map(unreadable));
      await fix('cut');

      const writer = await api.store.openWriter();
      const commit = vi
        .spyOn(writer, 'commit')
        .mockRejectedValue(new StoreUnavailableError('down'));
      const remove = vi.spyOn(api.store.deadLetterTable, 'remove');
      remove.mockRejectedValueOnce(new StoreUnavailableError('down again'));
      const cutOff = replay({ topic: 'cut' });
      await expect.poll(() => commit.mock.calls.length).toBeGreaterThan(1);
      expect(remove).not.toHaveBeenCalled();
      commit.mockRestore();
      expect(await cutOff).toMatchObject({ status: 503 });
      remove.mockRestore();
      expect(await readings('cut', 'v')).toHaveLength(count);
      expect(await letters({ topic: 'cut' })).toHaveLength(count);

      expect(await replay({ topic: 'cut' })).toMatchObject({ stored: count, failed: 0 });
      expect((await readings('cut', 'v')).map(({ value }) => value)).toEqual(values);
      expect(await letters({ topic: 'cut' })).toEqual([]);
    });

    test('that are broken lines are not stored as text, unless a mapping says so', async () => {
      await api.pipeline.submitLines(Buffer.from('cpu idle=1\ncpu idle\ncpu,host= \n'));
      const stays = { stored: 0, ignored: 0, failed: 2 };
      expect(await replay({ topic: 'write' })).toMatchObject(stays);
      await send('PUT', 'mappings/lines', { topic: 'write', sensors: [{ value: '$.v' }] });
      expect(await replay({ topic: 'write' })).toMatchObject(stays);
      await send('DELETE', 'mappings/lines');
      expect(await replay({ topic: 'write' })).toMatchObject(stays);
      await send('PUT', 'mappings/lines', { topic: 'write' });
      expect(await replay({ topic: 'write' })).toMatchObject({ stored: 2, failed: 0 });
      await send('DELETE', 'mappings/lines');
    });

    test('of which only the start was kept are never replayed', async () => {
      const { pipeline } = api;
      pipeline.noteArrival();
      const stump = Buffer.alloc(MESSAGE_BYTES_MAX + 1, 'a');
      pipeline.deadLetter(pipeline.topics.find(Buffer.from('big'), 0, 3), stump, 'it was huge');
      await pipeline.drain();
      expect(await replay({ topic: 'big' })).toMatchObject({ stored: 0, failed: 1 });
      expect((await letters({ topic: 'big' }))[0].reason).toBe('it was huge');
    });
  });
});
