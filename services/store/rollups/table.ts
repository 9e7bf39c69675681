/**
 * The table of rollups: a sensor's summary for each quarter of an hour that has good readings.
 *
 * On a cluster a summary is one frozen value, since each cell costs a timestamp and a comparison.
 * The engine compresses column by column, so there each figure has a column.
 */
import { FIGURES, slotOf, SLOT_MS, Summary } from '../../aggregates/summary.ts';
import type { Value } from '../../reading.ts';
import type { StoreContext } from '../context.ts';
import { readFigures } from '../packed/figures.ts';
import { FrameReader } from '../packed/frame-reader.ts';
import { int64 } from '../paths.ts';
import { ttlSeconds } from '../portable/write.ts';
import type { Row, Statement } from '../session.ts';
import { ALL_TIME, type Order } from '../time-range.ts';

const NUMBERS = [...FIGURES, 'startMs', 'endMs'] as const;
/** Stored as the time since the slot's start, which compresses better. */
const TIMES = new Set(['firstMs', 'lastMs', 'startMs', 'endMs']);
const NUMBER_COLUMNS = NUMBERS.map((name) => name.replace('Ms', '_ms'));
const COLUMNS = [...NUMBER_COLUMNS, 'start_value', 'end_value'];
const ROWS_PER_PAGE = 2_048;
/** Longer text, such as a picture or a log, is not kept: its retention would free nothing. */
const TEXT_LENGTH_MAX = 256;
const NOT_KEPT = 'x';
/** Within the size at which Cassandra refuses a batch, whatever the text. */
const ROWS_PER_BATCH = { engine: 1_024, cluster: 24 };

export const ROLLUP_FIELDS = COLUMNS.map(
  (name) => `${name} ${NUMBER_COLUMNS.includes(name) ? 'double' : 'text'}`,
).join(', ');

/** Empty for a double, which is among the figures; else a letter for its type, and the value. */
function spellValue(value: Value | undefined): string {
  if (value === undefined || (typeof value === 'string' && value.length > TEXT_LENGTH_MAX))
    return NOT_KEPT;
  return typeof value === 'number' ? '' : `${typeof value === 'string' ? 't' : 'v'}${value}`;
}

function parseValue(text: string | undefined, number: number): Value | undefined {
  if (!text) return number;
  if (text === NOT_KEPT) return undefined;
  const rest = text.slice(1);
  if (text.startsWith('t')) return rest;
  return rest === 'true' || rest === 'false' ? rest === 'true' : BigInt(rest);
}

function toCells(summary: Summary): (number | string)[] {
  const slotMs = slotOf(summary.startMs);
  const numbers = NUMBERS.map((name) => {
    if (!TIMES.has(name)) return summary[name];
    return Math.min(Math.max(summary[name] - slotMs, 0), SLOT_MS);
  });
  return [...numbers, spellValue(summary.startValue), spellValue(summary.endValue)];
}

function completed(summary: Summary, slotMs: number, start?: string, end?: string): Summary {
  summary.firstMs += slotMs;
  summary.lastMs += slotMs;
  summary.startMs += slotMs;
  summary.endMs += slotMs;
  summary.startValue = parseValue(start, summary.first);
  summary.endValue = parseValue(end, summary.last);
  return summary;
}

function fromFrame({ packed }: Row): Summary[] {
  const frame = new FrameReader(packed as Buffer);
  const summaries = readFigures(frame);
  const [startsMs, endsMs] = [frame.doubles(), frame.doubles()];
  const [starts, ends, slotsMs] = [frame.texts(), frame.texts(), frame.wholeNumbers()];
  return summaries.map((summary, row) => {
    [summary.startMs, summary.endMs] = [startsMs[row]!, endsMs[row]!];
    return completed(summary, slotsMs[row]!, starts[row], ends[row]);
  });
}

function fromFrozen(row: Row): Summary[] {
  const [summary, fields] = [new Summary(), row.summary as Record<string, number & string>];
  for (const [at, name] of NUMBERS.entries()) summary[name] = fields[NUMBER_COLUMNS[at]!]!;
  return [completed(summary, (row.ts as Date).getTime(), fields.start_value, fields.end_value)];
}

function bounds(fromMs: number, toMs: number): Buffer[] {
  return [Math.max(fromMs, ALL_TIME.from.ms - SLOT_MS), Math.min(toMs, ALL_TIME.to.ms)].map(int64);
}

export class RollupTable {
  readonly #context: StoreContext;
  readonly #name: string;

  constructor(context: StoreContext) {
    this.#context = context;
    this.#name = context.session.table('rollups');
  }

  /** Pages of the rollups whose slots start in a span. None is empty. */
  async *read(
    id: Buffer,
    fromMs: number,
    toMs: number,
    order: Order = 'asc',
    firstPageRows = ROWS_PER_PAGE,
  ): AsyncGenerator<Summary[]> {
    if (fromMs >= toMs) return;
    const { session, server } = this.#context;
    const query =
      `SELECT ${server.isEngine ? `PACKED ${COLUMNS.join(', ')}` : 'summary'}, ts ` +
      `FROM ${this.#name} WHERE sensor_id = ? AND ts >= ? AND ts < ?` +
      `${order === 'desc' ? ' ORDER BY ts DESC' : ''}${server.bypassCache}`;
    const params = [id, ...bounds(fromMs, toMs)];
    let [fetchSize, pageState]: [number, string | undefined] = [firstPageRows, undefined];
    do {
      const result = await session.execute(query, params, { fetchSize, pageState });
      const page = result.rows.flatMap(server.isEngine ? fromFrame : fromFrozen);
      if (page.length > 0) yield page;
      [fetchSize, pageState] = [ROWS_PER_PAGE, result.pageState];
    } while (pageState);
  }

  /** Each summary must lie within one slot, and have its values. */
  async write(id: Buffer, summaries: readonly Summary[]): Promise<void> {
    const { session, server } = this.#context;
    const inserts = summaries.flatMap((summary) => this.#insert(id, summary) ?? []);
    const rows = ROWS_PER_BATCH[server.isEngine ? 'engine' : 'cluster'];
    while (inserts.length > 0) await session.write(inserts.splice(0, rows));
  }

  /** Removes the rollups whose slots start in a span. */
  async remove(id: Buffer, fromMs: number, toMs: number): Promise<void> {
    if (fromMs >= toMs) return;
    const query = `DELETE FROM ${this.#name} WHERE sensor_id = ? AND ts >= ? AND ts < ?`;
    await this.#context.session.write([{ query, params: [id, ...bounds(fromMs, toMs)] }]);
  }

  #insert(id: Buffer, summary: Summary): Statement | undefined {
    const { server, clock, rollupPolicy } = this.#context;
    const [slotMs, cells] = [slotOf(summary.startMs), toCells(summary)];
    if (server.isEngine) {
      const marks = COLUMNS.map(() => '?').join(', ');
      const query = `INSERT INTO ${this.#name} (sensor_id, ts, ${COLUMNS.join(', ')}) VALUES (?, ?, ${marks})`;
      return { query, params: [id, int64(slotMs), ...cells] };
    }
    const keptMs = rollupPolicy.retention.ms;
    const ttl = keptMs === undefined ? 0 : ttlSeconds(slotMs + SLOT_MS, keptMs, clock.nowMs);
    const fields = Object.fromEntries(COLUMNS.map((name, at) => [name, cells[at]]));
    const query = `INSERT INTO ${this.#name} (sensor_id, ts, summary) VALUES (?, ?, ?) USING TTL ?`;
    return ttl === undefined ? undefined : { query, params: [id, int64(slotMs), fields, ttl] };
  }
}
