/** What a chart draws: readings, or buckets of them, and where the gaps between them are. */
import type { Reading, Value } from '../api/types.ts';

export interface Sample {
  /** A reading's time, or a bucket's start. */
  ms: number;
  /** The length of a bucket; 0 for a reading. */
  widthMs: number;
  count: number;
  /** These three are null for text, and for a reading that is marked as bad. */
  mean: number | null;
  min: number | null;
  max: number | null;
  /** Unless it is a bucket. */
  reading?: Reading;
}

/** So many usual intervals without a reading are a gap. */
const GAP_INTERVALS = 3.5;
/** So many readings on either side tell what is usual. */
export const NEIGHBOURS = 7;
const PLAIN_DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)$/;

/** The number that the API's aggregates take a value for. */
export function numberOf(value: Value): number | null {
  if (typeof value !== 'string') return Number(value);
  if (PLAIN_DECIMAL.test(value)) return Number(value);
  return value === 'ON' ? 1 : value === 'OFF' ? 0 : null;
}

/** Whether a value is a measure, for a line, rather than a state. "004170" is a code: a state. */
export function isQuantity(value: Value): boolean {
  if (typeof value === 'string') return PLAIN_DECIMAL.test(value) && !/^[+-]?0\d/.test(value);
  return typeof value !== 'boolean';
}

export function sampleOf(reading: Reading): Sample {
  const finer = Number(`0.${reading.ts.slice(23, -1)}0`);
  const mean = reading.quality ? null : numberOf(reading.value);
  return {
    ms: Date.parse(reading.ts) + finer,
    widthMs: 0,
    count: 1,
    mean,
    min: mean,
    max: mean,
    reading,
  };
}

export function middleOf({ ms, widthMs }: Sample): number {
  return ms + widthMs / 2;
}

/** The index of the last item that starts at or before `ms`, or -1. */
export function indexAt(items: readonly { ms: number }[], ms: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle]!.ms <= ms) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The median time from reading to reading among the samples from `first` to `last`. */
function usualInterval(samples: readonly Sample[], first: number, last: number): number {
  const intervals = [];
  for (let i = Math.max(0, first); i < Math.min(last, samples.length - 1); i++) {
    intervals.push((samples[i + 1]!.ms - samples[i]!.ms) / samples[i]!.count);
  }
  return intervals.sort((a, b) => a - b)[intervals.length >> 1] ?? 0;
}

/**
 * Whether readings are missing between sample `i` and `untilMs`. The pace on both sides is the
 * measure, so that a sensor that changes its pace shows no gap.
 */
export function isGapAfter(samples: readonly Sample[], i: number, untilMs: number): boolean {
  const emptyMs = untilMs - samples[i]!.ms - samples[i]!.widthMs;
  // A day or a month may be a little longer than the bucket's nominal width.
  if (emptyMs <= samples[i]!.widthMs / 2) return false;
  const usual = Math.max(
    usualInterval(samples, i - NEIGHBOURS, i),
    usualInterval(samples, i + 1, i + 1 + NEIGHBOURS),
  );
  return usual > 0 && emptyMs > GAP_INTERVALS * usual;
}

/** The sample that a cursor at `ms` stands for: none in a gap, unless one is within `reachMs`. */
export function sampleNear(
  samples: readonly Sample[],
  ms: number,
  reachMs: number,
): Sample | undefined {
  const i = indexAt(samples, ms);
  const [before, after] = [samples[i], samples[i + 1]];
  const distance = (sample: Sample | undefined): number =>
    sample ? Math.abs(middleOf(sample) - ms) - sample.widthMs / 2 : Infinity;
  const nearest = distance(before) <= distance(after) ? before : after;
  const joined = before && after && !isGapAfter(samples, i, after.ms);
  return joined || distance(nearest) <= reachMs ? nearest : undefined;
}

/** Adds a live reading. One for a time that is there already replaces it, as in the store. */
export function addReading(samples: Sample[], reading: Reading, everyMs: number): void {
  const sample = sampleOf(reading);
  const i = indexAt(samples, sample.ms);
  const before = samples[i];
  if (everyMs === 0 || !before) {
    samples.splice(
      before?.reading?.ts === reading.ts ? i : i + 1,
      before?.reading?.ts === reading.ts ? 1 : 0,
      sample,
    );
    return;
  }
  const { mean: value } = sample;
  if (reading.quality) return;
  if (sample.ms >= before.ms + before.widthMs) {
    const ms = sample.ms - ((sample.ms - before.ms) % everyMs);
    samples.splice(i + 1, 0, {
      ms,
      widthMs: everyMs,
      count: 1,
      mean: value,
      min: value,
      max: value,
    });
    return;
  }
  before.count++;
  if (value === null) return;
  before.mean = before.mean === null ? value : before.mean + (value - before.mean) / before.count;
  before.min = Math.min(before.min ?? value, value);
  before.max = Math.max(before.max ?? value, value);
}

/** Columns of time, mean, min and max, with a row of nulls in every gap. */
export function columnsOf(samples: readonly Sample[]): [number[], ...(number | null)[][]] {
  const columns: [number[], (number | null)[], (number | null)[], (number | null)[]] = [
    [],
    [],
    [],
    [],
  ];
  const push = (...row: (number | null)[]): void =>
    row.forEach((value, i) => columns[i]!.push(value as number));
  samples.forEach((sample, i) => {
    const next = samples[i + 1];
    push(middleOf(sample), sample.mean, sample.min, sample.max);
    if (next && isGapAfter(samples, i, next.ms))
      push((middleOf(sample) + middleOf(next)) / 2, null, null, null);
  });
  return columns;
}
