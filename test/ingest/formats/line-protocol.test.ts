import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseLine, parseLineBytes, splitLines } from '../../../ingest/formats/line-protocol.ts';
import { NOW, rig, T, useFixedClock } from './rig.ts';

useFixedClock();

test.each([
  ['9007199254740993i', 9007199254740993n],
  ['-9223372036854775808i', -(2n ** 63n)],
  ['18446744073709551615u', '18446744073709551615'],
  ['12i', 12],
  ['-1.5e3', -1500],
  ['1.', 1],
  ['T', true],
  ['false', false],
  ['""', ''],
  [String.raw`"a \"b\", c=d \\ \n\,"`, String.raw`a "b", c=d \ \n\,`],
])('the value %s', (text, value) => {
  expect(parseLine(`m v=${text}`).fields).toEqual([{ sensor: 'v', value }]);
});

test('names, tags and keys each have their own escapes', () => {
  expect(parseLine(String.raw`my\ oven\,x=1,z=a\=b,a\ b=C:\dir"  f\,\ \="=1,gap=NaN`)).toEqual({
    device: String.raw`my\ oven\,x=1,a\ b=C:\dir",z=a\=b`,
    tags: [String.raw`a b=C:\dir"`, 'z=a=b'],
    fields: [{ sensor: 'f, ="', value: 1 }],
    time: undefined,
  });
});

test.each([
  [`${T}123456`, undefined, T, 123456],
  [`${T / 1000}`, undefined, T, 0],
  [`${T}123`, 1000n, T, 123000],
  ['29552175', 60_000_000_000n, T, 0],
  ['-1', 1n, -1, 999999],
])('the time %s in units of %s ns', (text, unit, ms, nanos) => {
  expect(parseLine(`m v=1 ${text}`, unit).time.instant).toEqual({ ms, nanos });
});

test.each([
  ['m', 'no fields'],
  ['m,a v=1', 'expected a tag'],
  ['m,a= v=1', 'has no value'],
  ['m v=1,', 'expected a field'],
  ['m v=hot', 'no number'],
  ['m v="a', 'not closed'],
  ['m v="a"b', 'follows a string'],
  ['m v=1 12 13', 'not a whole number'],
])('%s is broken', (line, reason) => {
  expect(() => parseLine(line)).toThrow(reason);
});

test('whatever is escaped comes back', () => {
  const text = (extra: string[]) =>
    fc.string({ unit: fc.constantFrom(...'a ,="é#', ...extra), minLength: 1, maxLength: 6 });
  const escape = (name: string) => name.replace(/[ ,=]/g, '\\$&');
  const point = fc.tuple(text([]), text([]), text([]), text(['\\', '\n']));
  fc.assert(
    fc.property(fc.array(point, { minLength: 1, maxLength: 3 }), (points) => {
      const lines = points.map(
        ([key, tag, field, value]) =>
          `m,${escape(key)}=${escape(tag)} ${escape(field)}="${value.replace(/["\\]/g, '\\$&')}" 1`,
      );
      const samples = [...splitLines(Buffer.from(lines.join('\n')))].map((line) =>
        parseLineBytes(line),
      );
      expect(samples).toMatchObject(
        points.map(([key, tag, sensor, value]) => ({
          tags: [`${key}=${tag}`],
          fields: [{ sensor, value }],
        })),
      );
    }),
    { seed: 5, numRuns: 500 },
  );
});

test('a message holds many lines, and its tags become those of the device', async () => {
  const { readings, writer } = rig();
  const payload = `# "comment\r\noven,site=a,line=2 t=1 ${T}000000\r\n\r\nkiln note="a\nb"\n`;
  expect(await readings('any', payload)).toEqual([
    ['oven,line=2,site=a', 't', 1, T],
    ['kiln', 'note', 'a\nb', NOW],
  ]);
  expect(writer.tags).toEqual({ 'oven,line=2,site=a': ['line=2', 'site=a'] });
});

test('a broken later line makes a dead letter, and other text stays text', async () => {
  const { take, values } = rig();
  expect(await take('any', 'm v=1\nm v=')).toMatchObject({
    readings: [],
    deadLetter: expect.stringContaining('line 2'),
  });
  for (const text of ['mode=eco', 'door is state=open', 'set mode=eco']) {
    expect(await values('pump/log', text)).toEqual({ log: text });
  }
});
