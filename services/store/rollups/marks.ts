/**
 * On a cluster: spans of a sensor's slots whose rollups may be out of date. A mark is on disk before
 * the late reading or the deletion that it stands for. Reads pass over the rollups under it, and it
 * is removed only after they have been made again, so no crash leaves a stale one in use.
 *
 * A mark is a lease: its writer may go on writing under it until it is due, and no repair starts
 * before then.
 */
import type cassandra from 'cassandra-driver';
import { slotOf, SLOT_MS } from '../../aggregates/summary.ts';
import type { StoreContext } from '../context.ts';
import { StoreUnavailableError } from '../errors.ts';
import { ID_BYTES } from '../keys.ts';
import { int64, type Insert, type Readings, type Rows } from '../paths.ts';
import type { Row } from '../session.ts';
import { LATE_MS } from './policy.ts';

export const MARK_COLUMNS = `sensor_id uuid, due bigint, from_ms bigint, to_ms bigint,
  PRIMARY KEY (sensor_id, due, from_ms, to_ms)`;

const INSERT_MARK: Insert = {
  table: 'rollup_marks',
  columns: { sensor_id: 'uuid', due: 'bigint', from_ms: 'bigint', to_ms: 'bigint' },
};
/** Marks are used again for this long, and are due after the lease. */
const REUSE_MS = 30_000;
const LEASE_MS = 90_000;
const CLOCK_MARGIN_MS = 10_000;
const MARKS_PER_PAGE = 1_000;

export interface Mark {
  readonly fromMs: number;
  readonly toMs: number;
}

export interface DueMarks {
  readonly id: Buffer;
  readonly marks: Mark[];
  /** Removes them, and no later ones. */
  readonly clear: () => Promise<void>;
}

/** In time order, with those that touch made one. */
function united(rows: readonly Row[]): Mark[] {
  const marks = rows.map((row) => ({ fromMs: Number(row.from_ms), toMs: Number(row.to_ms) }));
  const spans: typeof marks = [];
  for (const mark of marks.sort((a, b) => a.fromMs - b.fromMs)) {
    const last = spans.at(-1);
    if (last && mark.fromMs <= last.toMs) last.toMs = Math.max(last.toMs, mark.toMs);
    else spans.push(mark);
  }
  return spans;
}

export class Marks {
  readonly #context: StoreContext;
  readonly #table: string;
  #dueMs = -Infinity;
  /** Of the registry. In another, a sensor's number may stand for another id. */
  #edition = 0;
  /** The latest mark on disk with that due time, by sensor number. */
  #leased = new Map<number, Mark>();

  constructor(context: StoreContext) {
    this.#context = context;
    this.#table = context.session.table('rollup_marks');
  }

  async of(id: Buffer): Promise<Mark[]> {
    const query = `SELECT from_ms, to_ms FROM ${this.#table} WHERE sensor_id = ?`;
    return united(await this.#context.session.rows(query, [id]));
  }

  async add(id: Buffer, { fromMs, toMs }: Mark): Promise<void> {
    const { session, clock } = this.#context;
    const query = `INSERT INTO ${this.#table} (sensor_id, due, from_ms, to_ms) VALUES (?, ?, ?, ?)`;
    await session.write([
      { query, params: [id, ...[clock.nowMs + LEASE_MS, fromMs, toMs].map(int64)] },
    ]);
  }

  /** The marks that a commit needs, and what to call after it, which throws if it took too long. */
  forCommit({ columns, ids }: Readings, edition: number): [Rows, () => void] {
    const { clock } = this.#context;
    const { nowMs } = clock;
    const ageMs = nowMs + LEASE_MS - this.#dueMs;
    if (ageMs < 0 || ageMs > REUSE_MS || edition !== this.#edition) {
      this.#edition = edition;
      [this.#dueMs, this.#leased] = [nowMs + LEASE_MS, new Map<number, Mark>()];
    }
    const [dueMs, leased, needed] = [this.#dueMs, this.#leased, new Map<number, Mark>()];
    for (let row = 0; row < columns.length; row++) {
      const [sensor, ms] = [columns.sensors[row]!, columns.ms[row]!];
      if (ms >= nowMs - LATE_MS) continue;
      const mark = needed.get(sensor) ?? leased.get(sensor);
      if (mark && ms >= mark.fromMs && ms < mark.toMs) continue;
      const { fromMs, toMs } = needed.get(sensor) ?? { fromMs: Infinity, toMs: -Infinity };
      const slotMs = slotOf(ms);
      needed.set(sensor, {
        fromMs: Math.min(fromMs, slotMs),
        toMs: Math.max(toMs, slotMs + SLOT_MS),
      });
    }
    const rows = [...needed].map(([sensor, { fromMs, toMs }]) => {
      return [Buffer.from(ids.buffer, sensor * ID_BYTES, ID_BYTES), dueMs, fromMs, toMs];
    });
    const confirm = (): void => {
      if (clock.nowMs > dueMs) throw new StoreUnavailableError('a commit outlasted its lease');
      for (const [sensor, mark] of needed) leased.set(sensor, mark);
    };
    return [{ insert: INSERT_MARK, rows }, confirm];
  }

  /** Sensor by sensor, the marks that nobody writes under any more. */
  async *due(nowMs = this.#context.clock.nowMs): AsyncGenerator<DueMarks> {
    const { session, server } = this.#context;
    const beforeMs = int64(nowMs - CLOCK_MARGIN_MS);
    const where = `FROM ${this.#table} WHERE sensor_id = ? AND due < ?`;
    const sensors = `SELECT DISTINCT sensor_id FROM ${this.#table}${server.bypassCache}`;
    for await (const page of session.pages(sensors, [], MARKS_PER_PAGE)) {
      for (const id of page.map((row) => (row.sensor_id as cassandra.types.Uuid).getBuffer())) {
        const params = [id, beforeMs];
        const marks = united(await session.rows(`SELECT from_ms, to_ms ${where}`, params));
        const clear = (): Promise<void> => session.write([{ query: `DELETE ${where}`, params }]);
        if (marks.length > 0) yield { id, marks, clear };
      }
    }
  }
}
