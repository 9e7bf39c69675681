/** A session against a scripted broker, for what a real one cannot be made to do. */
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { generate, parser } from 'mqtt-packet';
import { Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { startBroker } from '../../ingest/broker/broker.ts';
import { Link } from '../../ingest/outside/link.ts';
import { MESSAGE_BYTES_MAX } from '../../services/ingestion.ts';
import { createLogger } from '../../services/log.ts';
import { loadSettings } from '../../services/settings.ts';
import { memoryPipeline, metric } from '../ingest/memory-writer.ts';

/** A broker of MQTT 3.1.1. `refuse` is what it does with a client of version 5. */
async function startRig({ refuse = (socket) => socket.end(), seat = 0, code = 0, granted = 1 }) {
  const peers = [];
  const server = createServer((socket) => {
    const peer = { socket, packets: [], send: (packet) => socket.write(generate(packet)) };
    const packets = parser().on('packet', (packet) => {
      if (packet.protocolVersion === 5) return refuse(socket);
      peer.packets.push(packet);
      const { cmd, messageId } = packet;
      if (cmd === 'connect') peers.push(peer);
      if (cmd === 'connect') peer.send({ cmd: 'connack', returnCode: code, sessionPresent: false });
      if (cmd === 'subscribe') peer.send({ cmd: 'suback', messageId, granted: [granted] });
    });
    socket.on('data', (bytes) => packets.parse(bytes)).on('error', () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { peers, ...(await startLink(`mqtt://127.0.0.1:${server.address().port}`, seat)) };
}

async function startLink(url, seat = 0) {
  const { outside } = loadSettings({ TIDEWELL_MQTT_URL: url });
  const { writer, pipeline } = memoryPipeline();
  const subscription = {
    ...{ broker: outside.brokers[0], group: 'g', topics: ['#'], formerTopics: [], pipeline },
    ...{ logger: createLogger('silent'), mayConnect: () => true, countFailure() {} },
  };
  const link = new Link(subscription, seat);
  onTestFinished(() => link.close());
  await link.tried;
  return { link, writer, pipeline };
}

const sent = ({ packets }, cmd) => packets.filter((packet) => packet.cmd === cmd);
const acks = (peer) => sent(peer, 'puback').map(({ messageId }) => messageId);
const publish = (peer, messageId, payload) =>
  peer.send({ cmd: 'publish', topic: 'a/b', qos: 1, messageId, payload });

test.each([
  ['hangs up', (socket) => socket.end()],
  ['resets', (socket) => socket.resetAndDestroy()],
  ['says so', (socket) => socket.end(Buffer.from([0x20, 2, 0, 1]))],
])('a broker that has no MQTT 5 and %s is read with 3.1.1, unshared', async (_, refuse) => {
  const { peers, link } = await startRig({ refuse });
  expect(link.fault).toBeUndefined();
  expect(peers[0].packets).toMatchObject([
    { protocolVersion: 4, clientId: 'g', clean: false },
    { subscriptions: [{ topic: '#', qos: 1 }] },
  ]);
});

test('there, a second session stands by', async () => {
  const { peers } = await startRig({ seat: 1 });
  expect(peers[0].packets).toMatchObject([{ clientId: 'g-1' }]);
});

test('refusals are named', async () => {
  expect((await startRig({ code: 5 })).link.fault).toMatch(/Not authorized; check the user name/);
  expect((await startRig({ granted: 128 })).link.fault).toMatch(/refused the filter #/);
});

test('acks follow the commit, in order, and only on the connection that delivered', async () => {
  const { peers, link, writer, pipeline } = await startRig({});
  let commit;
  const gate = new Promise((resolve) => (commit = resolve));
  writer.beforeCommit = () => gate;
  publish(peers[0], 1, '10');
  await expect.poll(() => pipeline.commits.newest).toBe(1);
  peers[0].socket.destroy();
  await expect.poll(() => peers.length === 2 && link.fault === undefined).toBe(true);

  // The second holds no reading, and still waits its turn.
  for (const [at, payload] of ['20', 'null', '{'].entries())
    publish(peers[1], 65_533 + at, payload);
  await expect.poll(() => pipeline.commits.newest).toBe(2);
  link.publish('probe', Buffer.from(''));
  await expect.poll(() => sent(peers[1], 'publish')).toHaveLength(1);
  expect(peers.map(acks)).toEqual([[], []]);

  const closed = link.close();
  commit();
  await closed;
  await expect.poll(() => sent(peers[1], 'disconnect')).toHaveLength(1);
  expect(peers.map(acks)).toEqual([[], [65_533, 65_534, 65_535]]);
  expect(writer.readings.map(({ value }) => value)).toEqual([10, 20]);
  expect(writer.deadLetters).toHaveLength(1);
});

test('a retained message that is too large is not a new dead letter at each replay', async () => {
  const { peers, writer } = await startRig({});
  const large = { cmd: 'publish', topic: 'a', qos: 1, payload: 'x'.repeat(MESSAGE_BYTES_MAX + 9) };
  for (const [at, retain] of [true, true, false].entries()) {
    peers[0].send({ ...large, retain, messageId: at + 1 });
  }
  await expect.poll(() => acks(peers[0])).toEqual([1, 2, 3]);
  expect(writer.deadLetters).toHaveLength(2);
});

const hasIpv6 = Object.values(networkInterfaces()).some((all) =>
  all.some(({ address }) => address === '::1'),
);

test.each(['127.0.0.1', ...(hasIpv6 ? ['[::1]'] : [])])('ws://%s is read', async (name) => {
  const registry = new Registry();
  const broker = await startBroker({
    ...{ host: name.replace(/[[\]]/g, ''), port: 0, pipeline: memoryPipeline().pipeline },
    ...{ registry, logger: createLogger('silent') },
  });
  onTestFinished(() => broker.close());
  const { link, writer } = await startLink(`ws://${name}:${broker.port}/mqtt`);
  expect(link.fault).toBeUndefined();
  // More than the broker sends without acks.
  const values = [...Array(3000).keys()];
  for (const value of values) broker.publish('a/b', `${value}`, { qos: 1 });
  await expect.poll(() => writer.readings.map(({ value }) => value)).toEqual(values);
  await expect.poll(() => metric(registry, 'tidewell_mqtt_queued_bytes')).toBe(0);
});

test('a WebSocket that is turned away says why', async () => {
  const server = createHttpServer((_, response) => response.writeHead(404).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { link } = await startLink(`ws://127.0.0.1:${server.address().port}`);
  expect(link.fault).toMatch(/404; check the WebSocket's port and path/);
});
