import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { compareInstants } from '../../services/store/time-range.ts';
import { anyReading, nearTime } from './arbitraries.ts';
import { all, DAY_MS, read, reading, SEED, T0, TARGETS, useDatabase, write } from './targets.ts';

describe.each(TARGETS)('readings on $name', (target) => {
  const database = useDatabase(target);
  let store, writer;
  beforeAll(async () => {
    store = await database.open();
    writer = await store.openWriter();
  });

  test('every kind of value and time comes back exactly', async () => {
    const values = [
      ...[
        21.5,
        0,
        -0,
        5e-324,
        -1.7976931348623157e308,
        2n ** 63n - 1n,
        -(2n ** 63n),
        -(2n ** 53n) - 1n,
      ],
      ...[true, false, '', 'a\0b', '🍫 Grüße', '\ufeff21.50', 'x'.repeat(1024 * 1024)],
    ];
    const readings = values.map((value, i) =>
      reading((i - 5) * 1e11, value, i * 70_001, i % 3 === 0),
    );
    await write(store, 'exact', 's', readings);
    expect(await read(store, 'exact', 's')).toEqual(readings);
    if (!target.engine) return;
    await store.flush();
    expect(await read(store, 'exact', 's')).toEqual(readings);
    await store.compact();
    expect(await read(store, 'exact', 's')).toEqual(readings);
  });

  test('any batches, read over any range, agree with a model', async () => {
    const writes = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), anyReading), {
      maxLength: 30,
    });
    const query = fc.record(
      {
        from: nearTime,
        to: nearTime,
        order: fc.constantFrom('asc', 'desc'),
        limit: fc.integer({ min: 1, max: 8 }),
      },
      { requiredKeys: [] },
    );
    let run = 0;
    const property = fc.asyncProperty(
      fc.array(writes, { maxLength: 4 }),
      query,
      async (batches, q) => {
        const device = `model ${run++}`;
        const model = new Map();
        for (const rows of batches) {
          const batch = writer.newBatch();
          for (const [sensor, r] of rows) {
            batch.add(writer.registerSensor(device, sensor), r.ms, r.nanos, r.value, r.bad);
            model.set(sensor, (model.get(sensor) ?? new Map()).set(`${r.ms} ${r.nanos}`, r));
          }
          await writer.commit(batch);
        }
        for (const [sensor, byTime] of model) {
          const stored = [...byTime.values()].sort(compareInstants);
          expect(await read(store, device, sensor)).toEqual(stored);
          expect(await store.latest([await store.findSensor(device, sensor)])).toEqual([
            stored.at(-1),
          ]);
          const inRange = stored
            .filter((r) => !q.from || compareInstants(r, q.from) >= 0)
            .filter((r) => !q.to || compareInstants(r, q.to) < 0);
          if (q.order === 'desc') inRange.reverse();
          expect(await read(store, device, sensor, q)).toEqual(inRange.slice(0, q.limit));
        }
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: 40 });
  });

  test('the last write wins inside one batch, whichever value is greater', async () => {
    await write(store, 'tie', 's', [
      ...[reading(T0, 9), reading(T0 + 1, 1), reading(T0 + 2, 'zz')],
      ...[reading(T0, 1), reading(T0 + 1, 9), reading(T0 + 2, 3)],
    ]);
    expect((await read(store, 'tie', 's')).map((r) => r.value)).toEqual([1, 9, 3]);
  });

  test('the last write wins across commits, whatever its type', async () => {
    for (const value of ['text', 9, 2n ** 60n + 1n, 1, false, 'a', '', -0]) {
      await write(store, 'retype', 's', [reading(T0, value)]);
      expect(await read(store, 'retype', 's')).toEqual([reading(T0, value)]);
    }
  });

  test('`num` holds the number that each value stands for', async () => {
    const values = [1.5, 2n ** 60n + 1n, true, '21.50', '-.5', 'ON', 'OFF', '1e3', '0x10', ''];
    await write(
      store,
      'num',
      's',
      values.map((value, i) => reading(i, value)),
    );
    const { id } = await store.findSensor('num', 's');
    const query = `SELECT num FROM ${database.keyspace}.readings WHERE sensor_id = ? AND bucket = 0`;
    const { rows } = await database.cql(query, [id]);
    expect(rows.map((row) => row.num)).toEqual([1.5, 2 ** 60, 1, 21.5, -0.5, 1, 0, NaN, NaN, NaN]);
  });

  test('a long range pages through in both orders, across buckets', async () => {
    const readings = Array.from({ length: 12_000 }, (_, i) => reading((i - 6_000) * 30_000, i / 4));
    await write(store, 'long', 's', readings);
    expect(await read(store, 'long', 's')).toEqual(readings);
    expect(await read(store, 'long', 's', { order: 'desc' })).toEqual(readings.toReversed());
    expect(await read(store, 'long', 's', { limit: 7_001 })).toEqual(readings.slice(0, 7_001));
  });

  // The counts lie on both sides of the most sensors that a dictionary can hold.
  test.each([2, 256, 257, 1_100])('a batch over %i sensors keeps them apart', async (count) => {
    const device = `wide ${count}`;
    const batch = writer.newBatch();
    for (let step = 0; step < 3; step++) {
      for (let i = 0; i < count; i++) {
        batch.add(writer.registerSensor(device, `${i}`), T0 + step, 0, i * 10 + step);
      }
    }
    await writer.commit(batch);
    const sensors = await all(store.sensors({ device, pageRows: 500 }));
    expect(sensors).toHaveLength(count);
    const expected = sensors.map(({ sensor }) => reading(T0 + 2, Number(sensor) * 10 + 2));
    expect(await store.latest(sensors)).toEqual(expected);
  });

  test('latest and kind follow the newest reading, not the last to arrive', async () => {
    await write(store, 'late', 's', [reading(T0, 1)]);
    await write(store, 'late', 's', [reading(T0, 'OPEN', 1)]);
    await write(store, 'late', 's', [reading(T0 - 1, true), reading(T0 - 5_000 * DAY_MS, 2)]);
    const sensor = await store.findSensor('late', 's');
    expect(await store.latest([sensor])).toEqual([reading(T0, 'OPEN', 1)]);
    expect(await store.kinds([sensor])).toEqual(['text']);
  });

  test('latest looks past a bucket that is indexed but empty', async () => {
    await write(store, 'hollow', 's', [reading(T0, 1)]);
    const sensor = await store.findSensor('hollow', 's');
    const insert = `INSERT INTO ${database.keyspace}.buckets (series_id, bucket) VALUES (?, 99999)`;
    await database.cql(insert, [sensor.id]);
    expect(await store.latest([sensor])).toEqual([reading(T0, 1)]);
  });

  test('retention cuts off every read, counting from the time of the reading', async () => {
    const now = Date.now();
    await write(store, 'aging', 'some', [reading(now - 3 * DAY_MS, 1), reading(now - 1_000, 2)]);
    await write(store, 'aging', 'none', [reading(now - 3 * DAY_MS, true)]);
    const retaining = await database.open({ retentionMs: 2 * DAY_MS });
    const kept = reading(now - 1_000, 2);
    expect(await read(retaining, 'aging', 'some')).toEqual([kept]);
    const query = { from: { ms: 0, nanos: 0 }, order: 'desc' };
    expect(await read(retaining, 'aging', 'some', query)).toEqual([kept]);
    const sensors = await all(retaining.sensors({ device: 'aging', pageRows: 10 }));
    expect(await retaining.latest(sensors)).toEqual([undefined, kept]);
    expect(await retaining.kinds(sensors)).toEqual(['boolean', 'number']);
    // A store that only reads changes nothing.
    expect(await read(store, 'aging', 'some')).toHaveLength(2);
  });

  test('what cannot be stored is refused before it can spoil a batch', async () => {
    const batch = writer.newBatch();
    const sensor = writer.registerSensor('refused', 's');
    for (const [ms, nanos] of [
      [NaN, 0],
      [0.5, 0],
      [9e15, 0],
      [0, -1],
      [0, 1e6],
      [0, 0.5],
    ]) {
      expect(() => batch.add(sensor, ms, nanos, 1)).toThrow(/not a time/);
    }
    expect(() => batch.add(sensor, T0, 0, 2n ** 63n)).toThrow(/beyond 64 bits/);
    batch.add(sensor, T0, 0, 1);
    await writer.commit(batch);
    expect(await read(store, 'refused', 's')).toEqual([reading(T0, 1)]);
    expect(() => batch.add(sensor, T0, 0, 2)).toThrow(/already been committed/);
  });
});
