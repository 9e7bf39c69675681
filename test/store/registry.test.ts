import { beforeAll, describe, expect, test, vi } from 'vitest';
import { formatId } from '../../services/store/keys.ts';
import { Session } from '../../services/store/session.ts';
import { all, DAY_MS, newKeyspace, read, reading, T0, TARGETS } from './targets.ts';
import { useDatabase, write } from './targets.ts';

const byBytes = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

describe.each(TARGETS)('the registry on $name', (target) => {
  const database = useDatabase(target);
  let store, writer, other;
  beforeAll(async () => {
    store = await database.open();
    writer = await store.openWriter();
    other = await database.open();
  });

  async function message(device, arrivalMs, { wrongClock = false, unit = undefined } = {}) {
    const batch = writer.newBatch();
    const sensor = writer.registerSensor(device, 's');
    batch.add(sensor, arrivalMs, 0, 1);
    batch.seen(sensor.device, arrivalMs, wrongClock);
    if (unit !== undefined) batch.setUnit(sensor, unit);
    await writer.commit(batch);
  }

  test('another process sees a device and its sensor once the commit resolves', async () => {
    writer.registerSensor('new', 'silent');
    await message('new', T0, { unit: '°C' });
    expect(await other.findDevice('new')).toMatchObject({
      lastSeenMs: T0,
      wrongClock: false,
      tags: [],
    });
    const sensors = await all(other.sensors({ device: 'new', pageRows: 10 }));
    expect(sensors).toMatchObject([{ sensor: 's', unit: '°C', firstKind: 'number' }]);
    expect(await other.findDevice('ne')).toBeUndefined();
  });

  test('names resolve through the registry, not through their hash', async () => {
    await write(store, 'old', 's', [reading(T0, 1)]);
    await write(store, 'heir', 's', [reading(T0, 0)]);
    const { id } = await store.findSensor('old', 's');
    const table = `${database.keyspace}.sensors`;
    const { rows } = await database.cql(`SELECT shelf, device FROM ${table}`);
    const { shelf } = rows.find((row) => row.device === 'heir');
    const update = `UPDATE ${table} SET id = ? WHERE shelf = ? AND device = 'heir' AND sensor = 's' AND generation = 0`;
    await database.cql(update, [formatId(id), shelf]);
    await write(await database.open(), 'heir', 's', [reading(T0 + 1, 2)]);
    expect(await read(store, 'heir', 's')).toEqual([reading(T0, 1), reading(T0 + 1, 2)]);
  });

  test('lists come in byte order, and resume after any name', async () => {
    const odd = ['', '\0', "'; DROP", '\uffff', '🍫', 'Z', 'é', 'x'.repeat(1024)];
    const names = [...odd, ...Array.from({ length: 400 }, (_, i) => `list/${i}`)];
    const batch = writer.newBatch();
    for (const device of names) {
      for (const sensor of ['🍫', '\uffff', ''])
        batch.add(writer.registerSensor(device, sensor), T0, 0, 1);
    }
    await writer.commit(batch);
    names.sort(byBytes);

    const devices = (await all(other.devices({ pageRows: 7 }))).map(({ device }) => device);
    expect(devices.filter((device) => names.includes(device))).toEqual(names);
    const later = await all(other.devices({ after: devices[99], pageRows: 50 }));
    expect(later.map(({ device }) => device)).toEqual(devices.slice(100));

    const sensors = await all(other.sensors({ pageRows: 100 }));
    expect(
      sensors.filter((s) => names.includes(s.device)).map((s) => [s.device, s.sensor]),
    ).toEqual(names.flatMap((device) => ['', '\uffff', '🍫'].map((sensor) => [device, sensor])));
    expect(await all(other.sensors({ after: sensors[100], pageRows: 300 }))).toEqual(
      sensors.slice(101),
    );
  });

  test('messages from a known device cost no device rows, yet this process shows them', async () => {
    await message('chatty', T0);
    const writes = vi.spyOn(Session.prototype, 'write');
    for (let i = 1; i <= 50; i++) await message('chatty', T0 + i);
    const statements = writes.mock.calls.flatMap(([request]) => request);
    const queries = statements.map(({ query }) => query);
    writes.mockRestore();
    expect(queries.filter((query) => query.includes('.readings'))).toHaveLength(50);
    expect(queries.filter((query) => /\.(sensors|buckets)/.test(query))).toEqual([]);
    const namesDevice = ({ params }) => params.some((param) => String(param).includes('chatty'));
    // The timer may have come round meanwhile.
    expect(statements.filter(namesDevice).length).toBeLessThan(5);
    expect((await store.findDevice('chatty')).lastSeenMs).toBe(T0 + 50);
    // The last one reaches the table with no further message to carry it.
    await expect
      .poll(async () => (await other.findDevice('chatty')).lastSeenMs, { timeout: 20_000 })
      .toBe(T0 + 50);
  });

  test('a wrong clock is on disk with its message, and clears with a good one', async () => {
    await message('clock', T0);
    await message('clock', T0 + 1, { wrongClock: true });
    expect(await other.findDevice('clock')).toMatchObject({
      wrongClock: true,
      wrongClockAtMs: T0 + 1,
    });
    await message('clock', T0 + 2);
    expect(await store.findDevice('clock')).toMatchObject({
      wrongClock: false,
      wrongClockAtMs: T0 + 1,
    });
  });

  test('a unit that changes back during a commit ends up right', async () => {
    await message('units', T0, { unit: 'C' });
    const sensor = writer.findSensor('units', 's');
    const [first, second] = [writer.newBatch(), writer.newBatch()];
    first.setUnit(sensor, 'F');
    const realWrite = Session.prototype.write;
    const writes = vi.spyOn(Session.prototype, 'write').mockImplementation(function (statements) {
      if (statements.some(({ query }) => query.includes('.sensors'))) second.setUnit(sensor, 'C');
      return realWrite.call(this, statements);
    });
    await writer.commit(first);
    writes.mockRestore();
    expect((await other.findSensor('units', 's')).unit).toBe('F');
    await writer.commit(second);
    expect(await other.findSensor('units', 's')).toMatchObject({ unit: 'C', firstKind: 'number' });
  });

  test('tags outlive the writes of activity', async () => {
    await message('tagged', T0);
    expect(await other.edits.changeDevice('tagged', { tags: ['line:1', 'ü"'] })).toBe(0);
    expect(await other.edits.changeDevice('nobody', { tags: ['a'] })).toBeUndefined();
    await message('tagged', T0 + 1, { wrongClock: true });
    expect((await other.findDevice('tagged')).tags).toEqual(['line:1', 'ü"']);
  });

  test.each(['was lost', 'landed'])('a retry stores all of a commit that %s', async (fate) => {
    const batch = writer.newBatch();
    const sensor = writer.registerSensor(fate, 's');
    batch.add(sensor, T0 - 5_000 * DAY_MS, 0, 'early');
    batch.add(sensor, T0, 0, 9);
    batch.setUnit(sensor, 'bar');
    batch.addDeadLetter({
      arrival: { ms: T0, nanos: 0 },
      topic: fate,
      payload: Buffer.of(1),
      reason: 'r',
    });
    const realWrite = Session.prototype.write;
    const failing = vi
      .spyOn(Session.prototype, 'write')
      .mockImplementation(async function (statements) {
        if (fate === 'landed') await realWrite.call(this, statements);
        if (fate === 'was lost' || statements.some((s) => s.query.includes('.readings'))) {
          throw new Error('no reply');
        }
      });
    await expect(writer.commit(batch)).rejects.toThrow('no reply');
    failing.mockRestore();
    await writer.commit(batch);
    await write(store, fate, 's', [reading(T0, 1)]);

    expect(await read(other, fate, 's')).toEqual([
      reading(T0 - 5_000 * DAY_MS, 'early'),
      reading(T0, 1),
    ]);
    expect(await other.findDevice(fate)).toBeDefined();
    expect((await other.findSensor(fate, 's')).unit).toBe('bar');
    const letters = await all(other.deadLetters({ order: 'asc' }));
    expect(letters.filter(({ topic }) => topic === fate)).toHaveLength(1);
  });

  test('a sensor whose first batch was given up is registered by the next', async () => {
    writer.newBatch().add(writer.registerSensor('abandoned', 's'), T0, 0, 1);
    await write(store, 'abandoned', 's', [reading(T0 + 1, 2)]);
    expect(await read(other, 'abandoned', 's')).toEqual([reading(T0 + 1, 2)]);
  });

  test('a new writer carries on with the sensors, their limit and the clock', async () => {
    const options = { keyspace: newKeyspace(), maxSensors: 2 };
    const first = await database.open(options);
    await write(first, 'd', 'a', [reading(T0, 1)]);
    const firstWriter = await first.openWriter();
    const batch = firstWriter.newBatch();
    batch.seen(firstWriter.findSensor('d', 'a').device, T0 + 7, false);
    await firstWriter.commit(batch);
    await first.close();

    const next = await (await database.open(options)).openWriter();
    expect(next).toMatchObject({ sensorsLeft: 1, clockHighWaterMs: T0 + 7 });
    expect(next.findSensor('d', 'b')).toBeUndefined();
    const known = next.findSensor('d', 'a');
    next.registerSensor('d', 'b');
    expect(next.registerSensor('d', 'a')).toBe(known);
    expect(() => next.registerSensor('d', 'c')).toThrow('limit of 2 sensors');
  });
});
