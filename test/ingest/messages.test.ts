/** The rules of docs/messages.md. Each message is sent twice: to the plain path, then the fast one. */
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { memoryPipeline } from './memory-writer.ts';

const NOW = Date.UTC(2026, 2, 10, 9);
const T = 1773130500000;

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: NOW }));
afterEach(() => void vi.useRealTimers());

/** The outcome of one message, which must be the same when its shape is known. */
async function ingest(topic, payload, options = {}) {
  const { pipeline, writer, send } = memoryPipeline(options);
  send(topic, payload);
  await pipeline.drain();
  const readings = writer.readings.splice(0);
  send(topic, payload);
  await pipeline.drain();
  const withoutArrival = (reading) =>
    reading.ms >= NOW ? { ...reading, ms: 0, nanos: 0 } : reading;
  expect(writer.readings.map(withoutArrival)).toEqual(readings.map(withoutArrival));
  return { writer, readings, reason: writer.deadLetters[0]?.reason };
}

async function values(topic, payload, options = {}) {
  const { readings, reason } = await ingest(topic, payload, options);
  expect(reason).toBeUndefined();
  return readings.map(({ device, sensor, value }) => [device, sensor, value]);
}

const fields = async (payload) => (await values('d', payload)).map((reading) => reading.slice(1));
const nested = (depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
const wide = (count, from = 0) =>
  JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, i) => [`f${from + i}`, i])));

describe('devices and sensors', () => {
  test('an object is flattened under its topic', async () => {
    const payload = `{"ts":${T},"temp":21.5,"door":{"open":true},"amps":[3,4],"e":{},"g":[]}`;
    const at = { device: 'plant/oven', ms: T, nanos: 0 };
    expect((await ingest('plant/oven', payload)).readings).toEqual([
      { ...at, sensor: 'temp', value: 21.5 },
      { ...at, sensor: 'door.open', value: true },
      { ...at, sensor: 'amps.0', value: 3 },
      { ...at, sensor: 'amps.1', value: 4 },
    ]);
  });

  test('each object of an array has its own time', async () => {
    const payload = `[null, {"ts":${T},"a":1}, {"b":2,"ts":${T + 1}} ,{"a":3}, {}]`;
    const { readings } = await ingest('d', payload);
    expect(readings.map(({ sensor, ms }) => [sensor, ms])).toEqual([
      ['a', T],
      ['b', T + 1],
      ['a', NOW],
    ]);
  });

  test.each([
    ['plant/oven/temp', 'plant/oven', 'temp'],
    ['oven', 'oven', 'value'],
    ['/plant/temp', '/plant', 'temp'],
    ['/temp', '/temp', 'value'],
    ['plant/temp/', 'plant', 'temp'],
    ['oven/', 'oven', 'value'],
    ['/', '/', 'value'],
    ['küche/温度', 'küche', '温度'],
  ])('a bare value on %s', async (topic, device, sensor) => {
    expect(await values(topic, '21.5')).toEqual([[device, sensor, 21.5]]);
  });

  test.each([
    ['{"value":1}', [['p', 'temp', 1]]],
    [`{"Time":${T},"value":1,"unit":"°C"}`, [['p', 'temp', 1]]],
    ['{"value":1,"ts":null,"unit":null}', [['p', 'temp', 1]]],
    [
      `[{"ts":${T},"value":1},{"ts":${T + 1},"value":"x"}]`,
      [
        ['p', 'temp', 1],
        ['p', 'temp', 'x'],
      ],
    ],
    ['{"value":{"x":1}}', [['p', 'temp.x', 1]]],
    [
      '[1,null,"x"]',
      [
        ['p', 'temp.0', 1],
        ['p', 'temp.2', 'x'],
      ],
    ],
    ['{"value":1,"rssi":null}', [['p/temp', 'value', 1]]],
    [
      '{"value":1,"unit":"V","q":0}',
      [
        ['p/temp', 'value', 1],
        ['p/temp', 'unit', 'V'],
        ['p/temp', 'q', 0],
      ],
    ],
    ['{"unit":"V"}', [['p/temp', 'unit', 'V']]],
  ])('%s on p/temp', async (payload, expected) => {
    expect(await values('p/temp', payload)).toEqual(expected);
  });

  test('a bare array that holds an object does not set how later arrays are read', async () => {
    const { writer, pipeline, send } = memoryPipeline();
    send('p/x', '[1,{"a":2}]');
    send('p/x', '[null,{"a":3}]');
    await pipeline.drain();
    expect(writer.readings.map(({ sensor }) => sensor)).toEqual(['x.0', 'x.1.a', 'a']);
  });

  test('a unit beside a value is set, and follows changes', async () => {
    const { writer, send } = memoryPipeline();
    for (const unit of ['°C', '°C', '°F', '°F', '°C']) {
      send('p/temp', `{"value":1,"unit":"${unit}"}`);
      expect(writer.units).toEqual({ 'p temp': unit });
    }
  });

  test('no key is special, and of two with one name the last wins', async () => {
    expect(await fields('{"__proto__":{"x":1},"constructor":2,"\\u00e4\\n":3}')).toEqual([
      ['__proto__.x', 1],
      ['constructor', 2],
      ['ä\n', 3],
    ]);
    expect(await fields('{"a":1,"a":2,"b.c":3,"b":{"c":4},"a":null}')).toEqual([
      ['a', 2],
      ['b.c', 4],
    ]);
  });
});

