/** What the broker keeps over a stop and over a kill. */
import { expect, test } from 'vitest';
import { publish, startRig, subscribe, texts, useStore } from './broker-rig.ts';

const shared = useStore();
const poll = (read) => expect.poll(read, { timeout: 30_000 });
const COMMAND = 'cmnd/plug/POWER';
/** So that a slow machine does not pass for a stalled store. */
const limits = { patienceMs: 60_000 };
const start = (before?) => startRig(shared, { name: before?.name, limits });
const KEPT = { clientId: 'kept', clean: false };
const keptFor = (seconds) => ({ ...KEPT, properties: { sessionExpiryInterval: seconds } });
const retained = (topic, payload, id, fields = {}) =>
  publish(topic, payload, id, { retain: true, ...fields });
const exactlyOnce = (topic, payload, id = 7) => publish(topic, payload, id, { qos: 2 });

test('retained messages and subscriptions are acknowledged on disk, and survive a kill', async () => {
  const first = await start();
  const client = await first.raw(5, keptFor(3600));
  const properties = { contentType: 'text/plain', messageExpiryInterval: 3600 };
  first.stall();
  client.send(
    retained(COMMAND, 'ON', 2, { properties }),
    retained('cmnd/gone/A', 'soon', 3),
    { ...subscribe('cmnd/live/+', 1, { rap: true }), properties: { subscriptionIdentifier: 5 } },
    subscribe('cmnd/left/+'),
  );
  expect(await client.sync()).toEqual([]);
  first.release();
  await client.take(4);
  client.send(retained('cmnd/gone/A', '', 4));
  client.send({ cmd: 'unsubscribe', messageId: 5, unsubscriptions: ['cmnd/left/+'] });
  await client.take(2);
  await first.kill();

  const second = await start(first);
  const reader = await second.subscriber('#', 1, 5);
  expect(await reader.next()).toMatchObject({
    topic: COMMAND,
    payload: Buffer.from('ON'),
    qos: 1,
    retain: true,
    properties: { contentType: 'text/plain', messageExpiryInterval: expect.closeTo(3600, -2) },
  });
  expect(await reader.sync()).toEqual([]);
  reader.send(publish('cmnd/left/A', 'no', 1), retained('cmnd/live/A', 'yes', 2));
  await reader.sync();
  const back = await second.raw(5, keptFor(3600));
  expect(back.connack.sessionPresent).toBe(true);
  expect(await back.next()).toMatchObject({
    topic: 'cmnd/live/A',
    retain: true,
    properties: { subscriptionIdentifier: 5 },
  });
  expect(await second.received()).toBe(2);
});

test('a broker of another name shares nothing, and an ended session stays ended', async () => {
  const first = await start();
  const client = await first.subscriber('a', 1, 4, KEPT);
  client.send(retained(COMMAND, 'ON', 1));
  await client.next();
  const other = await start();
  expect((await other.raw(4, KEPT)).connack.sessionPresent).toBe(false);

  await first.raw(4, { ...KEPT, clean: true });
  await first.stop();
  expect(await shared.store.brokerState(first.name).load()).toMatchObject({
    sessions: [],
    retained: [{ topic: COMMAND }],
  });
});

test('time goes on for sessions and messages while the broker is down', async () => {
  const first = await start();
  const client = await first.subscriber('a', 1, 5, keptFor(1));
  client.send(retained(COMMAND, 'ON', 1, { properties: { messageExpiryInterval: 1 } }));
  await client.next();
  await first.stop();
  const overMs = Date.now() + 1100;
  await poll(() => Date.now()).toBeGreaterThan(overMs);

  const second = await start(first);
  expect(await second.metric('mqtt_sessions')).toBe(0);
  await second.stop();
  const saved = await shared.store.brokerState(first.name).load();
  expect([saved.sessions, saved.retained]).toEqual([[], []]);
});

