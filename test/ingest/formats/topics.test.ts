/** Which topics are a family's, and what becomes of messages that only look it. */
import { describe, expect, test } from 'vitest';
import { NOW, rig, T, useFixedClock } from './rig.ts';

useFixedClock();

const NOT_READINGS = {
  command: [
    'cmnd/boiler/POWER',
    'cellar/boiler/cmnd/Backlog',
    'stat/boiler/RESULT',
    'boiler/stat/POWER2',
    'zigbee2mqtt/floor2/lamp/set',
    'zigbee2mqtt/lamp/set/brightness',
    'zigbee2mqtt/lamp/get',
    'zigbee2mqtt/bridge/request/restart',
    'ahu/switch/fan/command',
    'shellies/command',
    'shellies/shelly1-A/relay/0/command',
    'shellies/shelly25-A/roller/0/command/pos',
    'shellies/shellydimmer-A/light/0/set',
    'shellyplus1-a0/command',
    'shellyplus1-a0/rpc',
    'garage/command/switch:0',
    'v3/yard@ttn/devices/tank/down/push',
    'application/1/device/00aa/command/down',
    'v1/devices/me/rpc/request/1',
    'homie/lift/motor/speed/set',
    'homie/5/lift/motor/speed/set',
    'spBv1.0/north/NCMD/gw',
    'spBv1.0/north/DCMD/gw/pump',
  ],
  metadata: [
    'tele/boiler/INFO1',
    'tasmota/discovery/A1B2/config',
    'zigbee2mqtt/bridge/devices',
    'zigbee2mqtt/bridge/state',
    'shellies/announce',
    'shellies/shelly1-A/announce',
    'v3/yard@ttn/devices/tank/join',
    'application/1/device/00aa/event/join',
    'application/1/device/00aa/event/txack',
    'rtl_433/gate/states',
    'v1/gateway/attributes',
    'homie/lift/$state',
    'homie/lift/motor/$properties',
    'homie/lift/$stats/uptime',
    'homie/5/lift/motor/speed/$target',
    'spBv1.0/STATE/scada',
  ],
  duplicate: ['rtl_433/gate/devices/Nexus-TH/2/173/temperature_C'],
};

test.each(Object.entries(NOT_READINGS))(
  'a %s needs no room in the queue',
  async (reason, topics) => {
    const { pipeline, take } = rig();
    for (const topic of topics) {
      const found = pipeline.topics.find(Buffer.from(topic), 0, topic.length);
      expect(pipeline.isStorable(found), topic).toBe(false);
      expect(await take(topic, '{"a":1}'), topic).toMatchObject({ readings: [], ignored: reason });
    }
  },
);

test.each([
  ['tele/boiler/LWT', 'Online', 'boiler', true],
  ['cellar/boiler/tele/LWT', 'Offline', 'cellar/boiler', false],
  ['zigbee2mqtt/a/b/availability', 'offline', 'a/b', false],
  ['zigbee2mqtt/a/availability', '{"state":"online"}', 'a', true],
  ['shellies/shelly1-A/online', 'false', 'shelly1-A', false],
  ['shellyplus1-a0/online', 'true', 'shellyplus1-a0', true],
  ['rtl_433/gate/availability', 'online', 'rtl_433/gate', true],
  ['v1/gateway/disconnect', '{"device":"Press 4"}', 'Press 4', false],
])('%s %s is presence', async (topic, payload, device, online) => {
  expect(await rig().readings(topic, payload)).toEqual([[device, 'online', online, NOW]]);
});

describe('a message that is not what its topic promises goes by the generic rules', () => {
  test.each([
    ['tele/boiler/SENSOR', '21.5', 'tele/boiler', 'SENSOR'],
    ['tele/boiler/LWT', 'Rebooting', 'tele/boiler', 'LWT'],
    ['tele/boiler/temp', '21.5', 'tele/boiler', 'temp'],
    ['stat/server/cpu', '0.5', 'stat/server', 'cpu'],
    ['zigbee2mqtt/button/action', 'single', 'zigbee2mqtt/button', 'action'],
    ['zigbee2mqtt/a/availability', '{"share":0.9}', 'zigbee2mqtt/a/availability', 'share'],
    ['homeassistant/sensor/room/state', '{"temp":2}', 'homeassistant/sensor/room/state', 'temp'],
    ['homeassistant/sensor/room/config', 'eco', 'homeassistant/sensor/room', 'config'],
    ['pump/status', 'offline', 'pump', 'status'],
    ['pump/events/rpc', '{"calls":3}', 'pump/events/rpc', 'calls'],
    ['pump/rpc', '{"calls":3}', 'pump/rpc', 'calls'],
    ['pump/status/switch:0', 'on', 'pump/status', 'switch:0'],
    ['v3/a/devices/b/up', '{"level":3}', 'v3/a/devices/b/up', 'level'],
    ['application/a/device/b/event/up', '{"level":3}', 'application/a/device/b/event/up', 'level'],
    ['rtl_433/gate/events', '{"frames":3}', 'rtl_433/gate/events', 'frames'],
    ['v1/gateway/telemetry', '{"load":3}', 'v1/gateway/telemetry', 'load'],
    ['spBv1.0/g/NDATA/n', '{"load":3}', 'spBv1.0/g/NDATA/n', 'load'],
    ['spBv1.0/g/NDATA/n', 'hi', 'spBv1.0/g/NDATA', 'n'],
    ['homie/lift/temp', '3', 'homie/lift', 'temp'],
  ])('%s %s', async (topic, payload, device, sensor) => {
    const readings = await rig().readings(topic, payload);
    expect(readings.map((reading) => reading.slice(0, 2))).toEqual([[device, sensor]]);
  });

  test.each([
    ['tele/boiler/SENSOR', '{"Time":', 'broken JSON'],
    ['tele/boiler/SENSOR', '{"Time":"noon","a":1}', 'unreadable time: "Time"'],
    ['zigbee2mqtt/a', `${'{"a":'.repeat(33)}1${'}'.repeat(33)}`, 'nested'],
    ['zigbee2mqtt/a', JSON.stringify({ a: Array(10_001).fill(1) }), 'distinct fields'],
    ['shellies/a/relay', Buffer.of(0xff), 'binary'],
    ['spBv1.0/g/NDATA/n', Buffer.of(0x12, 0x7f), 'not Sparkplug B protobuf'],
  ])('or is a dead letter (%#)', async (topic, payload, reason) => {
    expect((await rig().take(topic, payload)).deadLetter).toContain(reason);
  });
});

