import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { connectPacket, publish, startRig, subscribe, texts, useStore } from './broker-rig.ts';

const MIB = 1 << 20;
const shared = useStore();
const brief = (packets) => packets.map(({ cmd, messageId }) => `${cmd} ${messageId}`);
const poll = (read) => expect.poll(read, { timeout: 20_000 });

describe('publishing', () => {
  test.each([3, 4, 5])('mqtt.js at level %d stores at every QoS', async (protocolVersion) => {
    const rig = await startRig(shared);
    const client = await rig.mqtt({
      protocolVersion,
      protocolId: protocolVersion === 3 ? 'MQIsdp' : 'MQTT',
      username: 'any',
      password: 'thing',
      will: { topic: 'gone', payload: 'offline', qos: 1, retain: true },
    });
    const topic = `level${protocolVersion}`;
    const properties = {
      payloadFormatIndicator: true,
      messageExpiryInterval: 60,
      contentType: 'application/json',
      responseTopic: 'r',
      correlationData: Buffer.from([0x23, 0]),
      userProperties: { long: 'x'.repeat(200) },
    };
    await client.publishAsync(topic, '0', { qos: 0 });
    await client.publishAsync(topic, '1', { qos: 1, retain: true, properties });
    await client.publishAsync(topic, '2', { qos: 2 });
    expect(await rig.values(topic)).toEqual([0, 1, 2]);
    expect(await rig.metric('mqtt_connections')).toBe(1);
  });

  test('acks wait for the commit, then leave in order and in one write', async () => {
    const rig = await startRig(shared);
    const client = await rig.raw();
    rig.stall();
    client.send(publish('order', '1', 9), publish('order', 'nan', 3), publish('order', '{', 700));
    expect(await client.sync()).toEqual([]);

    const { reads } = client;
    rig.release();
    expect(brief(await client.take(3))).toEqual(['puback 9', 'puback 3', 'puback 700']);
    expect(client.reads).toBe(reads + 1);
    expect(await rig.values('order')).toEqual([1]);
    const { value: letters } = await shared.store.deadLetters({ order: 'desc' }).next();
    expect(letters[0]).toMatchObject({ topic: 'order', payload: Buffer.from('{') });
  });

  test('a message without readings needs no commit', async () => {
    const rig = await startRig(shared);
    rig.stall();
    const client = await rig.raw();
    client.send(publish('empty', '', 1));
    expect(brief(await client.take(1))).toEqual(['puback 1']);
  });

  test.each([4, 5])('packets of level %d may be split anywhere', async (version) => {
    const rig = await startRig(shared);
    const topic = `split${version}`;
    const long = 'x'.repeat(130);
    const packets = [
      connectPacket(version),
      publish(topic, long, 1, { properties: { contentType: 'text' } }),
      publish(topic, '2'),
      publish(topic, '3', 2),
    ];
    const steps = [1, 2, 3, 7, 31, 150];
    for (const step of steps) {
      const client = await rig.open(version);
      const bytes = client.encode(packets);
      for (let at = 0; at < bytes.length; at += step) {
        client.socket.write(bytes.subarray(at, at + step));
        await nextTurn();
      }
      expect(brief(await client.take(3)).slice(1)).toEqual(['puback 1', 'puback 2']);
    }
    expect(await rig.values(topic)).toEqual(steps.flatMap(() => [long, 2, 3]));
  });

  test.each([4, 5])('level %d takes 1 MiB, and drops more on its header', async (version) => {
    const rig = await startRig(shared);
    const client = await rig.raw(version);
    const topic = `large${version}`;
    client.send(publish(topic, 'x'.repeat(MIB), 1));
    client.send(client.encode([publish(topic, 'x'.repeat(MIB + 1), 2)]).subarray(0, 40));
    await client.closed;
    const farewell = version === 5 ? [{ cmd: 'disconnect', reasonCode: 0x95 }] : [];
    expect(client.packets).toMatchObject([{ cmd: 'puback', messageId: 1 }, ...farewell]);
    expect((await rig.values(topic)).map(({ length }) => length)).toEqual([MIB]);
  });

  test('what is sent right before DISCONNECT or a close is stored', async () => {
    const rig = await startRig(shared);
    const endings = [
      (client) => client.send({ cmd: 'disconnect' }, publish('last', '"after the end"')),
      (client) => client.socket.end(),
      (client) => client.socket.destroySoon(),
    ];
    for (const [index, end] of endings.entries()) {
      const client = await rig.raw();
      client.send(publish('last', `${index}`));
      end(client);
      await client.closed;
    }
    await poll(() => rig.values('last')).toEqual([0, 1, 2]);
    await poll(() => rig.metric('mqtt_connections')).toBe(0);
  });

  test('a client that closes its side still gets its acks', async () => {
    const rig = await startRig(shared);
    const client = await rig.raw();
    client.socket.end(client.encode([publish('half', '1', 1)]));
    await client.closed;
    expect(brief(client.packets)).toEqual(['puback 1']);
  });
});