test('queued messages survive a stop where they stood, and are not there twice', async () => {
  const first = await start();
  const subscriber = await first.subscriber(COMMAND, 2, 4, KEPT);
  const sender = await first.raw();
  sender.send(exactlyOnce(COMMAND, 'received', 1), publish(COMMAND, 'sent', 2));
  const [received, sent] = await subscriber.take(2);
  subscriber.send({ cmd: 'pubrec', messageId: received.messageId }, { cmd: 'disconnect' });
  await subscriber.closed;
  sender.send(
    publish(COMMAND, 'not kept'),
    publish(COMMAND, 'waiting', 3),
    publish(COMMAND, '', 4),
  );
  await sender.take(4);
  await first.stop();

  const second = await start(first);
  expect(await (await second.raw(4, KEPT)).take(4)).toMatchObject([
    { cmd: 'pubrel', messageId: received.messageId },
    { payload: Buffer.from('sent'), messageId: sent.messageId, dup: true },
    { payload: Buffer.from('waiting'), dup: false },
    { payload: Buffer.from('') },
  ]);
  await second.pipeline.drain();
  await second.kill();
  const third = await start(first);
  expect(await third.metric('mqtt_queued_bytes')).toBe(0);
});

test('a QoS 2 retry after a kill stores one reading, and a new message after PUBCOMP another', async () => {
  const first = await start();
  const client = await first.raw(4, KEPT);
  client.send(exactlyOnce('once', '1'));
  await client.next();
  // This one never reaches the disk, and so its retry is the first copy.
  first.stall();
  client.send(exactlyOnce('once', '2', 8));
  await client.sync();
  await first.kill();

  const second = await start(first);
  const again = await second.raw(4, KEPT);
  again.send(exactlyOnce('once', '1'), exactlyOnce('once', '2', 8));
  await again.take(2);
  expect(await second.values('once')).toEqual([1, 2]);
  second.stall();
  again.send({ cmd: 'pubrel', messageId: 7 });
  expect(await again.sync()).toEqual([]);
  second.release();
  expect(await again.next()).toMatchObject({ cmd: 'pubcomp' });
  await second.kill();

  const third = await start(first);
  const last = await third.raw(4, KEPT);
  last.send(exactlyOnce('once', '2', 8), exactlyOnce('once', '1'));
  await last.take(2);
  expect(await third.values('once')).toEqual([1, 2, 1]);
});

test('a receipt is never on disk before its reading', async () => {
  const first = await start();
  const client = await first.raw(4, KEPT);
  await first.pipeline.drain();
  first.stall();
  client.send(exactlyOnce('ahead', '1', 1));
  await client.sync();
  client.send(exactlyOnce('ahead', '2', 2));
  await client.sync();
  // Lets the first of the two batches through.
  first.release();
  first.stall();
  expect(await client.next()).toMatchObject({ cmd: 'pubrec', messageId: 1 });
  await first.kill();
  const { sessions } = await shared.store.brokerState(first.name).load();
  expect(sessions[0].receipts).toMatchObject([{ packetId: 1 }]);
});

test('a stop publishes and stores the wills, delayed ones too', async () => {
  const rig = await start();
  const watcher = await rig.subscriber('stop/+');
  const will = { topic: 'stop/state', payload: 'offline', properties: { willDelayInterval: 600 } };
  await rig.raw(5, { ...keptFor(3600), will });
  await Promise.all([rig.broker.close(), watcher.closed]);
  await rig.pipeline.drain();
  expect([texts(watcher.packets), await rig.values('stop', 'state')]).toEqual([
    ['offline'],
    ['offline'],
  ]);
});

test("Tidewell's own messages are delivered and retained, and not ingested", async () => {
  const first = await start();
  const live = await first.subscriber('alerts/#', 1);
  first.broker.publish('alerts/oven', 'zu heiß', { qos: 1, retain: true });
  expect(await live.next()).toMatchObject({
    payload: Buffer.from('zu heiß'),
    qos: 1,
    retain: false,
  });
  expect(() => first.broker.publish('alerts/#', '')).toThrow('holds "#"');
  expect(await first.received()).toBe(0);
  await first.stop();
  const late = await (await start(first)).subscriber('alerts/#');
  expect(texts([await late.next()])).toEqual(['zu heiß']);
});
