/**
 * An input is what four clients send to a whole broker, in pieces: a byte that names the client and
 * what happens next, a length, and the bytes. The last client speaks WebSocket. The broker must meet
 * no bug, and hold nothing once they have all gone.
 */
import assert from 'node:assert/strict';
import { Duplex } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { generate } from 'mqtt-packet';
import { Connections } from '../../../ingest/broker/connections.ts';
import { createHub } from '../../../ingest/broker/hub.ts';
import { strictPipeline } from '../strict-pipeline.ts';

const CLIENT_BITS = 0x03;
const WEBSOCKET_CLIENT = 3;
const THEN_HANG_UP = 0x10;
const THEN_TICK = 0x20;
const THEN_COMMIT = 0x40;
const TICK_MS = 5_000;
const CLOSING_TURNS_MAX = 20;

function fakeSocket() {
  const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  return Object.assign(socket, { remoteAddress: '127.0.0.1', remotePort: 1 });
}

export async function fuzz(input: Buffer): Promise<void> {
  const { pipeline, registry, logger, throwBugs } = strictPipeline();
  const hub = createHub({ pipeline, registry, logger });
  const connections = new Connections(hub);
  const sockets = new Map<number, Duplex>();
  const tick = () => {
    hub.intake.tick(TICK_MS);
    for (const connection of connections) connection.tick(TICK_MS);
    hub.sessions.tick();
  };

  for (let at = 0; at + 1 < input.length; at += 2 + input[at + 1]) {
    const [flags, client] = [input[at], input[at] & CLIENT_BITS];
    if (sockets.get(client)?.writable !== true) {
      sockets.set(client, fakeSocket());
      connections.add(sockets.get(client));
      await turn();
    }
    sockets.get(client).push(Buffer.from(input.subarray(at + 2, at + 2 + input[at + 1])));
    if (flags & THEN_HANG_UP) sockets.get(client).destroy();
    if (flags & THEN_TICK) tick();
    if (flags & THEN_COMMIT) await pipeline.drain().then(() => turn());
  }

  for (const socket of sockets.values()) socket.destroy();
  for (let turns = 0; turns < CLOSING_TURNS_MAX && connections.size > 0; turns++) {
    await pipeline.drain().then(() => turn());
    tick();
  }
  await pipeline.drain();
  throwBugs();
  assert.deepEqual(
    [connections.size, connections.bufferedBytes, hub.intake.backlogBytes],
    [0, 0, 0],
  );
}

const piece = (flags: number, bytes: Buffer) => Buffer.from([flags, bytes.length, ...bytes]);
const UPGRADE =
  'GET /mqtt HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n' +
  'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n' +
  'Sec-WebSocket-Protocol: mqtt\r\n\r\n';
/** With a mask of zeros, which leaves the bytes as they are. */
const masked = (first: number, bytes: Buffer) =>
  Buffer.from([first, 0x80 | bytes.length, 0, 0, 0, 0, ...bytes]);

/** A subscriber and a publisher, who between them send every kind of packet. */
function conversation(protocolVersion: 3 | 4 | 5, qos: 0 | 1 | 2): [number, Buffer][] {
  const packet = (cmd, fields = {}) =>
    generate({ cmd, messageId: 1, ...fields }, { protocolVersion });
  const userProperties = { a: 'b' };
  const connect = (clientId: string) =>
    packet('connect', {
      ...{ protocolVersion, protocolId: protocolVersion === 3 ? 'MQIsdp' : 'MQTT', clientId },
      ...{ clean: false, keepalive: 10, username: 'u', password: Buffer.from('p') },
      will: { topic: 'a/w', payload: '0', qos, retain: true, properties: { willDelayInterval: 1 } },
      properties: {
        sessionExpiryInterval: 9,
        receiveMaximum: 1,
        maximumPacketSize: 99,
        topicAliasMaximum: 1,
      },
    });
  const subscriptions = ['a/#', '$share/g/+/b'].map((topic) => ({ topic, qos }));
  const properties = {
    topicAlias: 1,
    messageExpiryInterval: 5,
    responseTopic: 'r',
    contentType: 't',
    correlationData: Buffer.from('c'),
    payloadFormatIndicator: true,
    userProperties,
  };
  const publish = (messageId) =>
    packet('publish', {
      topic: 'a/b',
      payload: '{"t":1}',
      qos,
      retain: true,
      messageId,
      properties,
    });
  return [
    [0, connect('s')],
    [0, packet('subscribe', { subscriptions, properties: { subscriptionIdentifier: 1 } })],
    [1, connect('p')],
    [1, Buffer.concat([publish(1), packet('pingreq')])],
    [1, publish(2)],
    [1, packet('pubrel')],
    [0, qos === 2 ? Buffer.concat([packet('pubrec'), packet('pubcomp')]) : packet('puback')],
    [2, connect('s')],
    [2, packet('unsubscribe', { unsubscriptions: ['a/#'] })],
    [1, packet('disconnect', { reasonCode: 4, properties: { sessionExpiryInterval: 0 } })],
  ];
}

export function seeds(): Buffer[] {
  const all = ([3, 4, 5] as const).flatMap((version) =>
    ([0, 1, 2] as const).map((qos) => conversation(version, qos)),
  );
  return all.flatMap((steps) => {
    const frames = steps
      .filter(([client]) => client === 1)
      .flatMap(([, bytes]) => [
        masked(0x02, bytes.subarray(0, 1)),
        masked(0x89, Buffer.alloc(1)),
        masked(0x80, bytes.subarray(1)),
      ]);
    const webSocket = [Buffer.from(UPGRADE), ...frames, masked(0x88, Buffer.from([3, 232]))];
    return [
      Buffer.concat(steps.map(([client, bytes]) => piece(client | THEN_COMMIT, bytes))),
      Buffer.concat(webSocket.map((bytes) => piece(WEBSOCKET_CLIENT, bytes))),
    ];
  });
}