describe('values', () => {
  test.each([
    ['-0.0', -0],
    ['1E3', 1000],
    ['21.370000839233398', 21.370000839233398],
    ['5e-324', 5e-324],
    ['9007199254740991', 9007199254740991],
    ['9007199254740993', 9007199254740993n],
    ['9223372036854775807', 2n ** 63n - 1n],
    ['-9223372036854775808', -(2n ** 63n)],
    ['9223372036854775808', '9223372036854775808'],
    ['1e999', '1e999'],
    ['1e-999', '1e-999'],
    ['false', false],
    ['"21.50"', '21.50'],
    ['"NaN"', 'NaN'],
    ['""', ''],
    ['"\\ud83d\\ude00 \\"é\\\\"', '😀 "é\\'],
  ])('%s is the same bare and in an object', async (literal, value) => {
    expect(await fields(literal)).toEqual([['value', value]]);
    expect(await fields(`{"x":${literal}}`)).toEqual([['x', value]]);
  });

  test.each([
    ...['OPEN', '004170', '2.10.1', '12 V', '1,5', '+3', '.5', '5.', '0x1F', '1e', '-'],
    ...['True', 'nano', 'information', 'nullable', 'läuft', 'two\nlines'],
  ])('bare %j is text, as sent', async (text) => {
    expect(await fields(` ${text}\r\n`)).toEqual([['value', text]]);
  });

  test.each(['null', 'NaN', 'nan', '-nan', 'NAN', 'Infinity', '-Infinity', 'inf', '+Inf', '-INF'])(
    '%s is no reading',
    async (gap) => {
      expect(await fields(gap)).toEqual([]);
      expect(await fields(`{"a":${gap},"b":[${gap},2]}`)).toEqual([['b.1', 2]]);
    },
  );

  test.each(['', ' \r\n', '\ufeff', '{}', '[]', `{"ts":${T}}`, '{"value":null,"unit":"V"}'])(
    '%j registers nothing',
    async (payload) => {
      const { writer } = await ingest('d', payload);
      expect([writer.sensors.size, writer.batches.length]).toEqual([0, 0]);
    },
  );

  test('a byte order mark, white space and the NUL that ends a C string are ignored', async () => {
    expect(await fields('\ufeff \t{ "a" : 1 ,\n"b" : [ 2 ] }\r\n\0')).toEqual([
      ['a', 1],
      ['b.0', 2],
    ]);
    expect(await fields('\ufeff21.5\n')).toEqual([['value', 21.5]]);
  });
});

describe('times', () => {
  test.each([
    ['1773130500', T, 0],
    ['1773130500.42', T + 420, 0],
    ['1773130500.123456789', T + 123, 456_789],
    ['1773130500.000000001', T, 1],
    ['1773130500123', T + 123, 0],
    ['1773130500123.5', T + 123, 500_000],
    ['1773130500123456', T + 123, 456_000],
    ['1773130500123456789', T + 123, 456_789],
    ['1.7731305e9', T, 0],
    ['1.773130500123456789E+18', T + 123, 456_789],
    ['"1773130500"', T, 0],
    ['"1773130500123456789"', T + 123, 456_789],
    ['"2026-03-10T09:15:00.123456789+01:00"', T + 123, 456_789],
    ['"2026-03-10 08:15:00"', T, 0],
  ])('%s keeps every digit', async (time, ms, nanos) => {
    expect((await ingest('d', `{"a":1,"ts":${time}}`)).readings).toMatchObject([{ ms, nanos }]);
  });

  test('a time without a zone is read in the configured one', async () => {
    const payload = '{"Time":"2026-03-10T09:15:00","a":1}';
    const { readings } = await ingest('d', payload, { timezone: 'Europe/Vienna' });
    expect(readings).toMatchObject([{ ms: T }]);
  });

  test('the best time key wins wherever it is, and the others are sensors', async () => {
    const { readings } = await ingest(
      'd',
      `{"time":"noon","x":{"ts":1},"TIMESTAMP":${T},"ts":null}`,
    );
    expect(readings).toMatchObject([
      { sensor: 'time', value: 'noon', ms: T },
      { sensor: 'x.ts', value: 1, ms: T },
    ]);
  });

  test('a null time is the arrival time', async () => {
    expect((await ingest('d', '{"ts":null,"a":1}')).readings).toMatchObject([
      { ms: NOW, nanos: 0 },
    ]);
  });

  test.each([0, -1, 86_400, 946_684_799, NOW + 86_400_001, '1970-01-01T00:00:07'])(
    '%j is a wrong clock',
    async (claimed) => {
      const { readings, writer } = await ingest('d', JSON.stringify({ Ts: claimed, a: 1 }));
      expect(readings).toMatchObject([
        { sensor: 'a', ms: NOW },
        { sensor: 'Ts', ms: NOW, value: claimed },
      ]);
      expect(writer.wrongClocks).toEqual({ d: true });
    },
  );

  test.each([946_684_800_000, NOW + 86_400_000])('%d is still believed', async (ms) => {
    const { readings, writer } = await ingest('d', `{"ts":${ms},"a":1}`);
    expect(readings).toMatchObject([{ ms }]);
    expect(writer.wrongClocks).toEqual({ d: false });
  });

  test('device times are trusted while the host is behind what it has shown', async () => {
    vi.setSystemTime(60_000);
    const { readings } = await ingest('d', `{"ts":${T},"a":1}`, {
      writer: { clockHighWaterMs: T },
    });
    expect(readings).toMatchObject([{ sensor: 'a', ms: T }]);
  });
});

