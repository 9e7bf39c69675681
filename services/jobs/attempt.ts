/**
 * One attempt at a job, with everything that the database must know of it. It is the same whichever
 * queue the ticket came from.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../log.ts';
import { HopelessError, isFinished, type Job, type JobHandler, type JobRecords } from './job.ts';
import type { Lease } from './slots.ts';

const PROGRESS_INTERVAL_MS = 500;
const SAVE_RETRY_MS = 500;
const RETRY_DELAY_MS_MIN = 250;
const RETRY_DELAY_MS_MAX = 30_000;
const ERROR_LENGTH_MAX = 4096;

export interface AttemptContext {
  readonly records: JobRecords;
  readonly logger: Logger;
  readonly lease: Lease;
  /** Aborts at a shutdown. */
  readonly stop: AbortSignal;
  /** Hears of every change, also of those that the database has yet to take. */
  changed(job: Job): void;
}

/** Writes a job's changes one at a time, so that an older state never lands on a newer. */
class Journal {
  job: Job;
  readonly #context: AttemptContext;
  #saving: Promise<unknown> | undefined;
  #savedMs = performance.now();
  #isRunning = false;

  constructor(job: Job, context: AttemptContext) {
    this.job = job;
    this.#context = context;
  }

  note(change: Partial<Job>): void {
    if (!this.#isRunning) return;
    this.job = { ...this.job, ...change, updatedMs: Date.now() };
    this.#context.changed(this.job);
    if (this.#saving || performance.now() - this.#savedMs < PROGRESS_INTERVAL_MS) return;
    this.#saving = this.#context.records
      .replace(this.job.turn, this.job)
      .catch((err: unknown) => this.#context.logger.debug({ err }, 'progress was not recorded'))
      .finally(() => {
        this.#saving = undefined;
        this.#savedMs = performance.now();
      });
  }

  /**
   * Waits for the store for as long as it takes, or until a shutdown. False if another process has
   * moved the job on.
   */
  async record(change: Partial<Job>): Promise<boolean> {
    const { records, stop, logger } = this.#context;
    const job = { ...this.job, turn: randomUUID(), updatedMs: Date.now(), ...change };
    this.#isRunning = false;
    await this.#saving;
    for (let failures = 0; ; failures++) {
      try {
        if (!(await records.replace(this.job.turn, job))) return false;
        break;
      } catch (error) {
        if (failures === 0) logger.warn(`job ${job.id} waits for the store: ${String(error)}`);
        await sleep(SAVE_RETRY_MS, undefined, { signal: stop });
      }
    }
    this.job = job;
    this.#isRunning = job.state === 'running';
    this.#context.changed(job);
    return true;
  }
}

const doublingDelayMs = (attempt: number): number =>
  Math.min(RETRY_DELAY_MS_MAX, RETRY_DELAY_MS_MIN * 2 ** (attempt - 1));

async function outcomeOf(
  handler: JobHandler,
  journal: Journal,
  { lease: { signal }, logger }: AttemptContext,
): Promise<Partial<Job>> {
  try {
    signal.throwIfAborted();
    const progress = await handler.run(journal.job, {
      signal,
      report: (progress) => journal.note({ progress }),
      checkpoint: (progress) => journal.note({ progress, attempts: 1 }),
    });
    return { state: 'done', progress, error: undefined };
  } catch (err) {
    const { kind, id, attempts } = journal.job;
    if (signal.aborted) return { state: 'queued', attempts: attempts - 1, dueMs: 0 };
    const error = (err instanceof Error ? err.message : String(err)).slice(0, ERROR_LENGTH_MAX);
    if (err instanceof HopelessError) return { state: 'failed', error };
    logger.warn({ err }, `attempt ${attempts} at ${kind} job ${id} failed`);
    if (attempts >= handler.attemptsMax) return { state: 'failed', error };
    const delayMs = handler.retryDelayMs?.(attempts) ?? doublingDelayMs(attempts);
    const updatedMs = Date.now();
    return { state: 'queued', error, updatedMs, dueMs: updatedMs + Math.ceil(delayMs) };
  }
}

/**
 * Resolves with the job as recorded, which is queued if it needs another attempt, or with undefined
 * if another process has taken it. Rejects only at a shutdown.
 */
export async function attemptJob(
  handler: JobHandler,
  job: Job,
  context: AttemptContext,
): Promise<Job | undefined> {
  const journal = new Journal(job, context);
  let outcome: Partial<Job>;
  if (job.attempts >= handler.attemptsMax) {
    const error = `the process ended during the last of ${job.attempts} attempts; see its log`;
    outcome = { state: 'failed', error };
  } else {
    // Counted beforehand, so that a job which brings the process down cannot do so for ever.
    const start = { attempts: job.attempts + 1, turn: context.lease.holder };
    if (!(await journal.record({ ...start, state: 'running' }))) return undefined;
    outcome = await outcomeOf(handler, journal, context);
  }
  if (!(await journal.record(outcome))) return undefined;
  if (!isFinished(journal.job)) return journal.job;
  await handler.release?.(journal.job).catch((err: unknown) => {
    context.logger.warn({ err }, `what job ${job.id} held was not freed`);
  });
  return journal.job;
}
