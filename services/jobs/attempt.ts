/**
 * One attempt at a job, with everything that the database must know of it. Every runner calls this,
 * and adds only a queue and the wait between attempts.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../log.ts';
import { HopelessError, type Job, type JobHandler, type JobRecords } from './job.ts';

const PROGRESS_INTERVAL_MS = 500;
const SAVE_RETRY_MS = 500;

export interface AttemptContext {
  readonly records: JobRecords;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Hears of every change, also of those that the database has yet to take. */
  changed?(job: Job): void;
}

/** Writes a job's changes one at a time, so that an older state never lands on a newer. */
class Journal {
  job: Job;
  readonly #context: AttemptContext;
  #saving: Promise<void> | undefined;
  #savedMs = performance.now();

  constructor(job: Job, context: AttemptContext) {
    this.job = job;
    this.#context = context;
  }

  note(change: Partial<Job>): void {
    this.job = { ...this.job, ...change, updatedMs: Date.now() };
    this.#context.changed?.(this.job);
    if (this.#saving || performance.now() - this.#savedMs < PROGRESS_INTERVAL_MS) return;
    this.#saving = this.#context.records
      .save(this.job)
      .catch((err: unknown) => this.#context.logger.debug({ err }, 'progress was not recorded'))
      .finally(() => {
        this.#saving = undefined;
        this.#savedMs = performance.now();
      });
  }

  /** Waits for the store for as long as it takes, or until a shutdown. */
  async record(change: Partial<Job>): Promise<void> {
    const { records, signal, logger } = this.#context;
    const job = { ...this.job, ...change, updatedMs: Date.now() };
    await this.#saving;
    for (let failures = 0; ; failures++) {
      try {
        await records.save(job);
        break;
      } catch (error) {
        if (failures === 0) logger.warn(`job ${job.id} waits for the store: ${String(error)}`);
        await sleep(SAVE_RETRY_MS, undefined, { signal });
      }
    }
    this.job = job;
    this.#context.changed?.(job);
  }
}

async function outcomeOf(
  handler: JobHandler,
  journal: Journal,
  { signal, logger }: AttemptContext,
): Promise<Partial<Job>> {
  try {
    const progress = await handler.run(journal.job, {
      signal,
      report: (progress) => journal.note({ progress }),
      checkpoint: (progress) => journal.note({ progress, attempts: 1 }),
    });
    return { state: 'done', progress, error: undefined };
  } catch (err) {
    const { kind, id, attempts } = journal.job;
    if (signal.aborted) return { state: 'queued', attempts: attempts - 1 };
    const error = err instanceof Error ? err.message : String(err);
    if (err instanceof HopelessError) return { state: 'failed', error };
    logger.warn({ err }, `attempt ${attempts} at ${kind} job ${id} failed`);
    return { state: attempts < handler.attemptsMax ? 'queued' : 'failed', error };
  }
}

/** Resolves with the job as recorded: queued if it needs another attempt. Rejects only at a shutdown. */
export async function attemptJob(
  handler: JobHandler,
  job: Job,
  context: AttemptContext,
): Promise<Job> {
  const journal = new Journal(job, context);
  if (job.attempts >= handler.attemptsMax) {
    const error = `the process ended during each of ${job.attempts} attempts; see its log`;
    await journal.record({ state: 'failed', error });
  } else {
    // Counted beforehand, so that a job which brings the process down cannot do so for ever.
    await journal.record({ state: 'running', attempts: job.attempts + 1 });
    await journal.record(await outcomeOf(handler, journal, context));
  }
  if (journal.job.state === 'queued') return journal.job;
  await handler.release?.(journal.job).catch((err: unknown) => {
    context.logger.warn({ err }, `what job ${job.id} held was not freed`);
  });
  return journal.job;
}
