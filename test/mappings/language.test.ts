import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatTime } from '../../api/format-time.ts';
import { UnreadableError } from '../../ingest/decode/sample.ts';
import { compileMapping } from '../../ingest/mappings/compile.ts';
import { decodeMapped } from '../../ingest/mappings/decode.ts';
import { MappingSet } from '../../ingest/mappings/mapping-set.ts';
import { MappingError } from '../../services/mappings.ts';

const ARRIVAL_MS = Date.UTC(2026, 9, 25, 1, 31);
const SEED = { seed: 20260101 };

/** Each reading as [device, sensor, value], then its time and unit if it has them. */
function read(definition, payload, topic = 't', timezone = undefined) {
  const text = typeof payload === 'string' ? payload : JSON.stringify(payload);
  const samples = decodeMapped(compileMapping({ topic: '#', ...definition }), {
    ...{ topic: topic.split('/'), arrivalMs: ARRIVAL_MS, timezone },
    payload: Buffer.isBuffer(payload) ? payload : Buffer.from(text),
  });
  return samples.flatMap(({ device, time, fields }) => {
    expect(new Set(fields.map(({ sensor }) => sensor)).size).toBe(fields.length);
    const ts = time && formatTime(time.instant.ms, time.instant.nanos);
    return fields.map(({ sensor, value, unit }) =>
      [device, sensor, value, ts, unit].filter((part) => part !== undefined),
    );
  });
}

describe('names', () => {
  test('come from levels of the topic', () => {
    const mapping = {
      topic: 'plant/+line/+/#rest',
      device: '{line} {{x}}',
      sensors: [{ value: '$', name: '{rest}', unit: '{topic}' }],
    };
    expect(read(mapping, 'OPEN', 'plant/a/b/c/d')).toEqual([
      ['a {x}', 'c/d', 'OPEN', 'plant/a/b/c/d'],
    ]);
  });

  test('come from the payload, and what gave a name or the time is no reading', () => {
    const payload = '{"id":12345678901234567890,"Time":1767225600,"a":{"b":[1,null,true]}}';
    const at = '2026-01-01T00:00:00.000Z';
    expect(read({ device: 'm-{$.id}' }, payload)).toEqual([
      ['m-12345678901234567890', 'a.b.0', 1, at],
      ['m-12345678901234567890', 'a.b.2', true, at],
    ]);
  });

  test('follow each value into its own record, however deep', () => {
    const mapping = {
      device: '{$.site}/{$.d[*].id}',
      time: '$.d[*].r[*].t',
      sensors: [{ value: '$.d[*].r[*].v', name: '$.d[*].r[*].n', unit: '$.d[*].r[*].u' }],
    };
    const d = [
      { id: 1, r: [{ n: 'x', v: 5, t: 1767225600, u: 'V' }, { v: null }] },
      { id: 2, r: [{ n: 'y', v: '07', t: 1767225601 }] },
    ];
    expect(read(mapping, { site: 's', d })).toEqual([
      ['s/1', 'x', 5, '2026-01-01T00:00:00.000Z', 'V'],
      ['s/2', 'y', '07', '2026-01-01T00:00:01.000Z'],
    ]);
  });

  test('come from keys, and from a parallel array', () => {
    const byKey = { device: '{*1}', sensors: [{ value: '$.*.*', name: '{*2}' }] };
    expect(read(byKey, '{"a":{"x":1},"__proto__":{"y":{"z":2}}}')).toEqual([
      ['a', 'x', 1],
      ['__proto__', 'y.z', 2],
    ]);
    const parallel = { sensors: [{ value: '$.v[*]', name: "{$['the names'][*]}" }] };
    expect(read(parallel, { 'the names': ['p', 'q'], v: [1, 2] })).toEqual([
      ['t', 'p', 1],
      ['t', 'q', 2],
    ]);
  });

  test('a rule that takes the rest leaves out what earlier ones took', () => {
    const sensors = [
      { value: "$.m[?(@.k=='t')].v", name: 'temp', scale: 0.1 },
      { value: '$.m[*].v', name: 'raw-{$.m[*].k}' },
      { value: '$.w[-1]', name: 'last' },
      { value: '$' },
    ];
    const m = [
      { k: 'h', v: 40 },
      { k: 't', v: 215 },
    ];
    expect(read({ sensors }, { m, w: [1, 2] }).map(([, ...rest]) => rest.join())).toEqual([
      'temp,21.5',
      'raw-h,40',
      'raw-t,215',
      'last,2',
      'w.0,1',
    ]);
  });

  test('an array is a list of messages, unless a path is written for it', () => {
    const payload = [{ id: 'a', v: 1 }, null, { id: 'a', v: 2 }];
    const both = [
      ['a', 'v', 1],
      ['a', 'v', 2],
    ];
    expect(read({ device: '$.id' }, payload)).toEqual(both);
    expect(read({ device: '$[*].id', sensors: [{ value: '$[*]' }] }, payload)).toEqual(both);
  });

  test('a separator makes a list of a line', () => {
    const sensors = [
      { value: '$[1]', name: 'a' },
      { value: '$[2]', name: 'b' },
    ];
    expect(read({ separator: ';', device: '$[0]', sensors }, '007; 21.5;\r\n')).toEqual([
      ['007', 'a', 21.5],
    ]);
    expect(read({ separator: '\t', sensors }, '\t1\t2')).toHaveLength(2);
  });
});

