/** Runs jobs in this process: those of one kind one at a time, in the order they were added. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../log.ts';
import { attemptJob } from './attempt.ts';
import { isFinished, type Job, type JobHandler, type JobQueue, type JobRecords } from './job.ts';

const RETRY_DELAY_MS_MIN = 250;
const RETRY_DELAY_MS_MAX = 30_000;
/** How often to look for jobs that another process has left behind. */
const RECOVERY_INTERVAL_MS = 3000;
const FINISHED_KEPT_MS = 30 * 86_400_000;

interface Lane {
  readonly handler: JobHandler;
  /** The unfinished jobs that are this process's, by id, with progress fresher than recorded. */
  readonly jobs: Map<string, Job>;
  /** Resolves when the last of them is finished. */
  end: Promise<void>;
}

export class LocalRunner implements JobQueue {
  readonly #lanes = new Map<string, Lane>();
  readonly #stop = new AbortController();
  readonly #records: JobRecords;
  readonly #logger: Logger;

  constructor(records: JobRecords, logger: Logger) {
    this.#records = records;
    this.#logger = logger;
  }

  /** Starts to run jobs of the handler's kind, beginning with those that are left unfinished. */
  start(handler: JobHandler): void {
    const lane: Lane = { handler, jobs: new Map(), end: Promise.resolve() };
    this.#lanes.set(handler.kind, lane);
    void this.#keepRecovering(lane);
  }

  async add(kind: string, id: string, input: unknown): Promise<void> {
    const lane = this.#lanes.get(kind);
    if (!lane) throw new Error(`no handler runs jobs of kind ${kind}`);
    if (await this.find(kind, id)) return;
    const createdMs = Date.now();
    const job: Job = {
      kind,
      id,
      state: 'queued',
      input,
      attempts: 0,
      createdMs,
      updatedMs: createdMs,
    };
    await this.#records.save(job);
    this.#enqueue(lane, job);
  }

  async find(kind: string, id: string): Promise<Job | undefined> {
    return this.#lanes.get(kind)?.jobs.get(id) ?? (await this.#records.find(kind, id));
  }

  /** Interrupts what is running. It stays recorded as unfinished. */
  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all([...this.#lanes.values()].map(({ end }) => end));
  }

  #enqueue(lane: Lane, job: Job): void {
    if (lane.jobs.has(job.id)) return;
    lane.jobs.set(job.id, job);
    lane.end = lane.end
      .then(() => this.#finish(lane, job))
      .catch((err: unknown) => {
        if (!this.#stop.signal.aborted) this.#logger.error({ err }, `job ${job.id} was lost`);
      })
      .finally(() => lane.jobs.delete(job.id));
  }

  async #finish({ handler, jobs }: Lane, job: Job): Promise<void> {
    const { signal } = this.#stop;
    const changed = (now: Job): void => void jobs.set(now.id, now);
    const context = { records: this.#records, logger: this.#logger, signal, changed };
    for (;;) {
      signal.throwIfAborted();
      job = await attemptJob(handler, job, context);
      if (isFinished(job)) return;
      const delayMs = Math.min(RETRY_DELAY_MS_MAX, RETRY_DELAY_MS_MIN * 2 ** (job.attempts - 1));
      await sleep(handler.retryDelayMs?.(job.attempts) ?? delayMs, undefined, { signal });
    }
  }

  async #keepRecovering(lane: Lane): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      await this.#recover(lane).catch((err: unknown) => {
        this.#logger.debug({ err }, 'could not look for unfinished jobs');
      });
      await sleep(RECOVERY_INTERVAL_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  async #recover(lane: Lane): Promise<void> {
    const { handler, jobs } = lane;
    const unfinished: Job[] = [];
    for await (const page of this.#records.all(handler.kind)) {
      for (const job of page) {
        if (!isFinished(job)) unfinished.push(job);
        else if (job.updatedMs < Date.now() - (handler.keptMs ?? FINISHED_KEPT_MS)) {
          await this.#records.remove(job.kind, job.id);
        }
      }
    }
    const due = unfinished.length === 0 ? await handler.due?.() : undefined;
    if (due) await this.add(handler.kind, due.id, due.input);
    for (const listed of unfinished.sort((a, b) => a.createdMs - b.createdMs)) {
      if (jobs.has(listed.id) || (await handler.claim?.(listed)) === false) continue;
      // It may have finished since it was listed.
      const job = await this.#records.find(listed.kind, listed.id);
      if (job && !isFinished(job)) this.#enqueue(lane, job);
    }
  }
}
