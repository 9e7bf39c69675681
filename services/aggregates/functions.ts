/** The functions that `fn` can name, and what each gives for a bucket. */
import type { Value } from '../reading.ts';
import type { Distribution } from './percentiles.ts';
import { rise, type Summary } from './summary.ts';

export type Result = Value | null;

/** What is known of one bucket. */
export interface BucketFacts {
  /** Of no readings, if the bucket is empty. */
  readonly summary: Summary;
  /** The part of it that lies in the range and has passed. */
  readonly fromMs: number;
  readonly toMs: number;
  /** The last number before it. */
  readonly held: number | undefined;
  /** The same, if that lies in the range. */
  readonly counter: number | undefined;
  /** Undefined where the readings have expired. */
  readonly distribution: Distribution | undefined;
}

export interface AggregateFunction {
  readonly name: string;
  /**
   * What it measures, which decides how it fills an empty bucket. A `level` or a `reading` goes on,
   * an `amount` is zero, and what is `held` needs no filling.
   */
  readonly measures: 'count' | 'amount' | 'level' | 'spread' | 'reading' | 'held';
  /** How the results of several sensors combine, if there is one natural way. */
  readonly across?: 'sum' | 'avg' | 'min' | 'max';
  readonly needs?: 'held' | 'distribution';
  of(facts: BucketFacts): Result;
}

/** The area under the steps that the numbers make, and how long they cover. */
function covered({ summary, fromMs, toMs, held }: BucketFacts): [number, number] | undefined {
  const { count, firstMs, lastMs, last, area } = summary;
  if (count === 0) {
    return held === undefined || toMs <= fromMs
      ? undefined
      : [held * (toMs - fromMs), toMs - fromMs];
  }
  const before = held === undefined ? 0 : Math.max(0, firstMs - fromMs);
  const after = Math.max(0, toMs - lastMs);
  return [(held ?? 0) * before + area + last * after, before + (lastMs - firstMs) + after];
}

function timeWeightedMean(facts: BucketFacts): Result {
  const [area, ms] = covered(facts) ?? [];
  if (area === undefined) return null;
  if (facts.summary.count === 0) return facts.held!;
  return ms ? area / ms : facts.summary.last;
}

function integral(facts: BucketFacts): Result {
  const area = covered(facts)?.[0];
  return area === undefined ? null : area / 1000;
}

const ofNumbers =
  (of: (summary: Summary, facts: BucketFacts) => Result): AggregateFunction['of'] =>
  (facts) =>
    facts.summary.count === 0 ? null : of(facts.summary, facts);

/** Rounding must not carry a mean past the numbers that it is the mean of. */
const within = ({ min, max }: Summary, number: number): number =>
  Number.isFinite(number) ? Math.min(max, Math.max(min, number)) : number;

const FUNCTIONS: Readonly<Record<string, Omit<AggregateFunction, 'name'>>> = {
  count: { measures: 'count', across: 'sum', of: ({ summary }) => summary.rows },
  min: { measures: 'level', across: 'min', of: ofNumbers((it) => it.min) },
  max: { measures: 'level', across: 'max', of: ofNumbers((it) => it.max) },
  sum: { measures: 'amount', across: 'sum', of: ofNumbers((it) => it.sum) },
  avg: { measures: 'level', across: 'avg', of: ofNumbers((it) => within(it, it.sum / it.count)) },
  first: { measures: 'reading', of: ({ summary }) => summary.startValue ?? null },
  last: { measures: 'reading', of: ({ summary }) => summary.endValue ?? null },
  stddev: {
    measures: 'spread',
    of: ofNumbers(({ count, squares, min, max }) => {
      if (count === 1) return null;
      return min === max ? 0 : Math.sqrt(squares / (count - 1));
    }),
  },
  twa: { measures: 'held', across: 'avg', needs: 'held', of: timeWeightedMean },
  integral: { measures: 'held', across: 'sum', needs: 'held', of: integral },
  increase: {
    measures: 'amount',
    across: 'sum',
    needs: 'held',
    of: ofNumbers((it, { counter }) => it.increase + rise(counter ?? it.first, it.first)),
  },
};

export const FUNCTION_NAMES = Object.keys(FUNCTIONS);
const PERCENTILE = /^p(?:100|\d{1,2}(?:\.\d{1,4})?)$/;

export function findFunction(name: string): AggregateFunction | undefined {
  if (Object.hasOwn(FUNCTIONS, name)) return { name, ...FUNCTIONS[name]! };
  if (!PERCENTILE.test(name)) return undefined;
  const of = ofNumbers((summary, { distribution }) => {
    return distribution ? within(summary, distribution.percentile(Number(name.slice(1)))) : null;
  });
  return { name, measures: 'level', needs: 'distribution', of };
}
