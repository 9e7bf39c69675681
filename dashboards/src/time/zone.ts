/** Times on the wall clock of any zone, by the browser's own zone data. */

const DAY_MS = 86_400_000;
const formats = new Map<string, Intl.DateTimeFormat>();

export const BROWSER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone || 'UTC';

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  let format = formats.get(timeZone);
  if (!format) {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
    formats.set(timeZone, format);
  }
  return format;
}

export function isZone(name: string): boolean {
  try {
    offsetFormat(name);
    return true;
  } catch {
    return false;
  }
}

export function offsetMs(ms: number, zone: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(offsetFormat(zone).format(ms)) ?? [];
  return (sign === '-' ? -1000 : 1000) * (+hours * 3600 + +minutes * 60 + +seconds);
}

/** What the zone's clocks show at a time, as ISO 8601 with milliseconds and no zone. */
export function wallClock(ms: number, zone: string): string {
  return new Date(Math.floor(ms) + offsetMs(ms, zone)).toISOString().slice(0, -1);
}

/**
 * When the zone's clocks show `wallMs`, which is a wall time read as if it were UTC. Of a time that
 * comes twice this is the first, and a time that is skipped moves forward.
 */
export function fromWallClock(wallMs: number, zone: string): number {
  const before = wallMs - offsetMs(wallMs - DAY_MS, zone);
  if (before + offsetMs(before, zone) === wallMs) return before;
  const after = wallMs - offsetMs(wallMs + DAY_MS, zone);
  return after + offsetMs(after, zone) === wallMs ? after : before;
}

const LENGTHS = { day: 10, minute: 16, second: 19, millisecond: 23 };

/** Such as "2026-03-29 14:05:09". */
export function formatTime(
  time: number | string,
  zone: string,
  to: keyof typeof LENGTHS = 'second',
): string {
  const ms = typeof time === 'string' ? Date.parse(time) : time;
  return wallClock(ms, zone).slice(0, LENGTHS[to]).replace('T', ' ');
}

/** Such as "UTC+05:45". */
export function formatOffset(ms: number, zone: string): string {
  const offset = offsetMs(ms, zone);
  if (offset === 0) return 'UTC';
  return `UTC${offset < 0 ? '−' : '+'}${new Date(Math.abs(offset)).toISOString().slice(11, 16)}`;
}
