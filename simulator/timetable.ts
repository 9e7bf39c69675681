/**
 * When each sample is due. Times are worked out from the start of the run, never from the last
 * timer, so a late timer delays a message but shifts neither its time nor any later one.
 */
import type { Options } from './options.ts';

/** A week at one sample a minute: enough for any chart, and sent in seconds. */
const HISTORY_SAMPLES_MAX = 10_080;
const HISTORY_STEPS_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
/** Devices take turns across their interval, but all have reported within this time. */
const STAGGER_MS_MAX = 1000;

export class Timetable {
  readonly historyStepMs: number;
  /** A device's samples are numbered from minus this; sample 0 is its first live one. */
  readonly historySamples: number;
  readonly intervalMs: number;
  readonly maxRate: boolean;
  readonly startMs: number;
  /** No live sample is due at or after this time. Set once the history has been sent. */
  endMs = Infinity;
  readonly #staggerMs: number;

  constructor(options: Options, startMs: number) {
    this.startMs = startMs;
    this.intervalMs = options.intervalMs;
    this.maxRate = options.maxRate;
    this.historyStepMs = Math.max(options.intervalMs, roundStepMs(options.backfillMs));
    this.historySamples = Math.floor(options.backfillMs / this.historyStepMs);
    const spanMs = Math.min(options.intervalMs, STAGGER_MS_MAX, options.durationMs);
    this.#staggerMs = spanMs / options.devices;
  }

  dueMs(device: number, sample: number): number {
    return this.startMs + Math.floor(device * this.#staggerMs) + sample * this.stepMs(sample);
  }

  /** The time from the sample before to this one. */
  stepMs(sample: number): number {
    return sample <= 0 && this.historySamples > 0 ? this.historyStepMs : this.intervalMs;
  }
}

function roundStepMs(spanMs: number): number {
  const seconds = spanMs / 1000 / HISTORY_SAMPLES_MAX;
  const round = HISTORY_STEPS_SECONDS.find((step) => step >= seconds);
  return 1000 * (round ?? Math.ceil(seconds / 3600) * 3600);
}
