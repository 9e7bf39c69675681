/** Reads a range's numbers in step with its buckets, for the percentiles, which no summary can give. */
import type { History } from '../store/history.ts';
import type { ReadingPage } from '../store/paths.ts';
import type { TimeRange } from '../store/time-range.ts';
import { Distribution } from './percentiles.ts';
import { numberOf, type Summary } from './summary.ts';

export class NumberScan {
  readonly #history: History;
  readonly #pages: AsyncGenerator<ReadingPage, void>;
  readonly #distribution = new Distribution();
  #page: ReadingPage | void = { ms: [], nanos: [], values: [], bad: [] };
  #row = 0;

  constructor(history: History, range: TimeRange) {
    this.#history = history;
    this.#pages = history.readings(range);
  }

  /** The numbers behind the next summary, unless some have expired. They last until the next call. */
  async numbersOf({ startMs, endMs, count }: Summary): Promise<Distribution | undefined> {
    const distribution = this.#distribution;
    distribution.clear();
    while (this.#page) {
      const { ms, values, bad } = this.#page;
      for (; this.#row < values.length && ms[this.#row]! <= endMs; this.#row++) {
        const number = numberOf(values[this.#row]!);
        const counts = bad[this.#row] === 0 && ms[this.#row]! >= startMs && !Number.isNaN(number);
        if (counts) distribution.add(number);
      }
      if (this.#row < values.length) break;
      [this.#page, this.#row] = [(await this.#pages.next()).value, 0];
    }
    const hasExpired = distribution.count < count && startMs < this.#history.wholeFromMs;
    return hasExpired || distribution.count === 0 ? undefined : distribution;
  }
}
