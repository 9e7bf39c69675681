/** What the portable path owes to a cluster: batch sizes, routing, TTLs and no tombstones. */
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import {
  MIXED_BATCH_BYTES_MAX,
  PARTITION_BATCH_BYTES_MAX,
} from '../../services/store/portable/batching.ts';
import { planBatches } from '../../services/store/portable/batching.ts';
import { ttlSeconds } from '../../services/store/portable/write.ts';
import { Session } from '../../services/store/session.ts';
import { CLUSTERS, DAY_MS, read, reading, SEED, T0, useDatabase, write } from './targets.ts';

test('batches hold every write once, stay within the limits, and never mix replicas', () => {
  const sizes = fc.array(
    fc.oneof(fc.integer({ min: 1, max: 400 }), fc.integer({ min: 1, max: 400_000 })),
    {
      minLength: 1,
      maxLength: 4,
    },
  );
  const property = fc.property(fc.array(sizes, { maxLength: 200, size: 'max' }), (all) => {
    const partitions = all.map((each, partition) => ({
      routingKey: () => Buffer.of(partition % 3),
      statements: each.map((bytes) => ({ query: '', params: [], bytes, partition })),
    }));
    const batches = planBatches(partitions, (partition) => partition.routingKey().toString('hex'));
    const count = all.flat().length;
    expect([batches.flat().length, new Set(batches.flat()).size]).toEqual([count, count]);
    for (const batch of batches.filter((each) => each.length > 1)) {
      const mixed = new Set(batch.map((s) => s.partition)).size > 1;
      const bytes = batch.reduce((sum, s) => sum + s.bytes, 0);
      expect(bytes).toBeLessThanOrEqual(mixed ? MIXED_BATCH_BYTES_MAX : PARTITION_BATCH_BYTES_MAX);
      expect(new Set(batch.map((s) => s.partition % 3)).size).toBe(1);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 30 });
});

test('a TTL never ends a row early, and is never one that Cassandra refuses', () => {
  expect(ttlSeconds(T0 - 1_500, 10_000, T0)).toBe(10);
  expect(ttlSeconds(T0 - 10_000, 10_000, T0)).toBeUndefined();
  expect(ttlSeconds(T0, 15 * 365 * DAY_MS, T0)).toBe(0);
});

describe.each(CLUSTERS)('on $name', (target) => {
  const database = useDatabase(target);

  test('a row lives for what is left of its retention, and a week more to be summarised', async () => {
    const store = await database.open({ retentionMs: 2 * DAY_MS });
    const now = Date.now();
    await write(store, 'ttl', 's', [reading(now - 10 * DAY_MS, 1), reading(now - DAY_MS, 2)]);
    await store.rollups.policy.retention.record(2 * DAY_MS);
    await write(store, 'ttl', 's', [reading(now - 3 * DAY_MS, 3), reading(now - DAY_MS + 1, 4)]);
    const { rows } = await database.cql(
      `SELECT num, TTL(num) AS left FROM ${database.keyspace}.readings`,
    );
    expect(rows.map((row) => row.num)).toEqual([2, 4]);
    expect(rows.map(({ left }) => Math.round(left / 3600))).toEqual([8 * 24, 24]);
  });

  test('a retention beyond what a TTL can say still stores', async () => {
    const store = await database.open({ retentionMs: 30 * 365 * DAY_MS });
    await write(store, 'decades', 's', [reading(T0, 1)]);
    expect(await read(store, 'decades', 's')).toEqual([reading(T0, 1)]);
  });

  test('a large commit binds no null, and draws no warning about its size', async () => {
    const writer = await (await database.open({ retentionMs: 900 * DAY_MS })).openWriter();
    const batch = writer.newBatch();
    const now = Date.now();
    for (let i = 0; i < 3_000; i++) {
      const value = [i, 'text '.repeat(i % 50), 2n ** 60n + 1n][i % 3];
      batch.add(writer.registerSensor(`big/${i % 700}`, `s${i % 2}`), now - i, 0, value);
    }
    const warnings = [];
    const realWrite = Session.prototype.write;
    const spy = vi.spyOn(Session.prototype, 'write').mockImplementation(function (statements) {
      if (this.client.listenerCount('log') === 0) {
        this.client.on('log', (level, _, message) => level === 'warning' && warnings.push(message));
      }
      return realWrite.call(this, statements);
    });
    await writer.commit(batch);
    const requests = spy.mock.calls.map(([statements]) => statements);
    spy.mockRestore();
    expect(requests.flat().flatMap(({ params }) => params)).not.toContain(null);
    expect(requests.flat().length / requests.length).toBeGreaterThan(10);
    expect(warnings.filter((message) => /size/.test(message))).toEqual([]);
  });

  test('the packed path and compaction on request are refused by name', async () => {
    await expect(database.open({ path: 'packed' })).rejects.toThrow('does not take packed columns');
    await expect((await database.open()).compact()).rejects.toThrow('nodetool compact');
  });
});
