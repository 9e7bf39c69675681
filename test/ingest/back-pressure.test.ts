/** The broker while the store is slow or down. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { QUEUE_BYTES_MAX } from '../../ingest/batcher.ts';
import { startEngine } from '../support/engine.ts';
import { publish, startRig, useStore } from './broker-rig.ts';

const shared = useStore();
const poll = (read) => expect.poll(read, { timeout: 30_000 });
const FILLER = 'x'.repeat(100_000);

/** Stalls the store, and floods at QoS 0 with more than the queue takes. */
async function flood(rig, client, topic, count = 600) {
  rig.stall();
  for (let index = 0; index < count; index++) client.send(publish(topic, `${index} ${FILLER}`));
  await poll(() => rig.pipeline.commits.full).toBe(true);
}

test('a flood at QoS 0 is held in bounded memory, is not dropped as silent, and is all stored', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw(4, { keepalive: 1 });
  await flood(rig, client, 'flood');
  // Five of these take longer than the keep-alive allows.
  expect((await client.take(5)).map(({ cmd }) => cmd)).toEqual(Array(5).fill('pingresp'));
  expect(await rig.metric('ingest_queue_bytes')).toBeLessThan(QUEUE_BYTES_MAX + 300_000);
  expect(await rig.metric('mqtt_held_bytes')).toBeLessThan(9 * 2 ** 20);
  expect(await rig.received()).toBeLessThan(400);

  rig.release();
  await poll(() => rig.metric('ingest_messages_stored_total')).toBe(600);
  expect((await rig.values('flood')).map((text) => parseInt(text))).toEqual([...Array(600).keys()]);
});

test('with the queue full, pings are answered once each and short visits are kept', async () => {
  const rig = await startRig(shared);
  await flood(rig, await rig.raw(), 'filler', 400);
  const patient = await rig.raw();
  patient.send(publish('patient', '1', 1));
  expect([await patient.sync(), await patient.sync()]).toEqual([[], []]);

  const visitor = await rig.raw();
  visitor.send(publish('visitor', '1'), publish('visitor', '2'), { cmd: 'disconnect' });
  visitor.socket.destroySoon();
  await visitor.closed;

  rig.release();
  expect(await patient.next()).toMatchObject({ cmd: 'puback', messageId: 1 });
  await poll(() => rig.values('visitor')).toEqual([1, 2]);
  expect(patient.packets).toEqual([]);
});

test('a paused sender that has closed is not reset by an answer that it never asked for', async () => {
  const rig = await startRig(shared);
  const flooder = await rig.raw(4, { keepalive: 1 });
  await flood(rig, flooder, 'filler');
  const visitor = await rig.raw(4, { keepalive: 1 });
  const texts = Array.from({ length: 600 }, (_, index) => `${index}`.padEnd(1000, 'x'));
  visitor.send(...texts.map((text) => publish('backlog', text)), { cmd: 'disconnect' });
  visitor.socket.destroySoon();
  await visitor.closed;
  flooder.packets.length = 0;
  await flooder.take(4);

  rig.release();
  await poll(async () => (await rig.values('backlog')).length).toBe(texts.length);
});

test('mqtt.js stays connected while its socket is paused', async () => {
  const rig = await startRig(shared);
  await flood(rig, await rig.raw(), 'filler', 200);
  const client = await rig.mqtt({ keepalive: 4 });
  const acks = Array.from({ length: 200 }, () => client.publishAsync('paused', FILLER, { qos: 1 }));
  // Left without an answer, it gives up after 1.5 times its keep-alive.
  await sleep(7000);
  expect(client.connected).toBe(true);
  rig.release();
  await Promise.all(acks);
  expect(await rig.values('paused')).toHaveLength(200);
});

test('new clients are refused as busy while too much is held', async () => {
  const rig = await startRig(shared);
  const clients = await Promise.all(Array.from({ length: 40 }, () => rig.raw()));
  const large = clients[0].encode([publish('held', 'nan'.padEnd(1_000_000))]);
  for (const client of clients) client.send(large.subarray(0, -2));
  const inboxes = [...rig.broker.connections].map(({ inbox }) => inbox);
  await poll(() => inboxes.every(({ length }) => length === large.length - 2)).toBe(true);
  await flood(rig, await rig.raw(), 'filler', 400);
  for (const client of clients) client.send(large.subarray(-2));
  await poll(async () => (await rig.raw(5)).connack.reasonCode).toBe(0x89);

  rig.release();
  await poll(async () => (await rig.raw(5)).connack.reasonCode).toBe(0);
  await poll(() => rig.metric('ingest_messages_ignored_total')).toBe(40);
});

test('acks of messages without readings do not pile up behind a stalled one', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  rig.stall();
  const empty = client.encode([publish('gaps', '', 2)]);
  client.send(publish('gaps', '1', 1), Buffer.alloc(empty.length * 100_000, empty));
  await poll(() => rig.metric('mqtt_held_bytes')).toBeGreaterThan(0);
  expect(await rig.received()).toBe(65_536);
  rig.release();
  expect((await client.take(100_001))[0].messageId).toBe(1);
});

test('a client that does not read its replies is not read either', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  client.socket.removeAllListeners('data').pause();
  const empty = client.encode([publish('d', '', 1)]);
  const count = 4_000_000;
  client.socket.write(Buffer.alloc(empty.length * count, empty));
  let taken;
  do {
    taken = await rig.received();
    await sleep(300);
  } while (taken === 0 || taken < (await rig.received()));
  expect(taken).toBeLessThan(count);

  client.socket.resume();
  await poll(() => rig.received()).toBeGreaterThan(taken);
});

test('closing the broker does not wait for ever on a store that is down', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  rig.stall();
  client.send(publish('stuck', '1', 1));
  await client.sync();
  await Promise.all([rig.broker.close(), client.closed]);
  expect(client.packets).toEqual([]);
});

test('acks wait while the engine is dead, and follow its restart', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  client.send(publish('outage', '1', 1));
  await client.next();
  const { dataDir, port } = shared.engine;
  await shared.engine.kill();

  client.send(publish('outage', '2', 2));
  await poll(() => rig.metric('ingest_commit_failures_total')).toBeGreaterThan(1);
  client.send(publish('outage', '3', 3));
  expect(await client.sync()).toEqual([]);

  shared.engine = await startEngine({ dataDir, port });
  expect(await client.take(2)).toMatchObject([{ messageId: 2 }, { messageId: 3 }]);
  expect(await rig.values('outage')).toEqual([1, 2, 3]);
  expect(rig.logger.warn).toHaveBeenCalledOnce();
});
