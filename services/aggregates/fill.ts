/** What an empty bucket shows. No fill adds to a count, a sum or an increase. */
import type { Value } from '../reading.ts';
import type { AggregateFunction, BucketFacts, Result } from './functions.ts';

export const FILLS = ['none', 'null', 'previous', 'linear'] as const;
export type Fill = (typeof FILLS)[number];

/** A bucket's start, and a result for each function. */
export interface BucketRow {
  readonly ms: number;
  readonly results: readonly Result[];
}

export interface Neighbours {
  /** The nearest buckets with readings. */
  readonly before: BucketRow | undefined;
  readonly after: BucketRow | undefined;
  /** The last reading before the range. */
  readonly carried: Value | undefined;
}

function between({ before, after }: Neighbours, at: number, ms: number): Result {
  const [from, to] = [before?.results[at], after?.results[at]];
  if (typeof from !== 'number' || typeof to !== 'number') return null;
  return from + ((to - from) * (ms - before!.ms)) / (after!.ms - before!.ms);
}

export function filledRow(
  ms: number,
  functions: readonly AggregateFunction[],
  fill: Fill,
  facts: BucketFacts,
  neighbours: Neighbours,
): BucketRow {
  const { before, carried } = neighbours;
  const results = functions.map((fn, at): Result => {
    if (fn.measures === 'count' || fn.measures === 'held') return fn.of(facts);
    if (fill === 'none' || fill === 'null') return null;
    if (fn.measures === 'amount') return 0;
    if (fill === 'linear') return between(neighbours, at, ms);
    const last = { level: facts.held, reading: carried, spread: undefined }[fn.measures];
    return before?.results[at] ?? last ?? null;
  });
  return { ms, results };
}
