/**
 * Follows the times of one series through a file: it tells the two passes of a repeated hour apart,
 * and notices a time that has come before.
 */
import { randomInt } from 'node:crypto';
import type { Zone } from './zone.ts';

/** A step back this short, among close readings, is disorder and not a clock change. */
const JITTER_MS_MAX = 60_000;
const SLOTS_MIN = 1024;
/** Two tables of 8 MiB, each at most three quarters full. */
const SLOTS_MAX = 2 ** 20;
export const REMEMBERED_TIMES_MIN = 0.75 * SLOTS_MAX;

function mix(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}

/** The slot that holds the fingerprint, or the empty one where it belongs. */
function slotOf(table: Float64Array, fingerprint: number): number {
  const mask = table.length - 1;
  let slot = fingerprint & mask;
  while (table[slot] !== 0 && table[slot] !== fingerprint) slot = (slot + 1) & mask;
  return slot;
}

/** The latest times of all series, as fingerprints of 53 bits, in bounded memory. */
export class RecentTimes {
  /** Whether a time came that could have been among the forgotten ones. */
  mayHaveMissed = false;
  #hasForgotten = false;
  #newer = new Float64Array(SLOTS_MIN);
  #older = new Float64Array(1);
  #count = 0;
  readonly #seed = randomInt(2 ** 31);

  /** Returns whether it was there already. `isNew` spares the search. */
  add(series: number, ms: number, nanos: number, isNew: boolean): boolean {
    const high = Math.floor(ms / 2 ** 32);
    const one = mix(mix(mix(series ^ this.#seed) ^ ms) + high + Math.imul(nanos, 0x9e3779b1));
    const other = mix(mix(mix(nanos + this.#seed) + ms) ^ (series + Math.imul(high, 0x7feb352d)));
    const fingerprint = (other >>> 11) * 2 ** 32 + (one >>> 0) || 1;
    const slot = slotOf(this.#newer, fingerprint);
    if (this.#newer[slot] !== 0) return !isNew;
    const isKnown = !isNew && this.#older[slotOf(this.#older, fingerprint)] !== 0;
    if (!isNew && !isKnown && this.#hasForgotten) this.mayHaveMissed = true;
    this.#newer[slot] = fingerprint;
    if (++this.#count > 0.75 * this.#newer.length) this.#makeRoom();
    return isKnown;
  }

  #makeRoom(): void {
    const full = this.#newer;
    if (full.length < SLOTS_MAX) {
      this.#newer = new Float64Array(2 * full.length);
      for (const known of full) if (known !== 0) this.#newer[slotOf(this.#newer, known)] = known;
      return;
    }
    this.#hasForgotten = this.#older.length === SLOTS_MAX;
    this.#newer = this.#hasForgotten ? this.#older.fill(0) : new Float64Array(SLOTS_MAX);
    this.#older = full;
    this.#count = 0;
  }
}

export class Timeline {
  readonly #series: number;
  #earliestMs = Infinity;
  #latestMs = -Infinity;
  #previousMs = NaN;
  /** The last step that was not zero. */
  #stepMs = NaN;

  /** Each series of a file has a number of its own. */
  constructor(series: number) {
    this.#series = series;
  }

  /** `direction` is 1 in a file that runs forwards, and -1 in one with the newest first. */
  toUtcMs(wallMs: number, zone: Zone, direction: number): number {
    const [firstMs, lastMs] = [zone.firstMs(wallMs), zone.lastMs(wallMs)];
    if (firstMs === lastMs) return firstMs;
    const [soonerMs, laterMs] = direction > 0 ? [firstMs, lastMs] : [lastMs, firstMs];
    const previousMs = this.#previousMs;
    if (previousMs + this.#stepMs === laterMs) return laterMs;
    const backMs = (previousMs - soonerMs) * direction;
    // Further back than a repeated hour reaches, the file has started over.
    if (!(backMs >= 0) || backMs > 2 * (lastMs - firstMs)) return soonerMs;
    const isDense = Math.abs(this.#stepMs) < (lastMs - firstMs) / 2;
    return isDense && backMs <= JITTER_MS_MAX ? soonerMs : laterMs;
  }

  /** Returns whether the series has had this time before. */
  pass(ms: number, nanos: number, recent: RecentTimes): boolean {
    const isNew = ms > this.#latestMs || ms < this.#earliestMs;
    if (ms > this.#latestMs) this.#latestMs = ms;
    if (ms < this.#earliestMs) this.#earliestMs = ms;
    if (ms !== this.#previousMs) this.#stepMs = ms - this.#previousMs;
    this.#previousMs = ms;
    return recent.add(this.#series, ms, nanos, isNew);
  }
}
