/**
 * Percentiles of a bucket's numbers, in bounded memory. They are exact up to `EXACT_COUNT_MAX`
 * numbers. Past that each number counts as the middle of a bin that is at most 1/1024 of its size.
 */
import { grown } from '../store/reading-columns.ts';

export const EXACT_COUNT_MAX = 2 ** 20;
/** A double's upper word holds 20 bits of its fraction, and a bin keeps 10 of them. */
const DROPPED_BITS = 10;

const bits = new DataView(new ArrayBuffer(8));

function binOf(number: number): number {
  bits.setFloat64(0, number);
  return number === 0 ? Infinity : bits.getInt32(0) >> DROPPED_BITS;
}

function middleOf(bin: number): number {
  if (bin === Infinity) return 0;
  bits.setInt32(0, (bin << DROPPED_BITS) | (1 << (DROPPED_BITS - 1)));
  bits.setInt32(4, 0);
  return bits.getFloat64(0);
}

export class Distribution {
  count = 0;
  #numbers = new Float64Array(64);
  #isSorted = false;
  #bins: Map<number, number> | undefined;

  add(number: number): void {
    if (this.count === EXACT_COUNT_MAX) {
      this.#bins = new Map();
      for (const earlier of this.#numbers) this.#addToBin(earlier);
    }
    if (this.#bins) {
      this.#addToBin(number);
    } else {
      if (this.count === this.#numbers.length) this.#numbers = grown(this.#numbers, 2 * this.count);
      this.#numbers[this.count] = number;
    }
    this.count++;
  }

  clear(): void {
    [this.count, this.#isSorted, this.#bins] = [0, false, undefined];
  }

  /** Between two numbers it lies on the line that joins them. There must be at least one. */
  percentile(percent: number): number {
    const rank = (percent / 100) * (this.count - 1);
    const [low, high] = [this.#ranked(Math.floor(rank)), this.#ranked(Math.ceil(rank))];
    const part = rank % 1;
    return low === high ? low : low * (1 - part) + high * part;
  }

  #addToBin(number: number): void {
    const bin = binOf(number);
    this.#bins!.set(bin, (this.#bins!.get(bin) ?? 0) + 1);
  }

  #ranked(rank: number): number {
    if (this.#bins) {
      const middles = [...this.#bins].map(([bin, count]) => [middleOf(bin), count] as const);
      let passed = 0;
      return middles.sort((a, b) => a[0] - b[0]).find(([, count]) => (passed += count) > rank)![0];
    }
    if (!this.#isSorted) this.#numbers.subarray(0, this.count).sort();
    this.#isSorted = true;
    return this.#numbers[rank]!;
  }
}
