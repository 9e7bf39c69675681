/** The ticks of a time axis, on round times of the zone's wall clock. */
import type { Span } from '../time/range.ts';
import { fromWallClock, offsetMs, wallClock } from '../time/zone.ts';

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
const MONTH = 30.44 * DAY;
const MONDAY = 4 * DAY;
const MONTH_NAMES = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const times = (unit: number, counts: number[]): number[] => counts.map((count) => count * unit);
const STEPS = [
  ...times(1, [1, 2, 5, 10, 20, 50, 100, 200, 500]),
  ...times(SECOND, [1, 2, 5, 10, 15, 30]),
  ...times(MINUTE, [1, 2, 5, 10, 15, 30]),
  ...times(HOUR, [1, 2, 3, 6, 12]),
  ...times(DAY, [1, 2, 7, 14]),
  ...times(MONTH, [1, 2, 3, 6, 12, 24, 60, 120, 600, 1200, 6000, 24_000]),
];

export interface Tick {
  ms: number;
  label: string;
}

function label(ms: number, step: number, zone: string): string {
  const wall = wallClock(ms, zone);
  const month = MONTH_NAMES[Number(wall.slice(5, 7)) - 1]!;
  if (step >= MONTH) return month === 'Jan' ? wall.slice(0, 4) : month;
  if (step >= DAY || wall.endsWith('T00:00:00.000')) return `${Number(wall.slice(8, 10))} ${month}`;
  return wall.slice(11, step < SECOND ? 23 : step < MINUTE ? 19 : 16);
}

function positions({ fromMs, toMs }: Span, step: number, zone: string): number[] {
  const [first, last] = [fromMs + offsetMs(fromMs, zone), toMs + offsetMs(toMs, zone)];
  const found = [];
  if (step >= MONTH) {
    const months = Math.round(step / MONTH);
    let month = Math.floor((new Date(first).getUTCFullYear() * 12) / months) * months;
    for (let wall; (wall = Date.UTC(Math.floor(month / 12), month % 12)) <= last; month += months) {
      found.push(fromWallClock(wall, zone));
    }
  } else if (step > HOUR) {
    for (
      let wall = Math.floor((first - MONDAY) / step) * step + MONDAY;
      wall <= last;
      wall += step
    ) {
      found.push(fromWallClock(wall, zone));
    }
  } else {
    // In real time, so that the hour that comes twice in autumn has its ticks twice.
    for (let ms = Math.ceil(first / step) * step - (first - fromMs); ms <= toMs; ms += step)
      found.push(ms);
  }
  return found.filter((ms) => fromMs <= ms && ms <= toMs);
}

export function timeTicks(span: Span, widthPx: number, zone: string): Tick[] {
  const msPerPx = (span.toMs - span.fromMs) / widthPx;
  const labelPx = (step: number): number => (step < SECOND ? 105 : step < MINUTE ? 76 : 58);
  const roomPx = (step: number): number => Math.max(labelPx(step), widthPx / 14);
  const step = STEPS.find((step) => step / msPerPx >= roomPx(step)) ?? STEPS.at(-1)!;
  return positions(span, step, zone).map((ms) => ({ ms, label: label(ms, step, zone) }));
}
