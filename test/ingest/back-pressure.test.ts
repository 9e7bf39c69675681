/** The broker while the store is slow or down. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { QUEUE_BYTES_MAX } from '../../ingest/batcher.ts';
import { LIMITS } from '../../ingest/broker/limits.ts';
import { startEngine } from '../support/engine.ts';
import { publish, startRig, subscribe, texts, useStore } from './broker-rig.ts';

const shared = useStore();
const poll = (read) => expect.poll(read, { timeout: 30_000 });
const FILLER = 'x'.repeat(100_000);
const SMALL_BACKLOG = { limits: { backlogBytesPerClientMax: 10_000 } };
const COMMAND = 'cmnd/plug/POWER';
const upTo = (count) => [...Array(count).keys()];
const ids = (packets) => packets.map(({ messageId }) => messageId);

test('a flood at QoS 0 outlasts a short stall in bounded memory, and is all stored', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  rig.stall();
  for (const index of upTo(450)) client.send(publish('flood', `${index} ${FILLER}`));
  await poll(() => rig.metric('mqtt_held_bytes')).toBeGreaterThan(LIMITS.backlogBytesPerClientMax);
  expect(await rig.metric('ingest_queue_bytes')).toBeLessThan(QUEUE_BYTES_MAX + 300_000);
  expect(await rig.metric('mqtt_held_bytes')).toBeLessThan(
    LIMITS.backlogBytesPerClientMax + 200_000,
  );
  expect(await rig.metric('mqtt_buffered_bytes')).toBeLessThan(1_000_000);

  rig.release();
  await poll(() => rig.metric('ingest_messages_stored_total')).toBe(450);
  expect((await rig.values('flood')).map((text) => parseInt(text))).toEqual(upTo(450));
});

test('a sender at QoS 0 that has closed loses nothing uncounted, however long the stall', async () => {
  const rig = await startRig(shared, SMALL_BACKLOG);
  rig.fill();
  const visitor = await rig.raw(4, { keepalive: 1 });
  const messages = upTo(8000).map((index) => publish('backlog', `${index} `.padEnd(1000, 'x')));
  visitor.send(...messages, { cmd: 'disconnect' });
  visitor.socket.destroySoon();
  await poll(() => rig.metric('mqtt_connections')).toBe(0);
  rig.release();
  await poll(() => rig.metric('mqtt_held_bytes')).toBe(0);
  await rig.pipeline.drain();

  const stored = (await rig.values('backlog')).map((text) => parseInt(text));
  expect(stored).toEqual(upTo(8));
  expect(await rig.metric('mqtt_messages_shed_total')).toBe(messages.length - stored.length);
  expect(rig.logger.warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('not stored'));
});

test('with the queue full, subscribers get everything, and commands their acks', async () => {
  const rig = await startRig(shared, SMALL_BACKLOG);
  const subscriber = await rig.subscriber('#');
  rig.fill();
  const [meter, flooder] = [await rig.raw(), await rig.raw()];
  meter.send(
    publish('meter', '1', 1),
    publish(COMMAND, 'ON', 2),
    publish(COMMAND, 'OFF', 3, { qos: 2 }),
  );
  expect(ids(await meter.take(2))).toEqual([2, 3]);
  meter.send({ cmd: 'pubrel', messageId: 3 });
  expect(await meter.next()).toMatchObject({ cmd: 'pubcomp' });
  expect(texts(await subscriber.take(3))).toEqual(['1', 'ON', 'OFF']);

  flooder.send(
    ...upTo(2000).map((index) => publish('lost', `${index}`)),
    publish(COMMAND, 'ON', 9),
  );
  expect(await flooder.next()).toMatchObject({ cmd: 'puback', messageId: 9 });
  expect(texts(await subscriber.take(2001))).toEqual([...upTo(2000).map(String), 'ON']);
  expect(await meter.sync()).toEqual([]);

  rig.release();
  expect(await meter.next()).toMatchObject({ cmd: 'puback', messageId: 1 });
  await rig.pipeline.drain();
  const shed = await rig.metric('mqtt_messages_shed_total');
  expect([shed > 0, await rig.values('lost')]).toEqual([true, upTo(2000 - shed)]);
  expect(await subscriber.sync()).toEqual([]);
});

test('acks keep their order while the store keeps up, and loose ones pass it when not', async () => {
  const mixed = (client) =>
    client.send(
      ...[publish('mixed', '1', 1), publish(COMMAND, 'ON', 2), publish('mixed', '2', 3)],
      publish(COMMAND, 'OFF', 4, { retain: true }),
    );
  const steady = await (await startRig(shared, { limits: { patienceMs: 60_000 } })).raw();
  mixed(steady);
  expect(ids(await steady.take(4))).toEqual([1, 2, 3, 4]);

  const rig = await startRig(shared);
  const client = await rig.raw(4, { clean: false });
  rig.stall();
  mixed(client);
  expect(ids(await client.take(2))).toEqual([2, 4]);
  client.send(subscribe(COMMAND));
  expect(await client.take(2)).toMatchObject([{ cmd: 'suback' }, { retain: true }]);
  expect(await rig.metric('mqtt_early_acks_total')).toBe(2);
  rig.release();
  expect(ids(await client.take(2))).toEqual([1, 3]);
});

test('the ack of a retained message that is no command waits for the disk, reading or not', async () => {
  const rig = await startRig(shared);
  const client = await rig.raw();
  client.send(publish('door', 'open', 1, { retain: true }));
  await client.next();
  rig.stall();
  client.send(publish('door', '', 2, { retain: true }), publish(COMMAND, 'ON', 3));
  expect(ids([await client.next(), ...(await client.sync())])).toEqual([3]);
  rig.release();
  expect(await client.next()).toMatchObject({ cmd: 'puback', messageId: 2 });
});

test('with the queue full, a short visit and its will are stored, in order', async () => {
  const rig = await startRig(shared);
  rig.fill();
  const will = { topic: 'visitor', payload: '3' };
  const visitor = await rig.raw(4, { will });
  visitor.socket.end(visitor.encode([publish('visitor', '1'), publish('visitor', '2')]));
  await visitor.closed;
  const next = await rig.raw();
  next.send(publish('visitor', '4', 1));
  expect(await next.sync()).toEqual([]);
  rig.release();
  await next.next();
  expect(await rig.values('visitor')).toEqual([1, 2, 3, 4]);
});

test('QoS 1 is never shed, and mqtt.js stays connected while its socket is paused', async () => {
  const rig = await startRig(shared, SMALL_BACKLOG);
  await rig.subscriber('elsewhere');
  rig.fill();
  const client = await rig.mqtt({ keepalive: 2 });
  const acks = upTo(20).map(() => client.publishAsync('paused', FILLER, { qos: 1 }));
  // Left without an answer, it gives up after 1.5 times its keep-alive.
  let answers = 0;
  client.on('packetreceive', () => answers++);
  await poll(() => answers).toBeGreaterThan(3);
  expect(client.connected).toBe(true);
  rig.release();
  await Promise.all(acks);
  expect(await rig.values('paused')).toHaveLength(20);
});

test('many senders at QoS 0 shed to stay within the buffers, and stay connected', async () => {
  const limits = { ...SMALL_BACKLOG.limits, bufferedBytesMax: 300_000 };
  const rig = await startRig(shared, { limits });
  rig.fill();
  const clients = await Promise.all(upTo(20).map(() => rig.raw()));
  const burst = clients[0].encode(upTo(300).map(() => publish('crowd', 'x'.repeat(1000))));
  for (const client of clients) client.send(burst);
  await poll(() => rig.metric('mqtt_messages_shed_total')).toBeGreaterThan(4000);
  expect(await rig.metric('mqtt_buffered_bytes')).toBeLessThanOrEqual(limits.bufferedBytesMax);
  rig.release();
  await Promise.all(clients.map((client) => client.sync()));
  const shed = await rig.metric('mqtt_messages_shed_total');
  await poll(() => rig.metric('ingest_messages_stored_total')).toBe(20 * 300 - shed);
  expect(await rig.metric('mqtt_clients_dropped_total')).toBe(0);
});

test('acks of messages without readings do not pile up behind a stalled one', async () => {
  const rig = await startRig(shared, { limits: { patienceMs: 60_000 } });
  const client = await rig.raw();
  rig.stall();
  const empty = client.encode([publish('gaps', '', 2)]);
  client.send(publish('gaps', '1', 1), Buffer.alloc(empty.length * 100_000, empty));
  await poll(() => rig.metric('mqtt_buffered_bytes')).toBeGreaterThan(65_536 * 4);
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
