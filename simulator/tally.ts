/** What a run has done so far, in constant memory. */
import { createHistogram } from 'node:perf_hooks';

export interface Percentiles {
  readonly p50: number;
  readonly p95: number;
  readonly p99: number;
  readonly max: number;
}

/** Spans of time, kept to three significant digits. */
export class Timings {
  readonly #microseconds = createHistogram();

  record(ms: number): void {
    this.#microseconds.record(Math.max(1, Math.round(ms * 1000)));
  }

  /** In milliseconds; undefined while there are none. */
  percentiles(): Percentiles | undefined {
    if (this.#microseconds.count === 0) return undefined;
    const at = (percent: number): number => this.#microseconds.percentile(percent) / 1000;
    return { p50: at(50), p95: at(95), p99: at(99), max: at(100) };
  }
}

export class Tally {
  sent = 0;
  acknowledged = 0;
  readingsSent = 0;
  readingsAcknowledged = 0;
  /** From publishing a message to its PUBACK. */
  readonly latency = new Timings();
  /** From when a live sample was due to when it was published. */
  readonly lateness = new Timings();
}