describe('QoS 2', () => {
  const exactlyOnce = (topic, payload, dup = false) => publish(topic, payload, 7, { qos: 2, dup });

  test('PUBREC follows the commit, and a retry stores once, also after a reconnect', async () => {
    const rig = await startRig(shared);
    const session = { clientId: 'meter', clean: false };
    const first = await rig.raw(4, session);
    rig.stall();
    first.send(exactlyOnce('once', '1'));
    expect(await first.sync()).toEqual([]);
    first.socket.destroy();

    const second = await rig.raw(4, session);
    expect([first.connack.sessionPresent, second.connack.sessionPresent]).toEqual([false, true]);
    second.send(exactlyOnce('once', '1', true));
    expect(await second.sync()).toEqual([]);
    rig.release();
    second.send({ cmd: 'pubrel', messageId: 7 }, exactlyOnce('once', '1'));
    expect(brief(await second.take(3))).toEqual(['pubrec 7', 'pubcomp 7', 'pubrec 7']);
    expect(await rig.values('once')).toEqual([1, 1]);
  });

  test('a new message under an identifier that was never released is stored', async () => {
    const rig = await startRig(shared);
    const client = await rig.raw(5);
    client.send(exactlyOnce('reused', '1'), exactlyOnce('reused', '2'));
    client.send({ cmd: 'pubrel', messageId: 8 });
    expect((await client.take(3))[2]).toMatchObject({ cmd: 'pubcomp', reasonCode: 0x92 });
    expect(await rig.values('reused')).toEqual([1, 2]);
  });
});

describe('delivery', () => {
  const COMMAND = 'cmnd/plug/POWER';

  test('a shared subscription skips retained messages and absent members, and outlives one', async () => {
    const rig = await startRig(shared);
    const sender = await rig.raw();
    sender.send(publish(COMMAND, 'retained', 1, { retain: true }));
    await sender.next();
    const join = (fields?) => rig.subscriber(`$share/all/${COMMAND}`, 1, 4, fields);
    const [absent, dying, staying] = [await join({ clean: false }), await join(), await join()];
    absent.send({ cmd: 'disconnect' });
    await absent.closed;
    sender.send(...[1, 2, 3, 4].map((id) => publish(COMMAND, `${id}`, id)));
    await dying.take(2);
    dying.socket.destroy();
    expect(texts(await staying.take(4)).sort()).toEqual(['1', '2', '3', '4']);
  });

  test('a QoS 2 retry is delivered once', async () => {
    const rig = await startRig(shared);
    const [sender, reader] = [await rig.raw(), await rig.subscriber(COMMAND)];
    const message = publish(COMMAND, 'TOGGLE', 1, { qos: 2 });
    sender.send(message, { ...message, dup: true }, publish(COMMAND, 'end'));
    expect(texts(await reader.take(2))).toEqual(['TOGGLE', 'end']);
  });

  test('a bridge gets no echoes, and retain flags as they were sent', async () => {
    const rig = await startRig(shared);
    const bridge = await rig.subscriber('#', 0, 4, { bridgeMode: true });
    bridge.send(publish(COMMAND, 'own'), publish('$SYS/broker/connection/site/state', '1', 1));
    expect(await bridge.next()).toMatchObject({ cmd: 'puback' });
    (await rig.raw()).send(publish(COMMAND, 'theirs', 0, { retain: true }));
    expect(await bridge.next()).toMatchObject({ payload: Buffer.from('theirs'), retain: true });
  });
});

