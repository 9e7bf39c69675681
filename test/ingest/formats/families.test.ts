/** The formats that are JSON or bare values, each with the ways in which it misleads. */
import { describe, expect, test } from 'vitest';
import { NOW, rig, T, useFixedClock } from './rig.ts';

useFixedClock();
const VIENNA = { timezone: 'Europe/Vienna' };
const ISO = new Date(T).toISOString();

describe('Tasmota', () => {
  const Time = '2026-03-10T09:15:00';

  test.each([
    [VIENNA, { Time }, T],
    [{}, { Time }, NOW],
    [{}, { Time: `${Time}+01:00` }, T],
    [{}, { Time, Epoch: T / 1000 }, T],
  ])('its time is local (%j, %j)', async (options, time, ms) => {
    const readings = await rig(options).readings('cellar/boiler/tele/STATE', { ...time, Heap: 25 });
    expect(readings).toEqual([['cellar/boiler', 'Heap', 25, ms]]);
  });

  test.each([VIENNA, {}])(
    'a clock that starts at 1970 on each boot loses nothing',
    async (zone) => {
      const { take, writer } = rig(zone);
      const boot = { Time: '1970-01-01T00:00:09', Power: 5 };
      const [first, second] = [
        await take('tele/p/SENSOR', boot),
        await take('tele/p/SENSOR', boot),
      ];
      expect(first.readings).toEqual([
        ['p', 'Power', 5, NOW],
        ['p', 'Time', boot.Time, NOW],
      ]);
      expect(second.rows[0].nanos).toBeGreaterThan(first.rows[0].nanos);
      expect(writer.wrongClocks.p).toBe(true);
    },
  );

  test('SENSOR and STATE of one second merge, and TotalStartTime is a value', async () => {
    const { readings } = rig(VIENNA);
    const TotalStartTime = '2021-01-01T00:00:00';
    expect([
      ...(await readings('tele/a/b/SENSOR', { Time, ENERGY: { TotalStartTime } })),
      ...(await readings('tele/a/b/STATE', { Time, POWER: 'ON' })),
    ]).toEqual([
      ['a/b', 'ENERGY.TotalStartTime', TotalStartTime, T],
      ['a/b', 'POWER', 'ON', T],
    ]);
  });

  test('a bare nan is a gap, and TempUnit is the unit of temperatures', async () => {
    const { values, writer } = rig();
    const payload = '{"AM":{"Temperature":70.1,"Humidity":nan,"DewPoint":5,"Id":1},"TempUnit":"F"}';
    expect(await values('tele/p/SENSOR', payload)).toEqual({
      'AM.Temperature': 70.1,
      'AM.DewPoint': 5,
      'AM.Id': 1,
    });
    expect(writer.units).toEqual({ 'p AM.Temperature': '°F', 'p AM.DewPoint': '°F' });
  });
});

test.each([ISO, '2026-03-10T09:15:00+01:00', T])('Zigbee2MQTT was last seen %s', async (seen) => {
  expect(await rig().readings('zigbee2mqtt/a/b', { time: 30, value: 1, last_seen: seen })).toEqual([
    ['a/b', 'time', 30, T],
    ['a/b', 'value', 1, T],
  ]);
});

describe('ESPHome', () => {
  test.each(['nan', 'None', 'NaN', ''])('a failed reading, "%s", is a gap', async (payload) => {
    for (const kind of ['sensor', 'text_sensor'].slice(0, payload === 'NaN' ? 1 : 2)) {
      const outcome = await rig().take(`ahu/${kind}/t/state`, payload);
      expect(outcome).toMatchObject({ readings: [], deadLetter: undefined, ignored: 'no_value' });
    }
  });

  test.each(['2.10', '[ok', 'a b=1'])('a text sensor keeps %s as text', async (text) => {
    expect(await rig().values('home/ahu/text_sensor/fw/state', text)).toEqual({ fw: text });
  });

  test.each([
    ['ahu/number/limit/state', '4'],
    [
      'homeassistant/sensor/ahu/t/config',
      { name: 'T', stat_t: 'ahu/sensor/t/state', avty_t: 'ahu/status' },
    ],
  ])('its status is presence, once %s has shown the node', async (topic, payload) => {
    const { readings } = rig();
    await readings(topic, payload);
    expect(await readings('ahu/status', 'offline')).toEqual([['ahu', 'online', false, NOW]]);
  });
});

