/** What an alert is: one time that a rule fired for a device, and what became of it. */
import { randomBytes } from 'node:crypto';
import { formatId } from '../store/keys.ts';
import { mutedUntilMs, type RuleBook, type Severity } from './rule.ts';

export const RESOLUTIONS = ['recovered', 'rule_changed', 'rule_removed', 'device_removed'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** What is known when it fires. It never changes. */
export interface Firing {
  readonly id: string;
  readonly rule: string;
  readonly name: string;
  readonly severity: Severity;
  readonly device: string;
  readonly sensor: string | null;
  readonly message: string;
  readonly value: number | null;
  readonly sinceMs: number;
  readonly firedMs: number;
}

export interface Ending {
  readonly ms: number;
  readonly resolution: Resolution;
}

export interface Acknowledgement {
  readonly ms: number;
  readonly note: string | null;
}

export interface AlertRecord {
  readonly firing: Firing;
  readonly ending?: Ending | undefined;
  readonly acknowledgement?: Acknowledgement | undefined;
}

/** As the API, the live stream and notifications show it. */
export interface Alert extends Omit<Firing, 'sinceMs' | 'firedMs'> {
  readonly state: 'firing' | 'resolved';
  readonly since: string;
  readonly firedAt: string;
  readonly resolvedAt: string | null;
  readonly resolution: Resolution | null;
  readonly acknowledgedAt: string | null;
  readonly note: string | null;
  readonly mutedUntil: string | null;
}

export const timeOrNull = (ms: number | undefined): string | null =>
  ms === undefined ? null : new Date(ms).toISOString();

export function toAlert({ firing, ending, acknowledgement }: AlertRecord, book: RuleBook): Alert {
  const { sinceMs, firedMs, ...facts } = firing;
  return {
    ...facts,
    state: ending ? 'resolved' : 'firing',
    since: new Date(sinceMs).toISOString(),
    firedAt: new Date(firedMs).toISOString(),
    resolvedAt: timeOrNull(ending?.ms),
    resolution: ending?.resolution ?? null,
    acknowledgedAt: timeOrNull(acknowledgement?.ms),
    note: acknowledgement?.note ?? null,
    mutedUntil: timeOrNull(mutedUntilMs(book, firing.rule, firing.device)),
  };
}

const ID_MS_MAX = 2 ** 48 - 1;
const ID_COUNT_MAX = 0xfff;
let last = { ms: 0, count: 0 };

/** Sorts before the id of every alert that fired at or after this time, and after all earlier ones. */
export function idFloor(ms: number): string {
  const bytes = Buffer.alloc(16);
  bytes.writeUIntBE(Math.max(0, Math.min(ms, ID_MS_MAX)), 0, 6);
  return formatId(bytes);
}

/** A version 7 UUID, so that ids sort by time, and within a millisecond by their order. */
export function newAlertId(ms: number): string {
  last = { ms, count: ms === last.ms ? Math.min(last.count + 1, ID_COUNT_MAX) : 0 };
  const bytes = randomBytes(16);
  bytes.writeUIntBE(ms, 0, 6);
  bytes.writeUInt16BE(0x7000 | last.count, 6);
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  return formatId(bytes);
}
