/** Random types, and values of them as both a literal and bytes. Few values, so that writes collide. */
import type { Random } from './random.ts';

export interface Value {
  literal: string;
  hex: string;
  /** Whether it has a set or map of several elements, and whether that is in a tuple or user type. */
  unsorted?: 'outside' | 'inside';
}

export interface Type {
  kind: 'native' | 'list' | 'set' | 'map' | 'tuple' | 'user';
  /** Without `frozen`. */
  name: string;
  /** Elements, keys and values, or fields. Field N of a user type is named fN. */
  parts: Type[];
}

const integer = (value: number | bigint, bytes: number) =>
  BigInt.asUintN(bytes * 8, BigInt(value))
    .toString(16)
    .padStart(bytes * 2, '0');
const integers = (bytes: number, values: (number | bigint)[]) =>
  values.map((value) => ({ literal: `${value}`, hex: integer(value, bytes) }));
const texts = (values: string[]) =>
  values.map((text) => ({
    literal: `'${text.replaceAll("'", "''")}'`,
    hex: Buffer.from(text).toString('hex'),
  }));
const reals = (Kind: typeof Float32Array | typeof Float64Array, literals: string[]) =>
  literals.map((literal) => ({
    literal,
    hex: Buffer.from(Kind.of(Number(literal)).buffer)
      .reverse()
      .toString('hex'),
  }));
const uuids = (values: string[]) =>
  values.map((literal) => ({ literal, hex: literal.replaceAll('-', '') }));
const pairs = (hexOf: Record<string, string>) =>
  Object.entries(hexOf).map(([literal, hex]) => ({ literal, hex }));

const TIME_UUIDS = [
  'ffffffff-0000-11e5-8000-000000000000',
  '00000000-0001-11e5-8000-000000000000',
  '00000000-0001-11e5-8080-00000000007f',
  '50554d6e-29bb-11ef-b345-feff819cdc9f',
];
const HOUR_MS = 3_600_000;
const INSTANTS = [-HOUR_MS, 0, 1, 1.7e12, 1.7e12 + 60_000, 1.7e12 + 900 * HOUR_MS, 4e12];

const NATIVES: Record<string, Value[]> = {
  ascii: texts(['', 'a', 'ab', 'B', "it's"]),
  text: texts(['', 'a', 'a\u0000', 'ab', 'é', '😀', 'z'.repeat(140)]),
  blob: ['', '00', '0000', '00ff', '7f', '80', 'ff'].map((hex) => ({ literal: `0x${hex}`, hex })),
  boolean: pairs({ true: '01', false: '00' }),
  tinyint: integers(1, [-128, -1, 0, 1, 127]),
  smallint: integers(2, [-32768, -1, 0, 255, 32767]),
  int: integers(4, [-(2 ** 31), -1, 0, 1, 2, 256, 2 ** 31 - 1]),
  bigint: integers(8, [-(2n ** 63n), -1, 0, 1, 2 ** 40, 2n ** 63n - 1n]),
  varint: [...integers(1, [-1, 0, 127]), ...integers(2, [-129, 128]), ...integers(9, [2n ** 64n])],
  decimal: pairs({
    '-1.5': '00000001f1',
    '0': '0000000000',
    '0.001': '0000000301',
    '1.10': '000000026e',
    '2e3': 'fffffffd02',
  }),
  float: reals(Float32Array, ['-1.5', '-0.0', '0.0', '0.1', '1e10', 'Infinity', 'NaN']),
  double: reals(Float64Array, [
    '-Infinity',
    '-2.25',
    '-0.0',
    '0.0',
    '0.1',
    '21.37',
    '1e100',
    'NaN',
  ]),
  timestamp: integers(8, INSTANTS),
  date: pairs({
    "'1969-12-31'": '7fffffff',
    "'1970-01-01'": '80000000',
    "'2024-02-29'": '80004d46',
  }),
  time: integers(8, [0, 1, 3_600_000_000_000, 86_399_999_999_999]),
  timeuuid: uuids(TIME_UUIDS),
  uuid: uuids([
    ...TIME_UUIDS.slice(0, 3),
    '123e4567-e89b-42d3-a456-426614174000',
    'f23e4567-e89b-42d3-a456-426614174000',
  ]),
  inet: pairs({ "'1.2.3.4'": '01020304', "'255.0.0.1'": 'ff000001', "'::1'": integer(1, 16) }),
  duration: pairs({ '1mo': '020000', '-2d': '000300', '1d5ns': '00020a' }),
};
const ORDERED = Object.keys(NATIVES).filter((name) => name !== 'duration');

