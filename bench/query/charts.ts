/** The charts that are asked for, and the data behind them with each chart's right answer. */
import { firstHundredths, jitterOf, nextHundredths, startFor, type Walk } from '../load/walk.ts';
import type { Series } from '../series.ts';

export const READINGS = 30_000_000;
export const SENSOR = { device: 'bench/chart', sensor: 'f0' };
const READINGS_PER_PART = 100_000;
const HOUR_MS = 3_600_000;

export interface Chart {
  readonly title: string;
  readonly widthMs: number;
  /** How far past a round time of UTC its buckets start. */
  readonly shiftMs: number;
  /** What Tidewell is asked, beside the range. */
  readonly query: Readonly<Record<string, string>>;
}

/** The zones keep one offset all year, since VictoriaMetrics' steps cannot follow a change. */
export const CHARTS: readonly Chart[] = [
  { title: '8 h, UTC', widthMs: 8 * HOUR_MS, shiftMs: 0, query: { every: '8h' } },
  {
    title: '8 h, Lagos',
    widthMs: 8 * HOUR_MS,
    shiftMs: -HOUR_MS,
    query: { every: '8h', tz: 'Africa/Lagos' },
  },
  {
    title: '8 h, Kolkata',
    widthMs: 8 * HOUR_MS,
    shiftMs: -5.5 * HOUR_MS,
    query: { every: '8h', tz: 'Asia/Kolkata' },
  },
  { title: '30,000 s, UTC', widthMs: 30_000_000, shiftMs: 0, query: { every: '30000s' } },
];

export interface Bucket {
  min: number;
  avg: number;
  max: number;
}

/** By their start. */
export type Buckets = Map<number, Bucket>;

export const startOf = ({ widthMs, shiftMs }: Chart, ms: number): number =>
  Math.floor((ms - shiftMs) / widthMs) * widthMs + shiftMs;

export const newWalk = (): Walk => ({
  sources: 1,
  fields: 1,
  startMs: startFor(READINGS),
  jitterMs: 20,
});

interface Part extends Series {
  readonly values: readonly number[];
}

/** The jittered walk of one sensor, a part at a time. */
export function* partsOf(walk: Walk): Generator<Part> {
  let hundredths = firstHundredths(0);
  for (let tick = 0; tick < READINGS;) {
    const part = { ...SENSOR, timesMs: [] as number[], values: [] as number[] };
    for (const end = tick + READINGS_PER_PART; tick < end; tick++) {
      hundredths = nextHundredths(hundredths, 0, tick);
      part.timesMs.push(walk.startMs + 1000 * tick + jitterOf(walk, 0, tick));
      part.values.push(hundredths / 100);
    }
    yield part;
  }
}

export function rightAnswer(walk: Walk, chart: Chart): Buckets {
  const buckets: Buckets = new Map();
  let [bucket, count, endMs] = [{ min: 0, avg: 0, max: 0 }, 0, -Infinity];
  for (const { timesMs, values } of partsOf(walk)) {
    for (let at = 0; at < values.length; at++) {
      const [ms, value] = [timesMs[at]!, values[at]!];
      if (ms >= endMs) {
        [bucket, count, endMs] = [
          { min: value, avg: 0, max: value },
          0,
          startOf(chart, ms) + chart.widthMs,
        ];
        buckets.set(startOf(chart, ms), bucket);
      }
      bucket.min = Math.min(bucket.min, value);
      bucket.max = Math.max(bucket.max, value);
      bucket.avg += (value - bucket.avg) / ++count;
    }
  }
  return buckets;
}

/** Buckets that are missing, surplus, or off by more than rounding. */
export function countWrong(right: Buckets, given: Buckets): number {
  const isWrong = ([ms, bucket]: [number, Bucket]): boolean =>
    (['min', 'avg', 'max'] as const).some(
      (name) => !(Math.abs((given.get(ms)?.[name] ?? NaN) - bucket[name]) < 1e-6),
    );
  return (
    [...right].filter(isWrong).length + [...given.keys()].filter((ms) => !right.has(ms)).length
  );
}