describe('dead letters', () => {
  test.each([
    ['{"flow":3.1', 'cut short'],
    ['{"a":1,}', 'byte 7: expected a key'],
    ["{'a':1}", 'double quotes'],
    ['{"a" 1}', 'expected ":"'],
    ['{"a":1}{"a":2}', 'more follows'],
    ['{"a":007}', 'leading zero'],
    ['{"a":nano}', 'expected "," or "}"'],
    ['{"a":"\\x"}', 'bad escape'],
    ['{"a":"\t"}', 'control character'],
    ['{"a":1,"b":"\\ud800"}', 'lone surrogate'],
    ['"open', 'not closed'],
    ['[{"a":1},2]', 'mixes objects'],
    ['{"a":1,"":2}', 'sensor name is empty'],
    ['[{"a":1},{"a":2,"ts":"noon"}]', 'unreadable time: "ts" is "noon"'],
    ['{"a":1,"time":true}', 'unreadable time'],
    ['{"a":1,"ts":{}}', 'unreadable time'],
    ['{"a":1,"ts":1e20}', 'unreadable time'],
    ['{"a":1,"ts":"2026-02-30T00:00:00Z"}', 'unreadable time'],
    [Buffer.from('{"a":"\xe4"}', 'latin1'), 'not valid UTF-8'],
    [Buffer.from([0, 0, 0, 0]), 'binary'],
    [Buffer.from([0x31, 0]), 'binary'],
  ])('%s is kept as it came, and nothing else is', async (payload, cause) => {
    const { writer, reason } = await ingest('a/b', payload);
    expect(reason).toContain(cause);
    expect(writer.deadLetters).toMatchObject([
      { topic: 'a/b', payload: Buffer.from(payload), arrival: { ms: NOW, nanos: 0 } },
      { arrival: { ms: NOW, nanos: 1 } },
    ]);
    expect([writer.sensors.size, writer.readings.length]).toEqual([0, 0]);
  });

  test.each([
    ['nesting', ['d', nested(32)], ['d', nested(33)], '32 levels'],
    ['nesting in an array', ['d', `[${nested(31)}]`], ['d', `[${nested(32)}]`], '32 levels'],
    ['fields', ['d', wide(10_000)], ['d', wide(10_001)], '10000 distinct'],
    [
      'fields of an array',
      ['d', `[${wide(6000)},${wide(6000, 4000)}]`],
      ['d', `[${wide(6000)},${wide(6000, 4001)}]`],
      '10000 distinct',
    ],
    [
      'a device name',
      ['é'.repeat(512), '{"a":1}'],
      [`${'é'.repeat(512)}x`, '{"a":1}'],
      'device name',
    ],
    [
      'a sensor name',
      ['d', `{"${'é'.repeat(511)}":[1]}`],
      ['d', `{"${'é'.repeat(511)}x":[1]}`],
      '1024 bytes',
    ],
    [
      'a name in a topic',
      [`d/${'x'.repeat(1024)}`, '1'],
      [`d/${'x'.repeat(1025)}`, '1'],
      '1024 bytes',
    ],
  ])('the limit on %s is exact', async (_, within, past, cause) => {
    expect((await values(...within)).length).toBeGreaterThan(0);
    const { reason, writer } = await ingest(...past);
    expect(reason).toContain(cause);
    expect(writer.sensors.size).toBe(0);
  });

  test('a payload of nothing but brackets or values is refused without being built', async () => {
    expect((await ingest('d', '['.repeat(1 << 20))).reason).toContain('32 levels');
    expect((await ingest('d', `[${'1,'.repeat(500_000)}1]`)).reason).toContain('distinct fields');
  });

  test('at the limit on sensors, known ones go on', async () => {
    const { writer, pipeline, send } = memoryPipeline({ writer: { maxSensors: 3 } });
    send('d', '{"a":1,"b":1}');
    send('d', '{"a":2,"c":2,"e":2}');
    send('d', '[{"c":3},{"c":4}]');
    send('other', '5');
    send('d', '{"a":6,"b":6,"new":null}');
    await pipeline.drain();
    expect(writer.readings.map(({ value }) => value)).toEqual([1, 1, 3, 4, 6, 6]);
    expect(writer.deadLetters.map(({ reason }) => reason)).toEqual([
      expect.stringMatching(/"e" of "d".*MAX_SENSORS/),
      expect.stringMatching(/"value" of "other".*MAX_SENSORS/),
    ]);
  });
});
