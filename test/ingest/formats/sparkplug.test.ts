import { setImmediate as nextTurn } from 'node:timers/promises';
import { deflateSync, gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { REQUEST_INTERVAL_MS } from '../../../ingest/requests.ts';
import { NOW, rig, T, useFixedClock } from './rig.ts';
import { message, payload, properties, template } from './sparkplug-messages.ts';

useFixedClock();
const node = (type: string, id = 'gw') => `spBv1.0/g/N${type}/${id}`;
const device = (type: string) => `spBv1.0/g/D${type}/gw/pump`;
const bdSeq = (long: number) => ({ name: 'bdSeq', type: 4, long });
const hex = (digits: string) => Buffer.from(digits, 'hex');

test.each([
  [1, { int: 251 }, { x: -5 }],
  [1, { int: 4294967291 }, { x: -5 }],
  [2, { int: 65531 }, { x: -5 }],
  [3, { int: 4294967291 }, { x: -5 }],
  [4, { long: '18446744073709551611' }, { x: -5 }],
  [4, { long: '9007199254740993' }, { x: 9007199254740993n }],
  [5, { int: 251 }, { x: 251 }],
  [7, { int: 4294967291 }, { x: 4294967291 }],
  [7, { long: 4294967291 }, { x: 4294967291 }],
  [8, { long: '18446744073709551611' }, { x: '18446744073709551611' }],
  [9, { float: 21.1 }, { x: 21.1 }],
  [9, { float: NaN }, {}],
  [10, { double: 0 }, { x: 0 }],
  [11, { boolean: false }, { x: false }],
  [12, { string: '' }, { x: '' }],
  [13, { long: T }, { x: T }],
  [3, { isNull: true, int: 0 }, {}],
  [17, { bytes: hex('00ff') }, { x: 'AP8=' }],
  [23, { bytes: hex('fbff0200') }, { 'x.0': -5, 'x.1': 2 }],
  [32, { bytes: hex('0200000040') }, { 'x.0': false, 'x.1': true }],
  [33, { bytes: Buffer.from('a\0b\0') }, { 'x.0': 'a', 'x.1': 'b' }],
])('data of type %i takes that type from its birth: %j', async (type, value, expected) => {
  const { take, values } = rig();
  await take(node('BIRTH'), payload(T, { name: 'x', alias: 0, type, isNull: true }));
  expect(await values(node('DATA'), payload(T, { alias: 0, ...value }))).toEqual(expected);
  expect(await values(node('DATA'), payload(T, { name: 'x', ...value }))).toEqual(expected);
});

test("a birth gives readings, presence and labels, but not the protocol's own metrics", async () => {
  const { readings, writer } = rig();
  const described = properties({ engUnit: 'bar', displayName: 'Pressure' });
  const birth = payload(
    T,
    bdSeq(0),
    { name: 'Node Control/Rebirth', type: 11, boolean: false },
    { name: '__proto__', type: 3, int: 1, timestamp: T - 5, properties: described },
    { name: 'b', type: 3, int: 2 },
  );
  expect(await readings(node('BIRTH'), birth)).toEqual([
    ['g/gw', '__proto__', 1, T - 5],
    ['g/gw', 'b', 2, T],
    ['g/gw', 'online', true, NOW],
  ]);
  expect(writer.units).toEqual({ 'g/gw __proto__': 'bar' });
  expect(writer.displayNames).toEqual({ 'g/gw __proto__': 'Pressure' });
});

test.each([deflateSync, gzipSync])(
  'a compressed payload is opened, within a bound',
  async (zip) => {
    const { take, values } = rig();
    const wrap = (inner) => message([4, 'string', 'SPBV1.0_COMPRESSED'], [5, 'bytes', zip(inner)]);
    expect(await values(node('DATA'), wrap(payload(T, { name: 'x', double: 1 })))).toEqual({
      x: 1,
    });
    expect((await take(node('DATA'), wrap(Buffer.alloc(2 ** 21)))).deadLetter).toContain(
      'more than',
    );
    expect((await take(node('DATA'), wrap(wrap(payload(T))))).deadLetter).toContain('body');
  },
);

test('any quality but good is bad', async () => {
  const metrics = [192, 0, 500].map((Quality) => {
    return { name: `q${Quality}`, type: 3, int: 0, properties: properties({ Quality }) };
  });
  const { rows } = await rig().take(node('DATA'), payload(T, ...metrics));
  expect(rows.map(({ bad }) => bad)).toEqual([undefined, true, true]);
});

test('templates and data sets are flattened, and definitions are not readings', async () => {
  const { take, values } = rig();
  const rpm = { name: 'rpm', type: 2, int: 0 };
  const row = message([1, 'bytes', message([1, 'uint32', 255])]);
  const dataSet = message([2, 'string', 'c'], [3, 'uint32', 1], [4, 'bytes', row]);
  const birth = payload(
    T,
    { name: 'Motor', type: 19, template: template(true, rpm) },
    { name: 'm1', alias: 1, type: 19, template: template(false, rpm) },
    { name: 'set', type: 16, dataSet },
  );
  expect(await values(node('BIRTH'), birth)).toEqual({ 'm1/rpm': 0, 'set.0.c': -1, online: true });
  const data = payload(T, { alias: 1, template: template(false, { name: 'rpm', int: 65535 }) });
  expect(await values(node('DATA'), data)).toEqual({ 'm1/rpm': -1 });

  let deep: object = rpm;
  for (let level = 0; level < 40; level++) deep = { name: 't', template: template(false, deep) };
  expect((await take(node('DATA'), payload(T, deep))).deadLetter).toContain('nested');
});

test("a node's death takes its devices offline, unless it is an old connection's", async () => {
  const { take, readings } = rig();
  await take(node('BIRTH'), payload(T, bdSeq(7)));
  await take(device('BIRTH'), payload(T));
  expect(await readings(device('DEATH'), payload(T))).toEqual([
    ['g/gw/pump', 'online', false, NOW],
  ]);
  expect(await readings(node('DEATH'), payload(T, bdSeq(6)))).toEqual([]);
  expect(await readings(node('DEATH'), payload(T, bdSeq(7)))).toEqual([
    ['g/gw', 'online', false, NOW],
    ['g/gw/pump', 'online', false, NOW],
  ]);
});

test('data with an unknown alias waits as a dead letter, and can be replayed after the birth', async () => {
  const { pipeline, take, writer } = rig();
  const data = payload(T, { name: 'named', double: 1 }, { alias: 4, int: 4294967291 });
  expect(await take(device('DATA'), data)).toMatchObject({
    readings: [],
    deadLetter: expect.stringContaining('alias 4'),
  });
  await take(device('BIRTH'), payload(T + 9, { name: 'x', alias: 4, type: 3, int: 0 }));
  await pipeline.replay(device('DATA'), data, { ms: NOW, nanos: 0 });
  expect(writer.readings).toMatchObject([{ value: 1 }, { sensor: 'x', value: -5, ms: T }]);
});

test('neither a sign nor an alias from before a new birth is guessed', async () => {
  const { take } = rig();
  const unsure = await take(node('DATA'), payload(T, { name: 'x', int: 251 }));
  expect(unsure.deadLetter).toContain('the type of "x"');
  await take(device('BIRTH'), payload(T, { name: 'x', alias: 4, type: 3, int: 0 }));
  await take(node('BIRTH'), payload(T));
  expect((await take(device('DATA'), payload(T, { alias: 4, int: 1 }))).deadLetter).toContain(
    'alias',
  );
});

test('each node is asked for a rebirth once in a while, and not by a preview', async () => {
  const { pipeline, take } = rig();
  const asked = [];
  pipeline.setPublisher((topic, bytes) => asked.push([topic, bytes]));
  const data = payload(T, { alias: 4, int: 1 });
  expect(pipeline.preview(node('DATA', 'other'), data).status).toBe('unreadable');
  for (const topic of [device('DATA'), node('DATA'), node('DATA', 'gw2')]) await take(topic, data);
  await nextTurn();
  const rebirth = { name: 'Node Control/Rebirth', timestamp: NOW, type: 11, boolean: true };
  expect(asked).toEqual(['gw', 'gw2'].map((id) => [node('CMD', id), payload(NOW, rebirth)]));

  vi.advanceTimersByTime(REQUEST_INTERVAL_MS);
  await take(node('DATA'), data);
  await nextTurn();
  expect(asked).toHaveLength(3);
});