describe('times', () => {
  test.each([
    ['auto', undefined, '1767225600.123456789', '2026-01-01T00:00:00.123456789Z'],
    ['auto', undefined, '"1767225600123456789"', '2026-01-01T00:00:00.123456789Z'],
    ['auto', 'Europe/Vienna', '"2026-07-01 12:00"', '2026-07-01T10:00:00.000Z'],
    ['auto', 'Europe/Vienna', '"2026-10-25T02:30:00"', '2026-10-25T01:30:00.000Z'],
    ['iso', '-05:30', '"2026-01-01T00:00"', '2026-01-01T05:30:00.000Z'],
    ['iso', '+02', '"2026-01-01"', '2025-12-31T22:00:00.000Z'],
    ['iso', '+02:00', '"2026-01-01T00:00:00Z"', '2026-01-01T00:00:00.000Z'],
    ['s', undefined, '-0.5', '1969-12-31T23:59:59.500Z'],
    ['ms', undefined, '1767225600', '1970-01-21T10:53:45.600Z'],
    ['us', undefined, '1.767225600000001e15', '2026-01-01T00:00:00.000001Z'],
    ['ns', undefined, '1767225600000000001', '2026-01-01T00:00:00.000000001Z'],
    ['DD.MM.YYYY HH:mm', 'Europe/Vienna', '"02.01.2026 01:00"', '2026-01-02T00:00:00.000Z'],
    ['M/D/YY h:mm A', undefined, '"2/1/26 1:05 PM"', '2026-02-01T13:05:00.000Z'],
    ['YYYYMMDDHHmmss', undefined, '20260102030405', '2026-01-02T03:04:05.000Z'],
    ['D MMM YYYY HH:mm Z', 'Asia/Tokyo', '"2 Jan 2026 01:00 +01:00"', '2026-01-02T00:00:00.000Z'],
    [
      'YYYY/MM/DD HH:mm:ss.SSSSSS',
      'Z',
      '"2026/01/02 00:00:00.123456"',
      '2026-01-02T00:00:00.123456Z',
    ],
  ])('%s in %s reads %s', (timeFormat, zone, sent, expected) => {
    expect(read({ time: '$.at', timeFormat, zone }, `{"at":${sent},"v":1}`)).toEqual([
      ['t', 'v', 1, expected],
    ]);
  });

  test('a time can be put together, and its zone taken from the message or the settings', () => {
    const payload = { d: '2026-01-01', c: '09:00', tz: 'Asia/Tokyo', v: 1 };
    const mapping = { time: '{$.d} {$.c}', sensors: [{ value: '$.v' }] };
    const timeOf = (readings) => readings[0][3];
    expect(timeOf(read({ ...mapping, zone: '$.tz' }, payload))).toBe('2026-01-01T00:00:00.000Z');
    expect(timeOf(read(mapping, payload, 't', 'Europe/Vienna'))).toBe('2026-01-01T08:00:00.000Z');
  });

  test('with arrival, a time key is a reading like any other', () => {
    expect(read({ timeFormat: 'arrival' }, { time: 12 })).toEqual([['t', 'time', 12]]);
  });
});

