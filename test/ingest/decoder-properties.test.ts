/** The scanner against `Number` and `JSON.parse`, and the fast path against the plain one. */
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { NUMBER, Scanner } from '../../ingest/decode/scanner.ts';
import { TimeReader } from '../../ingest/decode/time-reader.ts';
import { ShapeLearner } from '../../ingest/shapes/shape-learner.ts';
import { TopicTable } from '../../ingest/topic-table.ts';
import { memoryPipeline } from './memory-writer.ts';

const NOW = Date.UTC(2026, 2, 10, 9);
const seed = 20260310;

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: NOW }));
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function scannerOn(text) {
  const scanner = new Scanner();
  scanner.open(Buffer.from(text), 0, text.length);
  return scanner;
}

test('numbers round exactly as Number does', () => {
  const withPoint = (digits, places) => {
    const padded = `${digits}`.padStart(places + 1, '0');
    return `${padded.slice(0, -places)}.${padded.slice(-places)}`;
  };
  const places = fc.integer({ min: 1, max: 25 });
  const digits = fc.integer({ min: 1, max: 22 }).chain((n) => fc.bigInt(0n, 10n ** BigInt(n)));
  const decimal = fc.tuple(digits, places).map((parts) => withPoint(...parts));
  // On and next to the point halfway between two doubles, where a careless parser goes wrong.
  const nearTie = fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.integer({ min: 1, max: 3 }), fc.bigInt(-1n, 1n))
    .map(([mantissa, n, off]) => withPoint((2n * mantissa + 1n) * 5n ** BigInt(n) + off, n));
  const literal = fc.oneof(
    decimal,
    nearTie,
    fc.tuple(decimal, fc.integer({ min: -40, max: 40 })).map((parts) => parts.join('e')),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x.toExponential()),
    fc.integer().map((x) => String(Math.fround(x / 1000))),
  );
  fc.assert(
    fc.property(literal, (text) => {
      const scanner = scannerOn(text);
      return scanner.scalar() === NUMBER && Object.is(scanner.number, Number(text));
    }),
    { seed, numRuns: 100_000 },
  );
});

test('an epoch keeps every digit in any unit, with or without an exponent', () => {
  const times = new TimeReader(undefined);
  const epochNanos = fc.bigInt(10n ** 17n, 10n ** 19n);
  fc.assert(
    fc.property(epochNanos, fc.constantFrom(3, 6, 9), fc.boolean(), (nanos, places, negative) => {
      const [digits, sign] = [`${nanos}`, negative ? '-' : ''];
      const pointed = `${sign}${digits.slice(0, -places)}.${digits.slice(-places)}`;
      for (const text of [pointed, `"${pointed}"`, sign + digits, `${sign}${digits}e-${places}`]) {
        expect(times.read(scannerOn(text), NOW)).toBe(true);
        expect(BigInt(times.ms) * 1_000_000n + BigInt(times.nanos)).toBe(negative ? -nanos : nanos);
        expect(times.nanos).toBeGreaterThanOrEqual(0);
      }
    }),
    { seed, numRuns: 1000 },
  );
});

function flatten(value, name, into) {
  if (typeof value !== 'object') into.set(name, value);
  else for (const key of Object.keys(value ?? {})) flatten(value[key], `${name}.${key}`, into);
  return into;
}

test('any JSON gives the values that JSON.parse does', async () => {
  const json = fc.jsonValue({ maxDepth: 4, stringUnit: 'binary' });
  await fc.assert(
    fc.asyncProperty(json, fc.nat(2), async (value, indent) => {
      const payload = JSON.stringify({ x: value }, null, indent);
      const { writer, pipeline, send } = memoryPipeline();
      const expected = flatten(JSON.parse(payload).x, 'x', new Map());
      for (let pass = 0; pass < 2; pass++) {
        send('d', payload);
        await pipeline.drain();
        // Large integers are kept more exactly than JSON.parse keeps them.
        const stored = writer.readings.splice(0).map(({ sensor, value }) => {
          return [sensor, typeof expected.get(sensor) === 'number' ? Number(value) : value];
        });
        expect(new Map(stored)).toEqual(expected);
      }
      expect(writer.deadLetters).toEqual([]);
    }),
    { seed, numRuns: 500 },
  );
});

const damage = fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom(...'{}[]",:\\ 0.e-\t\xff\0', ''));
function damaged(text, [at, removed, inserted]) {
  const bytes = Buffer.from(text);
  const cut = at % (bytes.length + 1);
  const middle = Buffer.from(inserted, 'latin1');
  return Buffer.concat([bytes.subarray(0, cut), middle, bytes.subarray(cut + removed)]);
}

