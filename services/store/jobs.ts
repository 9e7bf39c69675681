/**
 * The tables of background jobs. Every write has a condition, since a cluster cannot order those that
 * have one against those that have none. No write sets a cell to null.
 */
import type { Job, JobOutline, JobRecords, JobState, Slot } from '../jobs/job.ts';
import { StoreUnavailableError } from './errors.ts';
import { int64 } from './paths.ts';
import type { Server } from './server.ts';
import { WRITE_OPTIONS, type Row, type Session } from './session.ts';

export const JOBS_COLUMNS = `kind text, id text, state text, turn text, attempts int, error text,
  input text, progress text, created timestamp, updated timestamp, due timestamp,
  PRIMARY KEY (kind, id)`;
/** Old records are deleted all the time, and one that comes back is merely deleted again. */
export const JOBS_GRACE = 'gc_grace_seconds = 86400';
export const JOB_SLOTS_COLUMNS =
  'kind text, slot int, holder text, beat int, PRIMARY KEY (kind, slot)';

const OUTLINE = 'id, state, turn, created, updated, due';
const CHANGING = ['state', 'turn', 'attempts', 'error', 'progress', 'updated', 'due'];
const CONDITIONAL = { ...WRITE_OPTIONS, isIdempotent: false };
const CLUSTER_TRIES_MAX = 3;

function toOutline(kind: string, row: Row): JobOutline {
  return {
    kind,
    id: row.id as string,
    state: row.state as JobState,
    turn: row.turn as string,
    createdMs: (row.created as Date).getTime(),
    updatedMs: (row.updated as Date).getTime(),
    dueMs: (row.due as Date).getTime(),
  };
}

function toJob(kind: string, row: Row): Job {
  return {
    ...toOutline(kind, row),
    attempts: row.attempts as number,
    error: (row.error as string | null) || undefined,
    input: JSON.parse(row.input as string) as unknown,
    progress: (JSON.parse(row.progress as string) as unknown) ?? undefined,
  };
}

function changing({ state, turn, attempts, error = '', progress, updatedMs, dueMs }: Job) {
  const json = JSON.stringify(progress ?? null);
  return [state, turn, attempts, error, json, int64(updatedMs), int64(dueMs)];
}

export class JobTables implements JobRecords {
  readonly #session: Session;
  readonly #isEngine: boolean;
  readonly #jobs: string;
  readonly #slots: string;
  /** On a cluster, the end of the line of writes to each partition. */
  readonly #lines = new Map<string, Promise<unknown>>();

  constructor({ session, server }: { session: Session; server: Server }) {
    this.#session = session;
    this.#isEngine = server.isEngine;
    this.#jobs = session.table('jobs');
    this.#slots = session.table('job_slots');
  }

  async insert(job: Job): Promise<boolean> {
    const { kind, id, input, createdMs } = job;
    const other = await this.#write(
      `jobs ${kind}`,
      `INSERT INTO ${this.#jobs} (kind, id, input, created, ${CHANGING.join(', ')}) ` +
        `VALUES (?, ?, ?, ?${', ?'.repeat(CHANGING.length)}) IF NOT EXISTS`,
      [kind, id, JSON.stringify(input ?? null), int64(createdMs), ...changing(job)],
    );
    return !other || other.turn === job.turn;
  }

  async replace(turn: string, job: Job): Promise<boolean> {
    const other = await this.#write(
      `jobs ${job.kind}`,
      `UPDATE ${this.#jobs} SET ${CHANGING.map((name) => `${name} = ?`).join(', ')} ` +
        'WHERE kind = ? AND id = ? IF turn = ?',
      [...changing(job), job.kind, job.id, turn],
    );
    return !other || other.turn === job.turn;
  }

  async remove({ kind, id, turn }: JobOutline): Promise<boolean> {
    const query = `DELETE FROM ${this.#jobs} WHERE kind = ? AND id = ? IF turn = ?`;
    return !(await this.#write(`jobs ${kind}`, query, [kind, id, turn]));
  }

  async find(kind: string, id: string): Promise<Job | undefined> {
    const { rows } = await this.#session.execute(
      `SELECT ${OUTLINE}, attempts, error, input, progress FROM ${this.#jobs} WHERE kind = ? AND id = ?`,
      [kind, id],
    );
    return rows[0] && toJob(kind, rows[0]);
  }

  async outlines(kind: string): Promise<JobOutline[]> {
    const query = `SELECT ${OUTLINE} FROM ${this.#jobs} WHERE kind = ?`;
    return (await this.#session.rows(query, [kind])).map((row) => toOutline(kind, row));
  }

  async slots(kind: string): Promise<Slot[]> {
    const query = `SELECT slot, holder, beat FROM ${this.#slots} WHERE kind = ?`;
    return (await this.#session.rows(query, [kind])).map((row) => ({
      number: row.slot as number,
      holder: (row.holder as string | null) ?? '',
      beat: row.beat as number,
    }));
  }

  async takeSlot(kind: string, seen: Slot | undefined, slot: Slot): Promise<boolean> {
    const query = seen
      ? `${this.#updateSlot} AND beat = ?`
      : `INSERT INTO ${this.#slots} (holder, beat, kind, slot) VALUES (?, ?, ?, ?) IF NOT EXISTS`;
    const condition = seen ? [seen.holder, seen.beat] : [];
    const params = [slot.holder, slot.beat, kind, slot.number, ...condition];
    const other = await this.#write(`slots ${kind}`, query, params);
    return !other || other.holder === slot.holder;
  }

  async changeSlot(kind: string, holder: string, slot: Slot): Promise<boolean> {
    const params = [slot.holder, slot.beat, kind, slot.number, holder];
    return !(await this.#write(`slots ${kind}`, this.#updateSlot, params));
  }

  get #updateSlot(): string {
    return `UPDATE ${this.#slots} SET holder = ?, beat = ? WHERE kind = ? AND slot = ? IF holder = ?`;
  }

  /**
   * Gives the row that stood in the way, if one did. On a cluster, conditional writes to one partition
   * make each other start over and time out, so this process sends its own in single file.
   */
  #write(partition: string, query: string, params: unknown[]): Promise<Row | undefined> {
    const send = async (triesLeft: number): Promise<Row | undefined> => {
      try {
        const result = await this.#session.execute(query, params, CONDITIONAL);
        return result.wasApplied() ? undefined : result.first();
      } catch (error) {
        if (triesLeft === 1 || !(error instanceof StoreUnavailableError)) throw error;
        return send(triesLeft - 1);
      }
    };
    if (this.#isEngine) return send(1);
    const sendNext = () => send(CLUSTER_TRIES_MAX);
    const written = this.#lines.get(partition)?.then(sendNext, sendNext) ?? sendNext();
    this.#lines.set(partition, written);
    return written;
  }
}
