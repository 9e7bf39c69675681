/**
 * What a background job is, whichever runner runs it. The database says what must be done and how
 * far it has got; a runner only holds ids. A job may run more than once, so its work must be safe
 * to repeat.
 */

export type JobState = 'queued' | 'running' | 'done' | 'failed';

/** `Input` and `Progress` must survive JSON. */
export interface Job<Input = unknown, Progress = unknown> {
  readonly kind: string;
  readonly id: string;
  readonly state: JobState;
  readonly input: Input;
  /** The latest that the handler reported. Once the job is done, it is the result. */
  readonly progress?: Progress | undefined;
  /** Attempts that began since the last checkpoint, less those that a shutdown ended. */
  readonly attempts: number;
  /** Why the latest attempt failed. */
  readonly error?: string | undefined;
  readonly createdMs: number;
  readonly updatedMs: number;
}

/** Where jobs are recorded. */
export interface JobRecords {
  /** Resolves once the job is on disk. */
  save(job: Job): Promise<void>;
  find(kind: string, id: string): Promise<Job | undefined>;
  all(kind: string): AsyncGenerator<Job[]>;
  remove(kind: string, id: string): Promise<void>;
}

export interface Attempt<Progress> {
  /** Aborts at a shutdown. The job then runs again after the next start. */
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

export const isFinished = ({ state }: Job): boolean => state === 'done' || state === 'failed';
