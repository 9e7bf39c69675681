/**
 * Combines the buckets of several sensors. Each sensor's result is worked out first, so one that
 * reports often has no more weight than one that reports seldom.
 */
import type { BucketRow } from './fill.ts';
import { Summary } from './summary.ts';

export const ACROSS = ['avg', 'sum', 'min', 'max'] as const;
export type Across = (typeof ACROSS)[number];

export class Combination {
  readonly #ways: readonly Across[];
  readonly #buckets = new Map<number, Summary[]>();

  readonly #isOneBucket: boolean;
  #startMs = Infinity;

  /** `ways` has one for each function. A lone bucket starts with each sensor's own first reading. */
  constructor(ways: readonly Across[], isOneBucket: boolean) {
    this.#ways = ways;
    this.#isOneBucket = isOneBucket;
  }

  get size(): number {
    return this.#buckets.size;
  }

  add({ ms, results }: BucketRow): void {
    const key = this.#isOneBucket ? -Infinity : ms;
    this.#startMs = Math.min(this.#startMs, ms);
    let totals = this.#buckets.get(key);
    if (!totals) this.#buckets.set(key, (totals = results.map(() => new Summary())));
    for (const [at, result] of results.entries()) if (result !== null) totals[at]!.add(0, result);
  }

  rows(): BucketRow[] {
    const resultOf = (total: Summary, at: number): number | null => {
      const way = this.#ways[at]!;
      if (total.count === 0) return null;
      return way === 'avg' ? total.sum / total.count : total[way];
    };
    const rows = [...this.#buckets].map(([ms, totals]) => ({
      ms: Math.max(ms, this.#startMs),
      results: totals.map(resultOf),
    }));
    return rows.sort((a, b) => a.ms - b.ms);
  }
}