describe('Shelly', () => {
  test('Gen1 flattens JSON under its path', async () => {
    const values = await rig().values('shellies/i3/input_event/0', { event: 'S', event_cnt: 2 });
    expect(values).toEqual({ 'input_event.0.event': 'S', 'input_event.0.event_cnt': 2 });
  });

  test('a status and a notification name a sensor alike', async () => {
    const { readings } = rig();
    const status = { id: 0, aenergy: { total: 6.5 } };
    const notification = { method: 'NotifyStatus', params: { ts: T / 1000, 'switch:0': status } };
    expect([
      ...(await readings('hall/plug/status/switch:0', status)),
      ...(await readings('hall/plug/events/rpc', notification)),
    ]).toEqual([NOW, T].map((ms) => ['hall/plug', 'switch:0.aenergy.total', 6.5, ms]));
  });

  test('each event has its own time, and a call is no reading', async () => {
    const { readings, take } = rig();
    const events = [{ component: 'input:1', id: 1, event: 'double_push', ts: T / 1000 + 0.25 }];
    expect(await readings('p/events/rpc', { params: { ts: T / 1000, events } })).toEqual([
      ['p', 'input:1.event', 'double_push', T + 250],
    ]);
    expect((await take('p/rpc', { id: 1, src: 'me', method: 'Switch.Set' })).ignored).toBe(
      'command',
    );
  });
});

describe.each([
  {
    name: 'The Things Stack',
    topic: 'v3/yard@ttn/devices/tank/up',
    device: 'yard/tank',
    uplink: (decoded_payload, rx_metadata = []) => ({
      received_at: '2026-03-10T08:15:00.000000007Z',
      uplink_message: { frm_payload: 'AA==', decoded_payload, rx_metadata },
    }),
  },
  {
    name: 'ChirpStack',
    topic: 'application/1/device/00800000e1000042/event/up',
    device: '00800000e1000042',
    uplink: (object, rxInfo = []) => ({
      time: '2026-03-10T08:15:00.000000007+00:00',
      deviceInfo: { devEui: '00800000e1000042' },
      object,
      rxInfo,
    }),
  },
])('$name', ({ topic, device, uplink }) => {
  test('a decoded key named time is a value, and the time keeps its nanoseconds', async () => {
    const { rows } = await rig().take(topic, uplink({ time: 17 }));
    expect(rows).toEqual([{ device, sensor: 'time', value: 17, ms: T, nanos: 7 }]);
  });

  test("the best gateway's ratio is zero if it is left out", async () => {
    const gateways = [{ rssi: -110, snr: 9 }, { rssi: -80 }, {}, { rssi: -95, snr: -3 }];
    expect(await rig().values(topic, uplink({}, gateways))).toEqual({ rssi: -80, snr: 0 });
  });

  test("the device's own rssi is not overwritten", async () => {
    const values = await rig().values(topic, uplink({ rssi: 1 }, [{ rssi: -80, snr: 2 }]));
    expect(values).toEqual({ rssi: 1, 'gateway.rssi': -80, snr: 2 });
  });

  test.each([undefined, null])('without a decoded payload it asks for a decoder', async (none) => {
    expect((await rig().take(topic, uplink(none))).deadLetter).toContain('set a decoder');
  });
});