describe('the fast path', () => {
  test("never takes a family's message for one that it has seen", async () => {
    const { readings, values } = rig();
    await readings('rtl_433/gate/events', '{"model":7,"rain":1}');
    expect(await readings('rtl_433/gate/events', '{"model":"X","rain":1}')).toEqual([
      ['X', 'rain', 1, NOW],
    ]);
    await readings('opc', '{"values":[{"id":7,"v":1}]}');
    expect(await values('opc', '{"values":[{"id":"Oven","v":1}]}')).toEqual({ Oven: 1 });
    await readings('pack', '{"n":"flow","v":1}');
    expect(await values('pack', '[{"n":"flow","v":2}]')).toEqual({ flow: 2 });
    await readings('based', '{"bn":"flow","v":1,"more":0}');
    expect(await values('based', '[{"bn":"flow","v":2,"more":0}]')).toEqual({ flow: 2 });
  });

  test.each([
    ['pump/status', '{"rpm":1}'],
    ['pump', '[{"n":1,"rpm":2}]'],
    ['pump', '{"values":[1,2]}'],
  ])('still learns generic JSON on %s: %s', async (topic, payload) => {
    const { pipeline, readings } = rig();
    await readings(topic, payload);
    await readings(topic, payload);
    const found = pipeline.topics.find(Buffer.from(topic), 0, topic.length);
    expect([found.bindings !== undefined, found.misses]).toEqual([true, 0]);
  });

  test('gives way to a mapping, as formats do', async () => {
    const { pipeline, take, values } = rig();
    await values('pump', '{"rpm":1}');
    const decode = () => [{ device: 'd', time: undefined, fields: [{ sensor: 'm', value: 1 }] }];
    pipeline.setMappings({ match: () => ({ decode }) });
    expect(await values('pump', '{"rpm":1}')).toEqual({ m: 1 });
    expect(await values('cmnd/a/POWER', 'ON')).toEqual({ m: 1 });
    pipeline.setMappings({ match: () => 'ignore' });
    expect(await take('pump', '{"rpm":1}')).toMatchObject({ readings: [], ignored: 'mapping' });
  });
});

describe('a retained message that an outside broker replays', () => {
  const replayed = { replayedRetained: true };

  test.each([
    ['pump', `{"ts":${T},"rpm":1}`],
    ['zigbee2mqtt/a', `{"last_seen":${T},"rpm":1}`],
    ['pump', `[{"ts":${T},"rpm":1},{"rpm":2}]`],
  ])('is stored if it has its own time: %s %s', async (topic, payload) => {
    expect(await rig().readings(topic, payload, replayed)).toMatchObject([
      [expect.anything(), 'rpm', 1, T],
    ]);
  });

  test.each([
    ['pump', '{"rpm":1}'],
    ['pump', '{"ts":12,"rpm":1}'],
    ['pump', '{"rpm":'],
    ['pump', '[{"n":"rpm","t":-5,"v":1}]'],
    ['tele/boiler/LWT', 'Online'],
    ['tele/boiler/SENSOR', '{"Time":"2026-03-10T09:15:00","rpm":1}'],
  ])('is ignored without: %s %s', async (topic, payload) => {
    const { take } = rig();
    await take(topic, payload);
    expect(await take(topic, payload, replayed)).toMatchObject({
      readings: [],
      deadLetter: undefined,
      ignored: 'retained',
    });
  });

  test('still gives units', async () => {
    const { take, writer } = rig();
    await take('homie/lift/motor/current/$unit', 'A', replayed);
    await take('homie/lift/motor/current', '3');
    expect(writer.units).toEqual({ 'lift motor.current': 'A' });
  });
});
