/** Rates and commit times of this process's ingest, from its own metrics as they were and are. */
import type { Histogram, Registry } from 'prom-client';

export const METER_INTERVAL_MS = 5000;
const SAMPLES_MAX = (15 * 60_000) / METER_INTERVAL_MS;
const RATE_WINDOW_MS = 10_000;
const COMMIT_WINDOW_MS = 60_000;
const MEASURED_MS_MIN = 500;

interface Sample {
  readonly wallMs: number;
  /** On a clock that never jumps. */
  readonly elapsedMs: number;
  readonly readings: number;
  readonly messages: number;
  readonly commits: number;
  readonly commitSeconds: number;
  /** How many commits took at most so many seconds, ascending. */
  readonly buckets: readonly (readonly [seconds: number, commits: number])[];
}

export interface IngestReport {
  readonly readingsPerSecond: number | null;
  readonly messagesPerSecond: number | null;
  readonly commitMeanMs: number | null;
  readonly commitP99Ms: number | null;
  readonly readings: number;
  readonly messages: number;
  readonly deadLetters: number;
  readonly ignored: number;
  readonly queued: number;
  readonly connections: number | null;
  readonly history: {
    readonly ts: string;
    readonly readingsPerSecond: number | null;
    readonly commitMeanMs: number | null;
  }[];
}

function rate(from: Sample, to: Sample, key: 'readings' | 'messages'): number | null {
  const ms = to.elapsedMs - from.elapsedMs;
  return ms < MEASURED_MS_MIN ? null : (1000 * (to[key] - from[key])) / ms;
}

function commitMeanMs(from: Sample, to: Sample): number | null {
  const commits = to.commits - from.commits;
  return commits === 0 ? null : (1000 * (to.commitSeconds - from.commitSeconds)) / commits;
}

/** The upper end of the bucket that holds it, or null if it lies past the last. */
function commitP99Ms(from: Sample, to: Sample): number | null {
  const rank = 0.99 * (to.commits - from.commits);
  const bucket = to.buckets.find(([, count], at) => count - (from.buckets[at]?.[1] ?? 0) >= rank);
  return rank > 0 && bucket ? 1000 * bucket[0] : null;
}

export class IngestMeter {
  readonly #registry: Registry;
  readonly #samples: Sample[] = [];

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  /** To be called at the start, and then every `METER_INTERVAL_MS`. */
  async record(): Promise<void> {
    if (this.#samples.push(await this.#sample()) > SAMPLES_MAX) this.#samples.shift();
  }

  async report(): Promise<IngestReport> {
    const now = await this.#sample();
    const samples = this.#samples;
    const before = (ms: number): Sample =>
      samples.findLast(({ elapsedMs }) => now.elapsedMs - elapsedMs >= ms) ?? samples[0] ?? now;
    return {
      readingsPerSecond: rate(before(RATE_WINDOW_MS), now, 'readings'),
      messagesPerSecond: rate(before(RATE_WINDOW_MS), now, 'messages'),
      commitMeanMs: commitMeanMs(before(COMMIT_WINDOW_MS), now),
      commitP99Ms: commitP99Ms(before(COMMIT_WINDOW_MS), now),
      readings: now.readings,
      messages: now.messages,
      deadLetters: (await this.#read('ingest_messages_dead_lettered_total')) ?? 0,
      ignored: (await this.#read('ingest_messages_ignored_total')) ?? 0,
      queued: (await this.#read('ingest_messages_queued')) ?? 0,
      connections: (await this.#read('mqtt_connections')) ?? null,
      history: samples.slice(1).map((sample, at) => ({
        ts: new Date(sample.wallMs).toISOString(),
        readingsPerSecond: rate(samples[at]!, sample, 'readings'),
        commitMeanMs: commitMeanMs(samples[at]!, sample),
      })),
    };
  }

  async #read(name: string): Promise<number | undefined> {
    return (await this.#registry.getSingleMetric(`tidewell_${name}`)?.get())?.values[0]?.value;
  }

  async #sample(): Promise<Sample> {
    const histogram = this.#registry.getSingleMetric('tidewell_ingest_commit_seconds');
    const { values } = await (histogram as Histogram).get();
    const total = (suffix: string): number =>
      values.find(({ metricName }) => metricName?.endsWith(suffix))?.value ?? 0;
    return {
      wallMs: Date.now(),
      elapsedMs: performance.now(),
      readings: (await this.#read('ingest_readings_total')) ?? 0,
      messages: (await this.#read('ingest_messages_received_total')) ?? 0,
      commits: total('_count'),
      commitSeconds: total('_sum'),
      buckets: values.flatMap(({ labels: { le }, value }) =>
        typeof le === 'number' ? [[le, value] as const] : [],
      ),
    };
  }
}