describe('scaling', () => {
  const scale = (sent, scale, offset = undefined) =>
    read({ sensors: [{ value: '$.v', scale, offset }] }, `{"v":${sent},"e":-2}`)[0]?.[2];

  test.each([
    ['3', 0.1, undefined, 0.3],
    ['1.1', 100, undefined, 110],
    ['2931', 0.1, -273.15, 19.95],
    ['"21.50"', 1, undefined, 21.5],
    ['12345', '1e{$.e}', undefined, 123.45],
    ['9007199254740993', undefined, undefined, 9007199254740993n],
    ['9007199254740993', 1000, 1, 9007199254740993001n],
    ['9007199254740993000', 0.001, undefined, 9007199254740993n],
    ['18446744073709551615', undefined, undefined, '18446744073709551615'],
    ['"nan"', 2, undefined, undefined],
  ])('%s × %s + %s is %s', (sent, factor, offset, expected) => {
    expect(scale(sent, factor, offset)).toBe(expected);
  });

  test('a power of ten only moves the point', () => {
    fc.assert(
      fc.property(fc.integer(), fc.integer({ min: -9, max: 5 }), (raw, power) => {
        expect(scale(raw, Number(`1e${power}`))).toBe(Number(`${raw}e${power}`));
      }),
      SEED,
    );
  });
});

describe('what cannot be read', () => {
  const v = [{ value: '$.v' }];
  test.each([
    [{ sensors: v }, '{"w":1}', 'nothing at "$.v"'],
    [{ sensors: [{ value: '$.r[*].v' }] }, '{"r":[{"w":1}]}', 'nothing at'],
    [{ device: '$.id' }, '{"v":1}', '"device" needs $.id'],
    [{ device: '$.id' }, '{"id":"","v":1}', 'device name is empty'],
    [{ time: '$.at' }, '{"at":null,"v":1}', '"time" needs $.at'],
    [{ time: '$.at', timeFormat: 'DD.MM.YYYY' }, '{"at":"31.02.2026","v":1}', 'unreadable time'],
    [{ time: '$.at', timeFormat: 's' }, '{"at":1e300,"v":1}', 'unreadable time'],
    [{ zone: '$.z' }, '{"ts":"2026-01-01","z":"Mars","v":1}', '"Mars" is neither'],
    [{ sensors: [{ value: '$.v', scale: 2 }] }, '{"v":"ERR"}', 'cannot scale "ERR"'],
    [{ sensors: [{ value: '$.v', scale: 1e300 }] }, '{"v":1e300}', 'out of range'],
    [
      { sensors: [{ value: '$.r[*].v' }] },
      '{"ts":1767225600,"r":[{"v":1},{"v":2}]}',
      'several values',
    ],
    [
      { time: '$.at', sensors: [...v, { value: '$.v', scale: 2 }] },
      '{"at":1767225600,"v":1}',
      'several values',
    ],
    [{}, '{"v":1', 'broken JSON'],
    [{}, '['.repeat(33), 'nested more than 32'],
    [{}, JSON.stringify(Array(10_001).fill(1)), 'more than 10000'],
    [{}, Buffer.from([0xff]), 'binary'],
    [{ separator: ',' }, '1,2\n3,4', 'several lines'],
  ])('says why (%#)', (mapping, payload, reason) => {
    expect(() => read(mapping, payload)).toThrow(UnreadableError);
    expect(() => read(mapping, payload)).toThrow(reason);
  });

  test('a time that two records repeat is no fault', () => {
    const r = [1, 2].map((v) => ({ ts: 1767225600, v }));
    const sensors = [{ value: '$.r[*].v' }];
    expect(read({ sensors }, { r })).toHaveLength(2);
    expect(read({ sensors, time: '$.r[*].ts' }, { r })).toHaveLength(2);
    expect(read({ time: '$.ts' }, r)).toHaveLength(2);
  });

  test('gaps and empty lists are no fault', () => {
    const sensors = [{ value: '$.r[*].v' }];
    for (const payload of ['', 'null', '[]', '{"r":[]}', '{"r":null}', '{"r":[{"v":NaN}]}']) {
      expect(read({ sensors }, payload), payload).toEqual([]);
    }
  });

  test('any JSON gives readings or a reason', () => {
    const rule = { value: '$.*[*]', name: '{*1}{$.*[*].a}', scale: '$.*[0]' };
    fc.assert(
      fc.property(fc.json(), fc.constantFrom({}, { sensors: [rule] }), (payload, mapping) => {
        try {
          read(mapping, payload);
        } catch (error) {
          expect(error).toBeInstanceOf(UnreadableError);
        }
      }),
      SEED,
    );
  });
});