describe('connections', () => {
  test.each([
    [4, 0x80],
    [5, 0x8f],
  ])('a bad filter at level %d fails, and the client goes on', async (version, failure) => {
    const client = await (await startRig(shared)).raw(version);
    const bad = ['a/#/b', 'a+', '', '$share/g', '$share//a', '$share/+/a', '/'.repeat(200)];
    const filters = [...bad, 'a/#'].flatMap((filter) => [
      0,
      filter.length,
      ...Buffer.from(filter),
      1,
    ]);
    const body = [0, 1, ...(version === 5 ? [0] : []), ...filters];
    client.send([0x82, (body.length & 0x7f) | 0x80, body.length >> 7, ...body]);
    expect(await client.sync()).toMatchObject([{ granted: [...bad.map(() => failure), 1] }]);
  });

  test('a client without an identifier is given one', async () => {
    const rig = await startRig(shared);
    const [first, second] = [
      await rig.raw(5, { clientId: '' }),
      await rig.raw(5, { clientId: '' }),
    ];
    const ids = [first, second].map(({ connack }) => connack.properties.assignedClientIdentifier);
    expect(new Set(ids).size).toBe(2);
    expect(await first.sync()).toEqual([]);
  });

  test('a second client with an identifier takes over, and loses the first nothing', async () => {
    const rig = await startRig(shared);
    const first = await rig.raw(5, { clientId: 'twin' });
    first.socket.allowHalfOpen = true;
    const second = await rig.raw(5, { clientId: 'twin' });
    expect(await first.next()).toMatchObject({ cmd: 'disconnect', reasonCode: 0x8e });
    first.socket.end(first.encode([publish('twin', '"in flight"')]));
    await poll(() => rig.values('twin')).toEqual(['in flight']);

    // The first one's close has not freed the identifier.
    await rig.raw(5, { clientId: 'twin' });
    expect(await second.next()).toMatchObject({ reasonCode: 0x8e });
  });

  test('a silent client is dropped, and one that pings or has no keep-alive is not', async () => {
    const rig = await startRig(shared, { limits: { connectTimeoutMs: 500 } });
    const [mute, silent] = [await rig.open(), await rig.raw(5, { keepalive: 1 })];
    const [pinging, timeless] = [await rig.raw(4, { keepalive: 1 }), await rig.raw(4)];
    while (!silent.socket.destroyed) await Promise.all([pinging.sync(), sleep(200)]);
    await mute.closed;
    expect(silent.packets).toMatchObject([{ cmd: 'disconnect', reasonCode: 0x8d }]);
    expect([await pinging.sync(), await timeless.sync()]).toEqual([[], []]);
  });

  const name = [0, 4, ...Buffer.from('MQTT')];
  test.each([
    ['an unknown level', 4, [0x10, 12, ...name, 6, 2, 0, 0, 0, 0], [{ returnCode: 1 }]],
    [
      'a kept session with no identifier',
      4,
      [0x10, 12, ...name, 4, 0, 0, 0, 0, 0],
      [{ returnCode: 2 }],
    ],
    ['a CONNECT that is cut short', 5, [0x10, 8, ...name, 5, 2], [{ reasonCode: 0x81 }]],
    [
      'enhanced authentication',
      5,
      connectPacket(5, { properties: { authenticationMethod: 'x' } }),
      [{ reasonCode: 0x8c }],
    ],
    ['a PUBLISH before CONNECT', 4, publish('early', '1', 1), []],
    ['HTTP', 4, 'POST / HTTP/1.1\r\n\r\n', []],
    [
      'a will with a wildcard',
      5,
      connectPacket(5, { will: { topic: 'a/#', payload: '' } }),
      [{ reasonCode: 0x90 }],
    ],
    [
      'a will on $SYS',
      4,
      connectPacket(4, { will: { topic: '$SYS/a', payload: '' } }),
      [{ returnCode: 5 }],
    ],
    [
      'a receive maximum of 0',
      5,
      [0x10, 16, ...name, 5, 2, 0, 0, 3, 0x21, 0, 0, 0, 0],
      [{ reasonCode: 0x82 }],
    ],
    [
      'an identifier that is not UTF-8',
      5,
      [0x10, 14, ...name, 5, 2, 0, 0, 0, 0, 1, 0xff],
      [{ reasonCode: 0x81 }],
    ],
  ])('%s is refused', async (_, version, packet, replies) => {
    const rig = await startRig(shared);
    const client = await rig.open(version);
    client.send(packet);
    await client.closed;
    expect(client.packets).toMatchObject(replies);
    expect([await rig.received(), await rig.metric('mqtt_clients_dropped_total')]).toEqual([0, 1]);
  });

  test.each([
    ['a wildcard', publish('a/+', '1'), 0x90],
    ['another wildcard', publish('#', '1'), 0x90],
    ['NUL in a topic', publish('a\0', '1'), 0x90],
    ['an empty topic', [0x30, 4, 0, 0, 0, 0x31], 0x90],
    ['a topic that is not UTF-8', [0x30, 5, 0, 1, 0xff, 0, 0x31], 0x90],
    ['too high an alias', publish('a', '1', 2, { properties: { topicAlias: 65 } }), 0x94],
    ['the alias 0', [0x30, 7, 0, 1, 0x61, 3, 0x23, 0, 0], 0x94],
    ['an alias that is not set', [0x30, 6, 0, 0, 3, 0x23, 0, 1], 0x82],
    ['a repeated property', [0x30, 8, 0, 1, 0x61, 4, 1, 1, 1, 1], 0x82],
    ['a property that is not UTF-8', [0x30, 8, 0, 1, 0x61, 4, 3, 0, 1, 0xff], 0x81],
    [
      'a wildcard to respond to',
      publish('a', '1', 2, { properties: { responseTopic: '#' } }),
      0x82,
    ],
    ['a SUBSCRIBE without a filter', [0x82, 3, 0, 1, 0], 0x81],
    ['a SUBSCRIBE with wrong flags', [0x80, 7, 0, 1, 0, 0, 1, 0x61, 0], 0x81],
    ['No Local on a shared subscription', subscribe('$share/g/a', 0, { nl: true }), 0x82],
    [
      'an expiry that CONNECT had not',
      { cmd: 'disconnect', properties: { sessionExpiryInterval: 9 } },
      0x82,
    ],
    ['an unknown property', [0x30, 6, 0, 1, 0x61, 2, 0x7f, 0], 0x81],
    ['a property past the properties', [0x30, 6, 0, 1, 0x61, 1, 0x03, 0], 0x81],
    ['a topic past the packet', [0x30, 3, 0, 9, 0x61], 0x81],
    ['QoS 3', [0x36, 6, 0, 1, 0x61, 0, 1, 0], 0x81],
    ['the packet identifier 0', [0x32, 6, 0, 1, 0x61, 0, 0, 0], 0x81],
    ['a length of five bytes', [0x30, 0xff, 0xff, 0xff, 0xff, 1], 0x81],
    ['a length of 256 MB', [0x30, 0xff, 0xff, 0xff, 0x7f], 0x95],
    ['a reserved packet type', [0, 0], 0x81],
    ['a second CONNECT', connectPacket(5), 0x82],
  ])('%s ends the connection, after the acks before it', async (_, packet, reasonCode) => {
    const rig = await startRig(shared);
    const client = await rig.raw(5);
    client.send(publish('good', '1', 1), packet, publish('good', '2', 3));
    await client.closed;
    expect(client.packets).toMatchObject([
      { cmd: 'puback', messageId: 1 },
      { cmd: 'disconnect', reasonCode },
    ]);
    expect(await rig.received()).toBe(1);
    const { reasonString } = client.packets[1].properties;
    expect(rig.logger.warn.mock.calls[0][1]).toContain(reasonString);
  });

  test('closing the broker takes nothing more, and lets pending acks out first', async () => {
    const rig = await startRig(shared);
    const client = await rig.raw(5);
    rig.stall();
    client.send(publish('closing', '1', 1));
    await client.sync();
    const closed = rig.broker.close();
    client.send(publish('closing', '2', 2));
    await expect(rig.open()).rejects.toThrow('ECONNREFUSED');
    rig.release();
    await Promise.all([closed, client.closed]);
    expect(client.packets).toMatchObject([{ messageId: 1 }, { reasonCode: 0x8b }]);
    expect(await rig.values('closing')).toEqual([1]);
  });
});
