/** Background jobs, as /jobs gives them. */

export type JobState = 'queued' | 'running' | 'done' | 'failed';

export interface Job {
  kind: string;
  id: string;
  description: string;
  state: JobState;
  attempts: number;
  attemptsMax: number;
  fraction: number | null;
  error: string | null;
  retryable: boolean;
  createdAt: string;
  updatedAt: string;
  nextAttemptAt: string | null;
}

export interface JobSummary {
  runner: 'in-process' | 'bullmq';
  redisConnected: boolean | null;
  kinds: ({ kind: string } & Record<JobState, number>)[];
}

export const JOB_STATES = {
  queued: { label: 'Queued', tone: 'neutral' },
  running: { label: 'Running', tone: 'accent' },
  done: { label: 'Done', tone: 'good' },
  failed: { label: 'Failed', tone: 'danger' },
} as const;
