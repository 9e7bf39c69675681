/** A range of time in the API's own words, so that "the last hour" stays that in a link. */
import { formatDuration } from '../kit/format.ts';
import { formatTime } from './zone.ts';

export interface TimeRange {
  /** `now`, `now-6h`, ISO 8601 with a zone, or epoch milliseconds. */
  from: string;
  to: string;
}

/** A range in epoch milliseconds, without its end. */
export interface Span {
  fromMs: number;
  toMs: number;
}

const UNIT_MS = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5, y: 31_536e6 };
const EARLIEST_MS = Date.parse('1000-01-01T00:00Z');
const LATEST_MS = Date.parse('9999-01-01T00:00Z');
/** Times travel as whole milliseconds, so zooming ends here. */
const SPAN_MS_MIN = 10;

export const PRESETS = [
  ['5m', '5 minutes'],
  ['15m', '15 minutes'],
  ['1h', 'hour'],
  ['6h', '6 hours'],
  ['24h', '24 hours'],
  ['7d', '7 days'],
  ['30d', '30 days'],
  ['90d', '90 days'],
  ['1y', 'year'],
].map(([length, words]) => ({
  label: `Last ${words}`,
  range: { from: `now-${length}`, to: 'now' },
}));

function resolve(text: string, nowMs: number): number {
  const relative = /^now(?:([+-]\d+)(ms|[smhdwy]))?$/.exec(text);
  if (!relative) return /^-?\d+$/.test(text) ? Number(text) : Date.parse(text);
  const [, count = 0, unit = 'ms'] = relative;
  return nowMs + Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
}

export function resolveRange({ from, to }: TimeRange, nowMs: number): Span {
  return { fromMs: resolve(from, nowMs), toMs: resolve(to, nowMs) };
}

export function isRange(range: TimeRange, nowMs: number): boolean {
  const { fromMs, toMs } = resolveRange(range, nowMs);
  return EARLIEST_MS <= fromMs && fromMs < toMs && toMs <= LATEST_MS;
}

/** Whether it moves with the clock. */
export function isLive({ to }: TimeRange): boolean {
  return to.startsWith('now');
}

export function fixedRange({ fromMs, toMs }: Span): TimeRange {
  const from = Math.min(Math.max(Math.floor(fromMs), EARLIEST_MS), LATEST_MS - SPAN_MS_MIN);
  const to = Math.min(Math.max(Math.ceil(toMs), from + SPAN_MS_MIN), LATEST_MS);
  return { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}

/** `factor` times as long, around `centreMs`. Zooming out does not run on into the future. */
export function zoomed(
  { fromMs, toMs }: Span,
  factor: number,
  nowMs: number,
  centreMs = (fromMs + toMs) / 2,
): Span {
  const length = (toMs - fromMs) * factor;
  const end = Math.min(centreMs + (toMs - centreMs) * factor, Math.max(toMs, nowMs));
  return { fromMs: end - length, toMs: end };
}

/** Moved by a share of its length. */
export function shifted({ fromMs, toMs }: Span, share: number): Span {
  const by = Math.round((toMs - fromMs) * share);
  return { fromMs: fromMs + by, toMs: toMs + by };
}

export function describeRange(range: TimeRange, zone: string, nowMs: number): string {
  const preset = PRESETS.find(({ range: { from, to } }) => from === range.from && to === range.to);
  if (preset) return preset.label;
  const { fromMs, toMs } = resolveRange(range, nowMs);
  if (range.to === 'now' && range.from.startsWith('now'))
    return `Last ${formatDuration(toMs - fromMs)}`;
  const length = toMs - fromMs;
  const precision = length < 5_000 ? 'millisecond' : length < UNIT_MS.h ? 'second' : 'minute';
  const [from, to] = [formatTime(fromMs, zone, precision), formatTime(toMs, zone, precision)];
  if (range.to === 'now') return `${from} – now`;
  return `${from} – ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
}