test.each([
  [{ topic: 'a/#/b' }, 'topic'],
  [{ topic: 'a/b+' }, 'topic'],
  [{ topic: '+a/+a' }, 'topic'],
  [{ device: '{line}' }, 'device'],
  [{ device: '{$.a' }, 'device'],
  [{ device: 'a}' }, 'device'],
  [{ device: '$.a[*].id' }, 'device'],
  [{ time: 'ts' }, 'time'],
  [{ zone: 'Mars' }, 'zone'],
  [{ timeFormat: 'yyyy-MM-dd' }, 'timeFormat'],
  [{ timeFormat: 'YYYY-MM-DD HH:MM' }, 'timeFormat'],
  [{ timeFormat: 'YYYY-MM-DD hh:mm' }, 'timeFormat'],
  [{ timeFormat: 'HH:mm:ss' }, 'timeFormat'],
  [{ timeFormat: '%Y-%m-%d' }, 'timeFormat'],
  [{ timeFormat: 'arrival', time: '$.t' }, 'timeFormat'],
  [{ ignore: true, device: 'a' }, 'device'],
  [{ sensors: [{ value: 'temp' }] }, 'sensors[0].value'],
  [{ sensors: [{ value: '$' }, { value: '$..a' }] }, 'sensors[1].value'],
  [{ sensors: [{ value: '$', scale: '0,1' }] }, 'sensors[0].scale'],
  [{ sensors: [{ value: '$.*', name: '{*2}' }] }, 'sensors[0].name'],
])('%j is refused for its %s', (definition, field) => {
  const compile = () => compileMapping({ topic: '#', ...definition });
  expect(compile).toThrow(MappingError);
  expect(compile).toThrow(expect.objectContaining({ field }));
});

test('mappings are tried by priority, then narrowest first, then by id', () => {
  const definitions = Object.entries({
    off: { topic: 'a/b', priority: 9, enabled: false },
    high: { topic: '+/+/+', priority: 1 },
    exact: { topic: 'a/b' },
    plus1: { topic: 'a/+' },
    plus2: { topic: 'a/+x' },
    rest: { topic: 'a/#' },
    late: { topic: '+/b' },
  });
  const entries = definitions.map(([id, definition]) => ({
    saved: { id, definition, updatedMs: 0 },
    compiled: compileMapping(definition),
  }));
  const set = new MappingSet(entries.toReversed(), undefined);
  expect(set.entries).toEqual(entries);
  const topics = ['a/b', 'a/c', 'a', 'a/b/c', 'a/b/c/d', 'z/b', 'z'];
  expect(topics.map((topic) => set.find(topic)?.saved.id)).toEqual([
    ...['exact', 'plus1', 'rest', 'high', 'rest', 'late', undefined],
  ]);
});
