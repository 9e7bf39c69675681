/**
 * A dead letter's id: a version 8 UUID that holds its arrival time, so that the id alone leads to
 * the row. It has 48 bits of milliseconds, 20 of nanoseconds, and 54 random ones.
 */
import { randomUUID } from 'node:crypto';
import type { Instant } from '../reading.ts';

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
const MS_RANGE = 2 ** 48;

export function newDeadLetterId({ ms, nanos }: Instant): Buffer {
  // Node makes these from pooled entropy, which is far cheaper than asking for eight bytes.
  const random = randomUUID();
  const time = `${hex(((ms % MS_RANGE) + MS_RANGE) % MS_RANGE, 12)}8${hex(nanos >> 8, 3)}`;
  return Buffer.from(time + random.slice(19, 21) + hex(nanos & 0xff, 2) + random.slice(24), 'hex');
}

/** `id` must be a UUID. One that is no letter's gives a time at which it will not be found. */
export function arrivalInId(id: string): Instant {
  const bytes = Buffer.from(id.replaceAll('-', ''), 'hex');
  return { ms: bytes.readIntBE(0, 6), nanos: ((bytes.readUInt16BE(6) & 0xfff) << 8) | bytes[9]! };
}