test('damaged JSON is broken exactly when JSON.parse says so', async () => {
  const { pipeline } = memoryPipeline();
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ maxDepth: 3 }), damage, async (value, change) => {
      const payload = `{"x":${damaged(JSON.stringify(value), change).toString()}}`;
      let parses = true;
      try {
        JSON.parse(payload);
      } catch {
        parses = false;
      }
      const { reason = '' } = await pipeline.submit('d', Buffer.from(payload));
      expect(reason.startsWith('broken JSON')).toBe(!parses);
    }),
    { seed, numRuns: 3000 },
  );
});

const anyScalar = fc.oneof(
  { weight: 4, arbitrary: fc.integer().map((x) => `${x / 100}`) },
  { weight: 2, arbitrary: fc.constantFrom('null', 'NaN', '-inf', 'true', '"é"', '"a\\"b"', '""') },
  fc.constantFrom('9007199254740993', '1e999', '007', '"\\ud800"', 'ON', '{}', '[1]', '{"a":2}'),
);
const anyTime = fc.oneof(
  { weight: 4, arbitrary: fc.nat(1e6).map((back) => `${NOW - back}`) },
  { weight: 2, arbitrary: fc.constantFrom('1773130500.25', '"2026-03-10 08:15"', 'null', '12') },
  anyScalar,
);
const keys = ['a', 'b', 'a.0', 'value', 'value', 'unit', 'ts', 'TS', 'time'];

/** Objects with the same keys in the same order, as from one device. */
const objectsOf = (names) =>
  fc
    .tuple(...names.map((name) => (/^t/i.test(name) ? anyTime : anyScalar)))
    .map((values) => `{${names.map((name, at) => `"${name}":${values[at]}`)}}`);

const traffic = fc
  .array(fc.array(fc.constantFrom(...keys), { maxLength: 4 }), { minLength: 1, maxLength: 3 })
  .chain((shapes) => {
    const object = fc.oneof(...shapes.map(objectsOf));
    const array = fc.array(fc.oneof(object, object, anyScalar), { maxLength: 3 });
    const payload = fc.oneof(
      { weight: 6, arbitrary: object },
      { weight: 2, arbitrary: array.map((items) => `[${items.join(', ')}]`) },
      anyScalar,
      fc.tuple(object, damage).map((parts) => damaged(...parts)),
    );
    const message = fc.tuple(fc.constantFrom('p', 'p/a'), payload, fc.nat(1));
    return fc.array(message, { minLength: 30, maxLength: 40 });
  });

test('knowing shapes changes nothing that is stored', async () => {
  const learn = vi.spyOn(ShapeLearner.prototype, 'learn');
  const run = async (messages, maxSensors) => {
    vi.setSystemTime(NOW);
    const { writer, pipeline, send } = memoryPipeline({ writer: { maxSensors } });
    for (const [topic, payload, elapsedMs] of messages) {
      vi.setSystemTime(Date.now() + elapsedMs);
      send(topic, payload);
    }
    await pipeline.drain();
    const { readings, deadLetters, units, wrongClocks, sensors } = writer;
    const decoded = learn.mock.calls.length;
    learn.mockReset();
    return { decoded, stored: { readings, deadLetters, units, wrongClocks, sensors } };
  };
  let readByShape = 0;
  await fc.assert(
    fc.asyncProperty(traffic, fc.constantFrom(4, 1000), async (messages, maxSensors) => {
      const fast = await run(messages, maxSensors);
      learn.mockImplementation(() => {});
      const plain = await run(messages, maxSensors);
      expect(fast.stored).toEqual(plain.stored);
      expect(fast.stored.deadLetters.filter(({ reason }) => /^internal/.test(reason))).toEqual([]);
      readByShape += plain.decoded - fast.decoded;
    }),
    { seed, numRuns: 600 },
  );
  expect(readByShape).toBeGreaterThan(2000);
});

test('the topic table finds each topic by its bytes, and starts afresh past its budget', () => {
  const find = (table, name) => table.find(Buffer.from(`<${name}>`), 1, name.length + 1);
  const names = Array.from({ length: 20_000 }, (_, i) => `plant/${i}`);
  const roomy = new TopicTable();
  const topics = names.map((name) => find(roomy, name));
  expect(topics.map(({ name }) => name)).toEqual(names);
  expect(names.every((name, at) => find(roomy, name) === topics[at])).toBe(true);

  const small = new TopicTable(10_000);
  const first = find(small, 'first');
  expect(names.map((name) => find(small, name).name)).toEqual(names);
  expect(find(small, 'first')).not.toBe(first);
});
