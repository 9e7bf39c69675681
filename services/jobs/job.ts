/**
 * What a background job is, whichever runner runs it. The database says what must be done and how
 * far it has got; a queue only holds tickets. A job may run more than once, so its work must be safe
 * to repeat.
 */

export const JOB_STATES = ['queued', 'running', 'done', 'failed'] as const;
export type JobState = (typeof JOB_STATES)[number];

/** What can be read of all jobs of a kind at little cost. */
export interface JobOutline {
  readonly kind: string;
  readonly id: string;
  readonly state: JobState;
  /**
   * New with each change of state, which is made only on condition of the turn before. While the job
   * runs, it is the holder of the slot that it runs in.
   */
  readonly turn: string;
  readonly createdMs: number;
  readonly updatedMs: number;
  /** While it is queued, no attempt begins before this. */
  readonly dueMs: number;
}

/** `Input` and `Progress` must survive JSON. */
export interface Job<Input = unknown, Progress = unknown> extends JobOutline {
  readonly input: Input;
  /** The latest that the handler reported. Once the job is done, it is the result. */
  readonly progress?: Progress | undefined;
  /** Attempts that began since the last checkpoint, less those that a shutdown ended. */
  readonly attempts: number;
  /** Why the latest attempt failed. */
  readonly error?: string | undefined;
}

/** The right to run one job of a kind. */
export interface Slot {
  readonly number: number;
  /** Empty while it is free. */
  readonly holder: string;
  /** Changes for as long as the holder lives. */
  readonly beat: number;
}

/** Where jobs are recorded. A write resolves once it is on disk, or with false if another was first. */
export interface JobRecords {
  insert(job: Job): Promise<boolean>;
  /** Only while the job still has that turn. Safe to repeat. */
  replace(turn: string, job: Job): Promise<boolean>;
  remove(job: JobOutline): Promise<boolean>;
  find(kind: string, id: string): Promise<Job | undefined>;
  outlines(kind: string): Promise<JobOutline[]>;
  slots(kind: string): Promise<Slot[]>;
  /** Only while the slot is as it was seen, or has never been used. */
  takeSlot(kind: string, seen: Slot | undefined, slot: Slot): Promise<boolean>;
  /** Only while `holder` has the slot. */
  changeSlot(kind: string, holder: string, slot: Slot): Promise<boolean>;
}

/** All that a queue holds: which job to try, and when. It is void once the job has another turn. */
export interface Ticket {
  readonly id: string;
  readonly turn: string;
  readonly delayMs: number;
}

export interface Attempt<Progress> {
  /** Aborts at a shutdown, or when cut off from the store. The job then runs again, at no cost. */
  readonly signal: AbortSignal;
  /** Cheap to call often: it is recorded in the background, and the latest may be lost. */
  report(progress: Progress): void;
  /** As `report`, for progress that the next attempt can build on. It renews the job's attempts. */
  checkpoint(progress: Progress): void;
}

export interface JobHandler<Input = unknown, Progress = unknown> {
  readonly kind: string;
  readonly attemptsMax: number;
  /** How many may run at once, in all processes together. By default one. */
  readonly concurrency?: number;
  /** How long the record of a finished job is kept. By default 30 days. */
  readonly keptMs?: number;
  /** Set if a job that has failed cannot be started again: the reason, and what to do instead. */
  readonly whyNoRetry?: string;
  /** Resolves with the result. Any error but a `HopelessError` leads to another attempt. */
  run(job: Job<Input, Progress>, attempt: Attempt<Progress>): Promise<Progress>;
  /** The wait after the failed attempt of this number, counted from 1. */
  retryDelayMs?(attempt: number): number;
  /** Work that recurs. Asked at the start and every few seconds, while no such job is unfinished. */
  due?(): Promise<{ id: string; input: Input } | undefined>;
  /** One line for people. The input itself is never shown, since it may hold secrets. */
  describe?(job: Job<Input, Progress>): string;
  /** How much of the work is done, from 0 to 1. */
  fraction?(progress: Progress): number;
  /** For jobs that need more than the store: whether this process has what this one needs. */
  claim?(job: Job<Input, Progress>): Promise<boolean>;
  /** Frees what the job held, once it is recorded as done or failed. */
  release?(job: Job<Input, Progress>): Promise<void>;
}

/** How work is handed to a runner. */
export interface JobQueue {
  /** Resolves once the job is on disk. An id that is on record, in any state, changes nothing. */
  add(kind: string, id: string, input: unknown): Promise<void>;
  find(kind: string, id: string): Promise<Job | undefined>;
}

/** A failure that another attempt would only repeat. */
export class HopelessError extends Error {}

export const isFinished = ({ state }: JobOutline): boolean =>
  state === 'done' || state === 'failed';