export const native = (name: string): Type => ({ kind: 'native', name, parts: [] });
export const frozenName = ({ kind, name }: Type) => (kind === 'native' ? name : `frozen<${name}>`);

export function composite(kind: Type['kind'], parts: Type[]): Type {
  return { kind, name: `${kind}<${parts.map(frozenName).join(', ')}>`, parts };
}

/** Durations have no order, so they are left to `regularType`. */
export function orderedType(random: Random, userTypes: Type[], nestedPercent: number): Type {
  if (random.percent(nestedPercent)) return nestedType(random, userTypes, nestedPercent / 2);
  return native(random.pick(random.percent(40) ? ['int', 'text', 'timestamp'] : ORDERED));
}

function nestedType(random: Random, userTypes: Type[], nestedPercent: number): Type {
  const part = () => orderedType(random, userTypes, nestedPercent);
  return random.weighted(
    [2, () => composite('list', [part()])],
    [2, () => composite('set', [part()])],
    [2, () => composite('map', [part(), part()])],
    [1, () => composite('tuple', random.times(1, 3, part))],
    [userTypes.length > 0 ? 2 : 0, () => random.pick(userTypes)],
  );
}

export function regularType(random: Random, userTypes: Type[]): Type {
  return random.percent(3) ? native('duration') : orderedType(random, userTypes, 45);
}

const sized = (value: Value | null) =>
  value ? integer(value.hex.length / 2, 4) + value.hex : integer(-1, 4);

/** The bytes of sets and maps are left unsorted: that is the server's job. */
export function randomValue(random: Random, { kind, name, parts }: Type): Value {
  if (kind === 'native') return random.pick(NATIVES[name]);
  if (kind === 'tuple' || kind === 'user') {
    const fields = parts.map((part) => (random.percent(15) ? null : randomValue(random, part)));
    const literals = fields.map((field) => field?.literal ?? 'null');
    const named = literals.map((literal, at) => `f${at}: ${literal}`);
    return {
      literal: kind === 'tuple' ? `(${literals.join(', ')})` : `{${named.join(', ')}}`,
      hex: fields.map(sized).join(''),
      unsorted: fields.some((field) => field?.unsorted) ? 'inside' : undefined,
    };
  }
  const drawn = random.times(random.percent(15) ? 0 : 1, 3, () =>
    parts.map((part) => randomValue(random, part)),
  );
  // Which value a map's literal keeps for a repeated key is left to chance in Cassandra.
  const isNew = ([key]: Value[], at: number) =>
    at === 0 || (parts[0].kind === 'native' && drawn.findIndex(([other]) => other === key) === at);
  const entries = kind === 'map' ? drawn.filter(isNew) : drawn;
  const body = entries.map((entry) => entry.map(({ literal }) => literal).join(': ')).join(', ');
  const within = entries.flat().map(({ unsorted }) => unsorted);
  const own = (kind !== 'list' && entries.length > 1) || within.includes('outside');
  return {
    unsorted: within.includes('inside') ? 'inside' : own ? 'outside' : undefined,
    literal: kind === 'list' ? `[${body}]` : `{${body}}`,
    hex: integer(entries.length, 4) + entries.flat().map(sized).join(''),
  };
}
