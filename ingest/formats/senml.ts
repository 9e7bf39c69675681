/** SenML in JSON (RFC 8428): a list of records on any topic, whose base fields carry forward. */
import type { Value } from '../../services/reading.ts';
import { instantOfNanos, integerValue } from '../decode/exact.ts';
import { unreadableTime, type Layout } from '../decode/generic.ts';
import { isObject, JsonObject, parseContainer } from '../decode/json-tree.ts';
import { checkName, excerpt, UnreadableError } from '../decode/sample.ts';
import type { ClaimedTime, Field, Sample } from '../decode/sample.ts';
import type { Decoded, Message } from './format.ts';

const MARKS = ['"n"', '"bn"'].map((mark) => Buffer.from(mark));
const VALUE_LABELS = ['v', 'vs', 'vb', 'vd', 's'];
const BASE_LABELS = ['bn', 'bt', 'bu', 'bv', 'bs', 'bver'];
const LABELS = new Set([...BASE_LABELS, ...VALUE_LABELS, 'n', 'u', 't', 'ut', 'l', 'ct', 'bct']);
const NANOS_PER_SECOND = 1_000_000_000n;
const RELATIVE_BELOW_NANOS = 2n ** 28n * NANOS_PER_SECOND;
/** Nobody means the year 5138, so from here on a time is in a smaller unit, as some firmware sends. */
const SECONDS_END_NANOS = 10n ** 11n * NANOS_PER_SECOND;
const DECIMAL = /^(-?\d{1,20})(?:\.(\d{1,40}))?(?:[eE]([+-]?\d{1,2}))?$/;

/** A base name is mark enough. Without one, `n` and `v` could be anybody's keys. */
function isPack(records: readonly JsonObject[]): boolean {
  if (!records.some((record) => VALUE_LABELS.some((label) => record.has(label)))) return false;
  if (records.some((record) => record.text('bn') !== undefined)) return true;
  return (
    records.some((record) => record.text('n') !== undefined) &&
    records.every((record) => [...record.keys()].every((key) => LABELS.has(key)))
  );
}

/** Whether an object with these keys could make SenML of a list that it is in. */
export function mayBeSenml({ slots }: Layout): boolean {
  const keys = slots.map(({ sensor = 'time' }) => sensor.split('.', 1)[0]!);
  return keys.includes('bn') || (keys.includes('n') && keys.every((key) => LABELS.has(key)));
}

export function readSenml({ topic, payload, arrivalMs }: Message): Decoded | undefined {
  const records = MARKS.some((mark) => payload.includes(mark)) && parseContainer(payload);
  if (!Array.isArray(records) || !records.every(isObject) || !isPack(records)) return undefined;
  /** For each base field, the record that set it last. */
  const bases = new Map<string, JsonObject>();
  const none = new JsonObject();
  const base = (label: string): JsonObject => bases.get(label) ?? none;
  const samples: Sample[] = [];
  for (const record of records) {
    for (const key of record.keys()) {
      if (BASE_LABELS.includes(key)) bases.set(key, record);
      if (!key.endsWith('_')) continue;
      throw new UnreadableError(`the SenML field ${excerpt(key)} must be understood, and is not`);
    }
    const fields = fieldsOf(record, base);
    if (fields.length === 0) continue;
    const time = timeOf(nanosAt(base('bt'), 'bt') + nanosAt(record, 't'), arrivalMs);
    samples.push({ device: topic, time, fields });
  }
  return { samples };
}

function fieldsOf(record: JsonObject, base: (label: string) => JsonObject): Field[] {
  const sensor = (base('bn').spelled('bn') ?? '') + (record.spelled('n') ?? '');
  const unit = record.text('u') ?? base('bu').text('bu');
  const value =
    plus(scalarAt(record, 'v'), scalarAt(base('bv'), 'bv')) ??
    scalarAt(record, 'vs') ??
    scalarAt(record, 'vb') ??
    scalarAt(record, 'vd');
  const sum = plus(scalarAt(record, 's'), scalarAt(base('bs'), 'bs'));
  const fields: Field[] = value === undefined ? [] : [{ sensor, value, unit }];
  // A sum's unit is the value's times seconds, which SenML has no name for.
  if (sum !== undefined) fields.push({ sensor: `${sensor}.sum`, value: sum });
  if (fields.length > 0) checkName('sensor name', sensor);
  return fields;
}

function scalarAt(record: JsonObject, label: string): Value | undefined {
  const value = record.get(label) ?? undefined;
  if (typeof value !== 'object') return value;
  throw new UnreadableError(`the SenML field "${label}" is an object or an array`);
}

function plus(value: Value | undefined, base: Value | undefined): Value | undefined {
  if (value === undefined || base === undefined) return value;
  const both = [value, base];
  if (both.every((term) => typeof term === 'bigint' || Number.isSafeInteger(term))) {
    return integerValue(BigInt(value) + BigInt(base));
  }
  const sum = Number(value) + Number(base);
  const areNumbers = both.every((term) => typeof term === 'number' || typeof term === 'bigint');
  if (areNumbers && Number.isFinite(sum)) return sum;
  throw new UnreadableError(`SenML's base value cannot be added to ${excerpt(String(value))}`);
}

/** Seconds, from their digits: a double would blur the microseconds of a sum. */
function nanosAt(record: JsonObject, label: string): bigint {
  if ((record.get(label) ?? null) === null) return 0n;
  const text = record.spelled(label);
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text ?? '') ?? [];
  if (whole === undefined) throw unreadableTime(label, text);
  const shift = BigInt(9 + Number(exponent) - fraction.length);
  const digits = BigInt(whole + fraction);
  return shift < 0n ? digits / 10n ** -shift : digits * 10n ** shift;
}

function timeOf(nanos: bigint, arrivalMs: number): ClaimedTime | undefined {
  if (nanos === 0n) return undefined;
  const relative = nanos < RELATIVE_BELOW_NANOS;
  const seconds = Number(nanos) / 1e9;
  let epochNanos = relative ? BigInt(arrivalMs) * 1_000_000n + nanos : nanos;
  while (epochNanos >= SECONDS_END_NANOS) epochNanos /= 1000n;
  const instant = instantOfNanos(epochNanos);
  if (instant === undefined) throw unreadableTime('t', seconds);
  return { instant, sent: { sensor: 't', value: seconds }, relative };
}
