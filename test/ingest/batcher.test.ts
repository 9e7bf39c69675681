import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { BATCH_BYTES_MAX, QUEUE_BYTES_MAX } from '../../ingest/batcher.ts';
import { memoryPipeline, metric } from './memory-writer.ts';

/** Makes each commit wait for a call of the function that it adds to the returned list. */
function gate(writer) {
  const waiting = [];
  writer.beforeCommit = () => new Promise((resolve) => waiting.push(resolve));
  return waiting;
}

const valuesOf = ({ batches }) => batches.map(({ rows }) => rows.map(({ value }) => value));

test('an idle batcher writes at once, and gathers during the commit', async () => {
  const { writer, pipeline, send } = memoryPipeline();
  const waiting = gate(writer);
  send('d', '1');
  send('d', '2');
  await Promise.resolve();
  expect(waiting).toHaveLength(1);

  send('d', '3');
  await nextTurn();
  send('d', '4');
  await nextTurn();
  expect(waiting).toHaveLength(1);
  waiting[0]();
  await nextTurn();
  waiting[1]();
  await pipeline.drain();
  expect(valuesOf(writer)).toEqual([
    [1, 2],
    [3, 4],
  ]);
});

test('a failed commit is retried in order, and its cause is logged once', async () => {
  const logger = { warn: vi.fn(), info: vi.fn() };
  const { writer, pipeline, registry, send } = memoryPipeline({ logger });
  let failures = 4;
  writer.beforeCommit = async () => {
    if (failures-- > 0) throw new Error('disk full');
  };
  send('d', '1');
  await nextTurn();
  send('d', '2');
  await pipeline.drain();
  expect(valuesOf(writer)).toEqual([[1], [2]]);
  expect(logger.warn.mock.calls).toEqual([[expect.stringContaining('disk full')]]);
  expect(logger.info).toHaveBeenCalledOnce();
  expect(await metric(registry, 'tidewell_ingest_commit_failures_total')).toBe(4);
});

test('a message with half a million readings spans batches, and is answered after the last', async () => {
  const { writer, pipeline } = memoryPipeline();
  const payload = JSON.stringify(Array.from({ length: 50 }, () => ({ a: Array(10_000).fill(1) })));
  const outcome = await pipeline.submit('d', Buffer.from(payload));
  expect(outcome).toEqual({ status: 'stored', readings: 500_000 });
  expect(writer.readings).toHaveLength(500_000);
  expect(Math.max(...writer.batches.map(({ bytes }) => bytes))).toBeLessThan(BATCH_BYTES_MAX + 100);
});

test('the names of new sensors count towards the size of a batch', async () => {
  const { writer, pipeline } = memoryPipeline();
  const payload = JSON.stringify({ ['k'.repeat(1000)]: Array(10_000).fill(1) });
  await pipeline.submit('d'.repeat(1000), Buffer.from(payload));
  const most = Math.max(...writer.batches.map(({ readings }) => readings));
  expect(most * 2000).toBeLessThan(BATCH_BYTES_MAX);
});

test('HTTP senders are told to wait once the queue is full, and are taken again after', async () => {
  const { writer, pipeline, registry } = memoryPipeline();
  const waiting = gate(writer);
  const payload = Buffer.alloc(1 << 20, 'x');
  const outcomes = Array.from({ length: 40 }, () => pipeline.submit('d', payload));
  expect(await outcomes.at(-1)).toMatchObject({ status: 'busy' });
  expect(await metric(registry, 'tidewell_ingest_queue_bytes')).toBeLessThan(QUEUE_BYTES_MAX + 2e6);

  writer.beforeCommit = async () => {};
  waiting[0]();
  const stored = (await Promise.all(outcomes)).filter(({ status }) => status === 'stored');
  expect(writer.readings).toHaveLength(stored.length);
  expect(await pipeline.submit('d', payload)).toEqual({ status: 'stored', readings: 1 });
});

test('an unreadable message over HTTP is refused, not kept', async () => {
  const { writer, pipeline } = memoryPipeline();
  for (const [topic, payload, cause] of [
    ['d', '{"a":', 'cut short'],
    ['', '1', 'device name is empty'],
    ['d', 'x'.repeat(2 ** 20 + 1), 'larger than'],
  ]) {
    const outcome = await pipeline.submit(topic, Buffer.from(payload));
    expect(outcome).toEqual({ status: 'unreadable', reason: expect.stringContaining(cause) });
  }
  await pipeline.drain();
  expect(writer.batches).toEqual([]);
});

test('every message received is queued, stored, dead-lettered or ignored', async () => {
  const { pipeline, registry, send } = memoryPipeline();
  const counts = () =>
    Promise.all(
      ['received_total', 'queued', 'stored_total', 'dead_lettered_total', 'ignored_total'].map(
        (name) => metric(registry, `tidewell_ingest_messages_${name}`),
      ),
    );
  for (const payload of ['{"a":1,"b":2}', '{"a":1,"b":2}', '3', '{', 'nan', '']) send('d', payload);
  expect(await counts()).toEqual([6, 4, 0, 0, 2]);
  await pipeline.drain();
  expect(await counts()).toEqual([6, 0, 3, 1, 2]);
  expect(await metric(registry, 'tidewell_ingest_readings_total')).toBe(5);
  expect(await metric(registry, 'tidewell_ingest_queue_bytes')).toBe(0);
  expect(await registry.metrics()).toContain('tidewell_ingest_commit_seconds_count 1');
});