test.each([
  [VIENNA, { time: '2026-03-10 09:15:00', id: 0 }, 'M/0', T],
  [{}, { time: '2026-03-10 09:15:00.250000', channel: 'A', id: '0a1' }, 'M/A/0a1', NOW],
  [{}, { time: '2026-03-10T09:15:00+0100' }, 'M', T],
  [{}, { time: `${T / 1000}` }, 'M', T],
  [{}, { time: '@12.5s' }, 'M', NOW],
])('rtl_433 with %j reads %j', async (options, event, device, ms) => {
  const readings = await rig(options).readings('rtl_433/h/events', { model: 'M', ...event, mm: 2 });
  expect(readings).toEqual([[device, 'mm', 2, ms]]);
});

describe('a ThingsBoard device', () => {
  const topic = 'v1/devices/me/telemetry';

  test('is named by its credential, or else its client id', async () => {
    const { readings } = rig();
    const list = [{ ts: T, values: { bar: 1 } }, { time: 2 }];
    expect(await readings(topic, list, { clientId: 'press-4' })).toEqual([
      ['press-4', 'bar', 1, T],
      ['press-4', 'time', 2, NOW],
    ]);
    expect(await readings(topic, { value: 1 }, { clientId: 'x', device: 'Press 5' })).toEqual([
      ['Press 5', 'value', 1, NOW],
    ]);
  });

  test('is not mixed up with others when it has neither', async () => {
    expect((await rig().take(topic, { bar: 1 })).deadLetter).toContain('client id');
  });
});

test('Kepware marks bad quality, and keeps every item and every other key', async () => {
  const values = [
    { id: 'Level', v: 0, q: false, t: T },
    { id: 'Level', v: 4, q: true, t: T + 1 },
    { id: 'Amps', v: [7] },
  ];
  const at = { device: 'opc', nanos: 0 };
  expect((await rig().take('opc', { timestamp: T + 9, seq: 3, values })).rows).toEqual([
    { ...at, sensor: 'Level', value: 0, ms: T, bad: true },
    { ...at, sensor: 'Level', value: 4, ms: T + 1 },
    { ...at, sensor: 'Amps.0', value: 7, ms: T + 9 },
    { ...at, sensor: 'seq', value: 3, ms: T + 9 },
  ]);
});

describe('SenML', () => {
  test('base fields carry forward until they are set again', async () => {
    const { readings, writer } = rig();
    const pack = [
      { bn: 'a:', bt: T / 1000, bu: 'Cel', bv: 20, bs: 100 },
      { n: 'x', v: 1.5 },
      { n: 'y', t: 2, u: 'W', v: -20, s: 1 },
      { bn: 'b', bv: 0, vs: '007' },
      { n: '.raw', vd: 'aGk' },
    ];
    expect(await readings('p', pack)).toEqual([
      ['p', 'a:x', 21.5, T],
      ['p', 'a:y', 0, T + 2000],
      ['p', 'a:y.sum', 101, T + 2000],
      ['p', 'b', '007', T],
      ['p', 'b.raw', 'aGk', T],
    ]);
    expect(writer.units).toMatchObject({ 'p a:x': 'Cel', 'p a:y': 'W' });
  });

  test.each([
    ['"t":-90', NOW - 90_000, 0],
    ['"bt":-1,"t":0.5', NOW - 500, 0],
    ['"t":0', NOW, 0],
    ['"bt":1.773130500001e+09,"t":-5', T - 4999, 0],
    ['"bt":1773130500.000000001,"t":1e-7', T, 101],
    [`"t":${T}`, T, 0],
  ])('%s is exact, and counts from the arrival if it is small', async (time, ms, nanos) => {
    expect((await rig().take('p', `[{"n":"x","v":1,${time}}]`)).rows).toMatchObject([
      { ms, nanos },
    ]);
  });

  test('from 2^28 on a time is absolute', async () => {
    expect(await rig().values('p', [{ n: 'x', v: 1, t: 2 ** 28 }])).toEqual({ x: 1, t: 2 ** 28 });
  });

  test("it refuses what must be understood, and leaves others' n and v alone", async () => {
    const { take, values } = rig();
    expect((await take('p', [{ bn: 'x', v: 1, new_: 2 }])).deadLetter).toContain('"new_"');
    expect(await values('p', [{ n: 'x', v: 230, amps: 2 }])).toEqual({ n: 'x', v: 230, amps: 2 });
  });
});

