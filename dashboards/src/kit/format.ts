/** Values and quantities as text. */
import type { Value } from '../api/types.ts';

/** A reading, exactly as it was sent. */
export function formatValue(value: Value): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** A computed number, such as a mean: about `digits` significant digits, and every whole one. */
export function formatNumber(value: number, digits = 5): string {
  const whole = Math.abs(value) >= 10 ** (digits - 1);
  return String(whole ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** A reading where room is short. Only a long fraction is cut: integers and text stay whole. */
export function formatBrief(value: Value): string {
  const text = formatValue(value);
  return typeof value === 'number' && text.length > 10 ? formatNumber(value, 7) : text;
}

export function formatCount(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

/** "1 device", "10,000 devices". */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${formatNumber(bytes / 1024 ** power, 3)} ${units[power]}`;
}

const DURATION_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1_000],
] as const;

/** The largest `parts` units of a duration, such as "3 h 20 min". */
export function formatDuration(ms: number, parts = 2): string {
  const first = DURATION_UNITS.findIndex(([, size]) => ms >= size);
  if (first < 0) return ms === 0 ? '0 s' : `${formatNumber(ms, 3)} ms`;
  const words = [];
  let left = ms;
  for (const [unit, size] of DURATION_UNITS.slice(first, first + parts)) {
    if (left >= size) words.push(`${Math.floor(left / size)} ${unit}`);
    left %= size;
  }
  return words.join(' ');
}
