/** What a state timeline draws: stretches of time, each with the states that filled it. */
import type { Value } from '../api/types.ts';
import { indexAt, isGapAfter, type Sample } from './samples.ts';

export interface Stretch {
  ms: number;
  endMs: number;
  /** One state, or for a bucket each that it held, with the time in it. */
  states: { state: string; ms: number }[];
}

/** An item of GET /states. */
export interface TimeInState {
  ts: string;
  value: Value;
  seconds: number;
  entries: number;
}

/** Extends the last stretch if `stretch` only carries it on. */
export function addStretch(stretches: Stretch[], stretch: Stretch): void {
  const last = stretches.at(-1);
  const only = (some: Stretch): string | undefined =>
    some.states.length === 1 ? some.states[0]!.state : undefined;
  if (
    last &&
    last.endMs >= stretch.ms &&
    only(last) !== undefined &&
    only(last) === only(stretch)
  ) {
    last.endMs = stretch.endMs;
    last.states[0]!.ms = last.endMs - last.ms;
  } else stretches.push(stretch);
}

/**
 * A state lasts until the next reading. Only a sensor that keeps repeating its state can have a
 * gap: one that reports changes alone, such as a door contact, is rightly silent.
 */
export function stretchesOfReadings(samples: readonly Sample[], untilMs: number): Stretch[] {
  const stateAt = (i: number): string => String(samples[i]?.reading?.value);
  const repeats = samples.filter((_, i) => i > 0 && stateAt(i) === stateAt(i - 1)).length;
  const stretches: Stretch[] = [];
  samples.forEach(({ ms, reading }, i) => {
    if (reading?.quality) return;
    let endMs = samples[i + 1]?.ms ?? Math.max(ms, untilMs);
    if (repeats > samples.length / 2 && isGapAfter(samples, i, endMs)) {
      const pace = Math.min(
        ms - (samples[i - 1]?.ms ?? -Infinity),
        (samples[i + 2]?.ms ?? Infinity) - endMs,
      );
      endMs = ms + Math.min(pace, (endMs - ms) / 4);
    }
    addStretch(stretches, { ms, endMs, states: [{ state: stateAt(i), ms: endMs - ms }] });
  });
  return stretches;
}

/** From GET /states in buckets. `samples` are the buckets that have readings. */
export function stretchesOfBuckets(
  items: readonly TimeInState[],
  samples: readonly Sample[],
  everyMs: number,
  untilMs: number,
): Stretch[] {
  const buckets = new Map<number, Stretch['states']>();
  const totals = new Map<string, number>();
  for (const { ts, value, seconds } of items) {
    totals.set(String(value), (totals.get(String(value)) ?? 0) + seconds);
    const ms = Date.parse(ts);
    buckets.set(ms, [...(buckets.get(ms) ?? []), { state: String(value), ms: seconds * 1000 }]);
  }
  const sum = (counts: number[]): number => counts.reduce((a, b) => a + b, 0);
  const repeats =
    sum(samples.map(({ count }) => count)) > 2 * sum(items.map(({ entries }) => entries));
  const starts = [...buckets.keys()].sort((a, b) => a - b);
  const stretches: Stretch[] = [];
  starts.forEach((ms, n) => {
    const i = indexAt(samples, ms);
    const isEmpty = samples[i]?.ms !== ms;
    if (isEmpty && repeats && (i < 0 || isGapAfter(samples, i, samples[i + 1]?.ms ?? untilMs)))
      return;
    // The rarest on top, in the same order in every bucket.
    const states = buckets.get(ms)!.sort((a, b) => totals.get(a.state)! - totals.get(b.state)!);
    const nextMs = starts[n + 1] ?? ms + everyMs;
    // Rollups have no items for the buckets of a gap. A change of the clocks stretches one by less.
    const endsInGap = repeats && nextMs - ms > 1.5 * everyMs && isGapAfter(samples, i, nextMs);
    const endMs = Math.min(endsInGap ? ms + everyMs : nextMs, untilMs);
    addStretch(stretches, { ms, endMs, states });
  });
  return stretches;
}
