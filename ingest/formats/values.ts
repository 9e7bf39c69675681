/** The times and bare values that several formats write alike. */
import { isUtf8 } from 'node:buffer';
import { bareText, unreadableTime } from '../decode/generic.ts';
import { Fields, parseContainer, type Json, type JsonObject } from '../decode/json-tree.ts';
import { binaryPayload, type ClaimedTime } from '../decode/sample.ts';
import { BROKEN, Scanner } from '../decode/scanner.ts';
import type { Decoded, Message } from './format.ts';

const WITHOUT_ZONE = /^\d{4}-\d\d-\d\d[T ][\d:.]+$/;
/** No zone could bring an earlier time into this century, nor a later one out of it. */
const UNSET_CLOCK_BEFORE_MS = Date.UTC(1999, 11, 31);

/** The time under `key`: ISO 8601 or an epoch number. Undefined if it is missing or null. */
export function timeAt(
  object: JsonObject,
  key: string,
  { times, arrivalMs }: Message,
): ClaimedTime | undefined {
  const value = object.get(key) ?? undefined;
  if (value === undefined) return undefined;
  if (typeof value === 'object') throw unreadableTime(key, undefined);
  if (!times.readText(object.spelled(key)!, arrivalMs)) throw unreadableTime(key, value);
  return { instant: { ms: times.ms, nanos: times.nanos }, sent: { sensor: key, value } };
}

/**
 * As `timeAt`, for a clock that runs on local time. While the zone is unknown, the arrival is nearer
 * the truth than UTC would be; but a clock that was never set is wrong in any zone.
 */
export function localTimeAt(
  object: JsonObject,
  key: string,
  message: Message,
): ClaimedTime | undefined {
  const time = timeAt(object, key, message);
  if (time === undefined || message.times.timezone !== undefined) return time;
  const needsZone = WITHOUT_ZONE.test(String(time.sent.value));
  return needsZone && time.instant.ms >= UNSET_CLOCK_BEFORE_MS ? undefined : time;
}

function open(payload: Buffer): Scanner {
  if (!isUtf8(payload)) throw binaryPayload();
  const scanner = new Scanner();
  scanner.open(payload, 0, payload.length);
  return scanner;
}

/** The payload as text, whatever it may look like. Null if it is empty. */
export function textOf(payload: Buffer): string | null {
  return bareText(open(payload)) || null;
}

/** The payload as JSON if it is that, and else as text. */
export function valueOf(payload: Buffer): Json {
  const scanner = open(payload);
  if (scanner.atContainer()) return parseContainer(payload)!;
  const scalar = scanner.scalar();
  const isWhole = scalar !== BROKEN && scanner.position === scanner.end;
  return isWhole ? (scanner.value(scalar) ?? null) : textOf(payload);
}

export function oneSample(device: string, fields: Fields, time?: ClaimedTime): Decoded {
  return { samples: [{ device, time, fields: fields.list() }] };
}

/** For formats that give each sensor a topic, and no time. */
export function oneValue(device: string, sensor: string, value: Json): Decoded {
  return oneSample(device, new Fields().add(sensor, value));
}
