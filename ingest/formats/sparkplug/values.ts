/** What a Sparkplug metric's bits mean, given its type. */
import { isUtf8 } from 'node:buffer';
import type { Value } from '../../../services/reading.ts';
import { integerValue } from '../../decode/exact.ts';
import { JsonObject, type Json } from '../../decode/json-tree.ts';
import { FIELDS_MAX, tooManyFields, UnreadableError } from '../../decode/sample.ts';
import type { DataSet, Metric, Scalar } from './payload.ts';

/** Int8, Int16, Int32, Int64 and DateTime, with their bits. They travel in unsigned fields. */
const SIGNED_BITS = new Map([
  [1, 8],
  [2, 16],
  [3, 32],
  [4, 64],
  [13, 64],
]);
const UINT32 = 7;
const BOOLEAN = 11;
const BOOLEAN_ARRAY = 32;
const STRING_ARRAY = 33;
const FLOAT_DIGITS_MAX = 9;

type Element = [bytes: number, read: (bytes: Buffer, at: number) => Json];
const NUMBER_ARRAYS = new Map<number, Element>([
  [22, [1, (bytes, at) => bytes.readInt8(at)]],
  [23, [2, (bytes, at) => bytes.readInt16LE(at)]],
  [24, [4, (bytes, at) => bytes.readInt32LE(at)]],
  [25, [8, (bytes, at) => integerValue(bytes.readBigInt64LE(at))]],
  [26, [1, (bytes, at) => bytes.readUInt8(at)]],
  [27, [2, (bytes, at) => bytes.readUInt16LE(at)]],
  [28, [4, (bytes, at) => bytes.readUInt32LE(at)]],
  [29, [8, (bytes, at) => integerValue(bytes.readBigUInt64LE(at))]],
  [30, [4, (bytes, at) => fromFloat(bytes.readFloatLE(at))]],
  [31, [8, (bytes, at) => finite(bytes.readDoubleLE(at))]],
  [34, [8, (bytes, at) => integerValue(bytes.readBigInt64LE(at))]],
]);

export function textOf(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new UnreadableError('a Sparkplug name or string is not valid UTF-8');
  return bytes.toString();
}

/** Whether the value could mean something else, depending on its type. */
export function needsType({ int, long, bytes }: Metric): boolean {
  return bytes !== undefined || (int ?? 0) >= 2 ** 7 || Number(long ?? 0) >= 2 ** 31;
}

export function valueOf(metric: Metric, type: number | undefined): Json {
  if (metric.isNull) return null;
  if (metric.dataSet) return rowsOf(metric.dataSet);
  return metric.bytes ? unpack(metric.bytes, type) : scalarOf(metric, type);
}

function finite(number: number): number | null {
  return Number.isFinite(number) ? number : null;
}

/** The shortest decimal that is this float, so that 21.1 does not become 21.100000381469727. */
function fromFloat(float: number): number | null {
  for (let digits = 1; digits <= FLOAT_DIGITS_MAX && float !== 0; digits++) {
    const decimal = Number(float.toPrecision(digits));
    if (Math.fround(decimal) === float) return finite(decimal);
  }
  return finite(float);
}

function scalarOf(scalar: Scalar, type = 0): Value | null {
  const unsigned = scalar.int ?? scalar.long;
  if (unsigned !== undefined) {
    const raw = BigInt(unsigned);
    if (type === BOOLEAN) return raw !== 0n;
    const bits = SIGNED_BITS.get(type);
    if (bits !== undefined) return integerValue(BigInt.asIntN(bits, raw));
    return integerValue(type === UINT32 ? BigInt.asUintN(32, raw) : raw);
  }
  if (scalar.float !== undefined) return fromFloat(scalar.float);
  if (scalar.double !== undefined) return finite(scalar.double);
  return scalar.string ? textOf(scalar.string) : (scalar.boolean ?? null);
}

function rowsOf({ columns = [], types = [], rows = [] }: DataSet): Json {
  const names = columns.map(textOf);
  return rows.map(({ cells = [] }) => {
    return new JsonObject(
      cells.map((cell, at) => [names[at] ?? `${at}`, scalarOf(cell, types[at])]),
    );
  });
}

function listOf(length: number, element: (index: number) => Json): Json[] {
  if (length > FIELDS_MAX) throw tooManyFields();
  return Array.from({ length }, (_, index) => element(index));
}

/** An array's elements. Bytes of any other type, such as a file, are kept as base64. */
function unpack(bytes: Buffer, type = 0): Json {
  const cutShort = (): Error => new UnreadableError('a Sparkplug array is cut short');
  if (type === STRING_ARRAY) {
    return bytes.length === 0 ? [] : textOf(bytes).replace(/\0$/, '').split('\0');
  }
  if (type === BOOLEAN_ARRAY) {
    if (bytes.length < 4 || bytes.readUInt32LE() > 8 * (bytes.length - 4)) throw cutShort();
    return listOf(bytes.readUInt32LE(), (at) => (bytes[4 + (at >> 3)]! & (0x80 >> (at & 7))) !== 0);
  }
  const element = NUMBER_ARRAYS.get(type);
  if (element === undefined) return bytes.toString('base64');
  const [size, read] = element;
  if (bytes.length % size !== 0) throw cutShort();
  return listOf(bytes.length / size, (index) => read(bytes, index * size));
}
