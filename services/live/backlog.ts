/**
 * Readings that wait for someone, in bounded memory. All are kept while there are few. Past that,
 * and until it has been emptied, only each sensor's newest is kept, and the sensors take turns.
 */
import type { Reading } from '../store/paths.ts';
import { compareInstants } from '../store/time-range.ts';
import type { Listener, Series } from './router.ts';

export type Entry = readonly [Series, Reading];

const READING_BYTES = 128;
/** The part of its room that a backlog may fill before it keeps only the newest. */
const COMPLETE_SHARE = 1 / 4;

const bytesOf = ({ value }: Reading): number =>
  typeof value === 'string' ? READING_BYTES + 2 * value.length : READING_BYTES;

export interface BacklogOptions {
  /** May change, for backlogs that share their memory. */
  bytesMax(): number;
  readonly newestOnly?: boolean;
  /** Called when a reading comes to an empty backlog. */
  onFirst?(): void;
}

export class Backlog implements Listener {
  bytes = 0;
  /** Whether there has been no room even for a sensor's newest reading. Its owner may reset it. */
  hasDropped = false;
  #skipped = 0;
  #all: Entry[] = [];
  readonly #newest = new Map<Series, Reading>();
  readonly #options: BacklogOptions;

  constructor(options: BacklogOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#all.length + this.#newest.size;
  }

  take(series: Series, reading: Reading): void {
    const options = this.#options;
    const wasEmpty = this.bytes === 0;
    if (options.newestOnly || this.#newest.size > 0) this.#keepNewest(series, reading);
    else {
      this.#all.push([series, reading]);
      this.bytes += bytesOf(reading);
      if (this.bytes > COMPLETE_SHARE * options.bytesMax()) this.#conflate();
    }
    if (wasEmpty) options.onFirst?.();
  }

  /** Removes and gives the entries that have waited longest: at least one, if there is any. */
  shift(countMax: number, bytesMax = Infinity): Entry[] {
    const taken: Entry[] = [];
    const floor = this.bytes - bytesMax;
    const isConflated = this.#newest.size > 0;
    for (const entry of isConflated ? this.#newest : this.#all) {
      this.bytes -= bytesOf(entry[1]);
      if (isConflated) this.#newest.delete(entry[0]);
      if (taken.push(entry) >= countMax || this.bytes <= floor) break;
    }
    if (!isConflated) this.#all = this.#all.slice(taken.length);
    return taken;
  }

  /** How many readings it has left out since the last call. */
  takeSkipped(): number {
    const skipped = this.#skipped;
    this.#skipped = 0;
    return skipped;
  }

  #conflate(): void {
    const all = this.#all;
    this.#all = [];
    this.bytes = 0;
    for (const [series, reading] of all) this.#keepNewest(series, reading);
  }

  #keepNewest(series: Series, reading: Reading): void {
    const old = this.#newest.get(series);
    if (old) this.#skipped++;
    if (old && compareInstants(reading, old) < 0) return;
    const othersBytes = this.bytes - (old ? bytesOf(old) : 0);
    const bytes = othersBytes + bytesOf(reading);
    if (bytes <= this.bytes || othersBytes === 0 || bytes <= this.#options.bytesMax()) {
      this.#newest.set(series, reading);
      this.bytes = bytes;
      return;
    }
    // A value that is known to be out of date must not pass for the newest.
    this.#newest.delete(series);
    this.bytes = othersBytes;
    this.#skipped++;
    this.hasDropped = true;
  }
}
