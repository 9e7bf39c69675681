/** A process's way to jobs: it adds, runs, lists and retries those of every kind that has a handler. */
import type { Registry } from 'prom-client';
import type { Logger } from '../log.ts';
import type { Job, JobHandler, JobOutline, JobQueue, JobRecords } from './job.ts';
import { Lane, type LaneContext, type SharedQueue } from './lane.ts';
import { JobMetrics } from './metrics.ts';

const LOOK_INTERVAL_MS = 2000;
const LEASE_MS = 15_000;
const KEPT_MAX = 2000;

export interface RunnerOptions {
  readonly records: JobRecords;
  readonly logger: Logger;
  readonly registry: Registry;
  /** Without it, jobs run in whichever process adds or finds them. */
  readonly shared?: SharedQueue | undefined;
  /** Whether this process takes jobs from `shared`. */
  readonly isWorker?: boolean | undefined;
  readonly lookIntervalMs?: number;
  readonly leaseMs?: number;
  readonly keptMax?: number;
}

/** A retry that cannot be. Its message says why. */
export class NotRetryableError extends Error {}

export class JobRunner implements JobQueue {
  readonly #lanes = new Map<string, Lane>();
  readonly #context: LaneContext;

  constructor(options: RunnerOptions) {
    const { records, logger, registry, shared, isWorker = false } = options;
    const { lookIntervalMs = LOOK_INTERVAL_MS, leaseMs = LEASE_MS, keptMax = KEPT_MAX } = options;
    const metrics = new JobMetrics(registry, shared);
    this.#context = {
      records,
      logger,
      metrics,
      shared,
      isWorker,
      lookIntervalMs,
      leaseMs,
      keptMax,
    };
  }

  /** Undefined where Redis is not in use. */
  get isRedisConnected(): boolean | undefined {
    return this.#context.shared?.isConnected;
  }

  get kinds(): string[] {
    return [...this.#lanes.keys()].sort();
  }

  /** Takes up jobs of the handler's kind, beginning with those that are left unfinished. */
  start(handler: JobHandler): void {
    this.#context.metrics.begin(handler.kind);
    this.#lanes.set(handler.kind, new Lane(handler, this.#context));
  }

  handlerOf(kind: string): JobHandler {
    return this.#lane(kind).handler;
  }

  async add(kind: string, id: string, input: unknown): Promise<void> {
    await this.#lane(kind).add(id, input);
  }

  async find(kind: string, id: string): Promise<Job | undefined> {
    return await (this.#lanes.get(kind)?.find(id) ?? this.#context.records.find(kind, id));
  }

  outlines(kind: string): Promise<JobOutline[]> {
    return this.#context.records.outlines(kind);
  }

  /** Undefined for a job that can be retried. */
  whyNoRetry({ kind, state }: Job): string | undefined {
    if (state !== 'failed') return `it is ${state}, and only a failed job can be`;
    return this.handlerOf(kind).whyNoRetry;
  }

  async retry(failed: Job): Promise<Job> {
    const reason = this.whyNoRetry(failed);
    const job = reason === undefined ? await this.#lane(failed.kind).retry(failed) : undefined;
    if (job) return job;
    throw new NotRetryableError(reason ?? 'it has just been retried');
  }

  /** Interrupts what is running, which another process or the next start goes on with. */
  async close(): Promise<void> {
    const leaving = this.#context.shared?.close();
    await Promise.all([leaving, ...[...this.#lanes.values()].map((lane) => lane.close())]);
  }

  #lane(kind: string): Lane {
    const lane = this.#lanes.get(kind);
    if (!lane) throw new Error(`no handler runs jobs of kind ${kind}`);
    return lane;
  }
}