describe('Homie', () => {
  test('4 describes a property before or after its value', async () => {
    const { take, values, writer } = rig();
    await take('homie/lift/info/fw/$datatype', 'string');
    await take('homie/lift/info/fw/$name', 'Firmware');
    expect(await values('homie/lift/info/fw', '1.10')).toEqual({ 'info.fw': '1.10' });
    await take('homie/lift/info/fw/$unit', '#');
    expect([writer.units, writer.displayNames]).toEqual([
      { 'lift info.fw': '#' },
      { 'lift info.fw': 'Firmware' },
    ]);
    await take('homie/lift/info/fw/$datatype', 'float');
    expect(await values('homie/lift/info/fw', '1.10')).toEqual({ 'info.fw': 1.1 });
  });

  test('5 describes them all at once', async () => {
    const { take, readings, values, writer } = rig();
    const properties = { amps: { name: 'Current', unit: 'A' }, lot: { datatype: 'string' } };
    await take('homie/5/lift/$description', { nodes: { motor: { properties } } });
    expect(await readings('homie/5/lift/motor/amps', '3')).toEqual([
      ['lift', 'motor.amps', 3, NOW],
    ]);
    expect(await values('homie/5/lift/motor/lot', '12')).toEqual({ 'motor.lot': '12' });
    expect(await values('homie/5/lift/motor/lot', '\0')).toEqual({ 'motor.lot': '' });
    expect(writer.units).toEqual({ 'lift motor.amps': 'A' });
    expect(writer.displayNames).toEqual({ 'lift motor.amps': 'Current' });
  });
});

describe("Home Assistant's discovery", () => {
  const CONFIG = 'homeassistant/sensor/node/object/config';

  test.each([
    ['zigbee2mqtt/a/b', '{{ value_json.temp }}', { temp: 1 }, 'a/b temp'],
    ['tele/p/SENSOR', "{{value_json['AM 1'].T | is_defined}}", { 'AM 1': { T: 1 } }, 'p AM 1.T'],
    ['ahu/sensor/t/state', undefined, '1', 'ahu t'],
    ['hall/meter', '{{ value_json["amps"][1] | round(1) }}', { amps: [0, 1] }, 'hall/meter amps.1'],
    ['hall/temp', '{{ value | float }}', '1', 'hall temp'],
  ])('labels %s %s, before or after its first reading', async (topic, template, state, key) => {
    const config = {
      state_topic: topic,
      value_template: template,
      unit_of_measurement: 'V',
      name: 'N',
    };
    const messages = [
      [CONFIG, config],
      [topic, state],
    ];
    for (const order of [messages, messages.toReversed()]) {
      const { take, writer } = rig();
      for (const [to, payload] of order) await take(to, payload);
      expect([writer.units, writer.displayNames]).toEqual([{ [key]: 'V' }, { [key]: 'N' }]);
    }
  });

  test('short keys, a base topic and whole devices are read, and no sensor is made', async () => {
    const { take, writer } = rig();
    const cmps = { a: { unit_of_meas: 'W', val_tpl: '{{ value_json.w }}' } };
    const config = { '~': 'hall', stat_t: '~/meter', cmps };
    expect((await take('homeassistant/device/m/config', config)).ignored).toBe('metadata');
    expect(writer.sensors.size).toBe(0);
    await take('hall/meter', { w: 1 });
    expect(writer.units).toEqual({ 'hall/meter w': 'W' });
  });

  test.each([
    '{{ value_json.w / 1000 }}',
    '{{ value_json.w | multiply(2) }}',
    '{% if x %}1{% endif %}',
  ])('the template %s is not run, and its unit is not taken', async (val_tpl) => {
    const { take, writer } = rig();
    await take('m', { w: 1 });
    await take(CONFIG, { stat_t: 'm', val_tpl, unit_of_meas: 'kW' });
    expect(writer.units).toEqual({});
  });
});
