/** What only the engine has: packed frames, dropped windows, and restarts. */
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Session } from '../../services/store/session.ts';
import { openStore, StoreUnavailableError } from '../../services/store/store.ts';
import { compareInstants } from '../../services/store/time-range.ts';
import { startEngine } from '../support/engine.ts';
import { anyReading } from './arbitraries.ts';
import { DAY_MS, ENGINE_PACKED, newKeyspace, read, reading, SEED } from './targets.ts';
import { storeOptions, T0, useDatabase, write } from './targets.ts';

describe('the packed path', () => {
  const database = useDatabase(ENGINE_PACKED);

  async function requestsOf(commit) {
    const spy = vi.spyOn(Session.prototype, 'write');
    await commit();
    const requests = spy.mock.calls.map(([statements]) => statements);
    spy.mockRestore();
    // The timer's writes of device activity are not part of the commit.
    return requests.filter((request) => request.some(({ query }) => query.includes('.readings')));
  }

  test('writes and reads the same rows as the portable path', async () => {
    const stores = [await database.open(), await database.open({ path: 'portable' })];
    const writes = fc.array(
      fc.tuple(fc.constantFrom(0, 1), fc.array(anyReading, { minLength: 1 })),
      {
        minLength: 1,
      },
    );
    let run = 0;
    const property = fc.asyncProperty(writes, async (batches) => {
      const device = `both ${run++}`;
      const model = new Map();
      for (const [which, readings] of batches) {
        await write(stores[which], device, 's', readings);
        for (const each of readings) model.set(`${each.ms} ${each.nanos}`, each);
      }
      if (run % 10 === 0) await stores[0].flush();
      const expected = [...model.values()].sort(compareInstants);
      for (const store of stores) expect(await read(store, device, 's')).toEqual(expected);
    });
    await fc.assert(property, { seed: SEED, numRuns: 30 });
  });

  test('kinds are an enum, which refuses any other label', async () => {
    await database.open();
    for (const insert of [
      "readings (sensor_id, bucket, ts, nanos, kind) VALUES (uuid(), 0, 0, 0, 'colour')",
      "sensors (shelf, device, sensor, first_kind) VALUES (0, 'd', 's', 'colour')",
    ]) {
      await expect(database.cql(`INSERT INTO ${database.keyspace}.${insert}`)).rejects.toThrow(
        /colour.*number.*bad_text/,
      );
    }
  });

  test('a commit is one request, and a usual reading is 32 bytes of it', async () => {
    const writer = await (await database.open()).openWriter();
    const commit = () => {
      const batch = writer.newBatch();
      for (let i = 0; i < 1_000; i++) batch.add(writer.registerSensor(`usual/${i}`, 's'), T0, 0, i);
      return writer.commit(batch);
    };
    expect((await requestsOf(commit)).map((request) => request.length)).toEqual([4]);
    const requests = await requestsOf(commit);
    expect(requests.map((request) => request.length)).toEqual([1]);
    expect(requests[0][0].params[0].length).toBeLessThan(32 * 1_000 + 128);
  });

  test('a batch too large for one request is split, in order', async () => {
    const store = await database.open();
    const numbers = Array.from({ length: 140_000 }, (_, i) => reading(T0 + i, i));
    const texts = Array.from({ length: 70 }, (_, i) =>
      reading(T0 + i, `${i}`.padEnd(2 ** 20, 'x')),
    );
    const requests = await requestsOf(() => write(store, 'huge', 's', [...numbers, ...texts]));
    expect(requests.length).toBeGreaterThan(1);
    const expected = [...texts, ...numbers.slice(texts.length)];
    const stored = await read(store, 'huge', 's');
    expect(stored.length).toBe(expected.length);
    expect(
      stored.findIndex((r, i) => r.ms !== expected[i].ms || r.value !== expected[i].value),
    ).toBe(-1);
  });

  test('a retention on record has the engine drop old windows', async () => {
    const keyspace = newKeyspace();
    const keeping = await database.open({ keyspace });
    const recent = reading(Date.now(), 2);
    await write(keeping, 'd', 's', [reading(Date.now() - 400 * DAY_MS, 1), recent]);
    await keeping.flush();
    expect(await read(keeping, 'd', 's')).toHaveLength(2);
    await (await database.open({ keyspace })).retention.record(7 * DAY_MS);
    await keeping.compact();
    expect(await read(keeping, 'd', 's')).toEqual([recent]);
  });
});

/** Passes connections on to a port, and knows how many are open. */
async function startRelay(port) {
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    sockets.add(near);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from
        .setNoDelay()
        .on('error', () => {})
        .pipe(to);
      from.on('close', () => (to.destroy(), sockets.delete(near)));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { address: `127.0.0.1:${server.address().port}`, sockets };
}

describe.each(['packed', 'portable'])('recovery on the %s path', (path) => {
  test('a commit and its prepared statements outlive restarts, and no connection leaks', async () => {
    let engine = await startEngine();
    onTestFinished(() => engine.kill());
    const relay = await startRelay(engine.port);
    const store = await openStore(storeOptions(relay.address, { path }));
    const writer = await store.openWriter();
    const connections = relay.sockets.size;

    for (let round = 0; round < 6; round++) {
      await (round % 2 === 0 ? engine.kill() : engine.stop());
      const batch = writer.newBatch();
      batch.add(writer.registerSensor('d', 's'), T0 + round, 0, round);
      await expect(writer.commit(batch)).rejects.toThrow(StoreUnavailableError);
      await expect(store.ping()).rejects.toThrow(StoreUnavailableError);
      await expect.poll(() => store.connected).toBe(false);
      engine = await startEngine({ dataDir: engine.dataDir, port: engine.port });
      await vi.waitFor(() => writer.commit(batch), { timeout: 20_000 });
      expect(await read(store, 'd', 's')).toHaveLength(round + 1);
    }

    // A connection can also break while the engine stays up.
    for (const socket of relay.sockets) socket.destroy();
    await vi.waitFor(() => write(store, 'd', 's', [reading(T0 - 1, -1)]), { timeout: 20_000 });
    await expect.poll(() => relay.sockets.size).toBe(connections);
    await store.close();
    await expect.poll(() => relay.sockets.size).toBe(0);
  });
});

describe('the small tables', () => {
  const database = useDatabase(ENGINE_PACKED);

  test('share one file, beside that of the readings', async () => {
    const store = await database.open();
    await write(store, 'd', 's', [reading(T0, 1)]);
    await store.compact();
    const { rows } = await database.cql("SELECT value FROM system.storage WHERE name = 'sstables'");
    expect(rows[0].value.toNumber()).toBe(2);
  });
});
