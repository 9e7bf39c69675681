/** The table of background jobs. Each write replaces a whole row, and sets no cell to null. */
import type { Job, JobRecords, JobState } from '../jobs/job.ts';
import { int64 } from './paths.ts';
import { WRITE_OPTIONS, type Row, type Session } from './session.ts';

export const JOBS_COLUMNS = `kind text, id text, state text, attempts int, error text, input text,
  progress text, created timestamp, updated timestamp, PRIMARY KEY (kind, id)`;

const NAMES = 'kind, id, state, attempts, error, input, progress, created, updated';
const JOBS_PER_PAGE = 100;

function toJob(row: Row): Job {
  return {
    kind: row.kind as string,
    id: row.id as string,
    state: row.state as JobState,
    attempts: row.attempts as number,
    error: (row.error as string | null) || undefined,
    input: JSON.parse(row.input as string) as unknown,
    progress: (JSON.parse(row.progress as string) as unknown) ?? undefined,
    createdMs: (row.created as Date).getTime(),
    updatedMs: (row.updated as Date).getTime(),
  };
}

export function jobRecords(session: Session): JobRecords {
  const table = session.table('jobs');
  const select = `SELECT ${NAMES} FROM ${table} WHERE kind = ?`;
  return {
    async save({ kind, id, state, attempts, error = '', input, progress, createdMs, updatedMs }) {
      const json = [input, progress].map((part) => JSON.stringify(part ?? null));
      await session.execute(
        `INSERT INTO ${table} (${NAMES}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
        [kind, id, state, attempts, error, ...json, int64(createdMs), int64(updatedMs)],
        WRITE_OPTIONS,
      );
    },
    async find(kind, id) {
      const { rows } = await session.execute(`${select} AND id = ?`, [kind, id]);
      return rows.map(toJob)[0];
    },
    async *all(kind) {
      for await (const rows of session.pages(select, [kind], JOBS_PER_PAGE)) yield rows.map(toJob);
    },
    async remove(kind, id) {
      const query = `DELETE FROM ${table} WHERE kind = ? AND id = ?`;
      await session.execute(query, [kind, id], WRITE_OPTIONS);
    },
  };
}
