/**
 * Summaries of a sensor's raw readings on a grid. The engine works them out itself, from its block
 * summaries and column scans; from any other server the readings are fetched and added up here.
 */
import { startOnGrid, Summary, type Grid } from '../aggregates/summary.ts';
import { bucketsOf } from './bucket-index.ts';
import type { StoreContext } from './context.ts';
import { GOOD_KIND_LABELS } from './kinds.ts';
import { FrameReader } from './packed/frame-reader.ts';
import { readPage } from './packed/read.ts';
import { readFigures } from './packed/figures.ts';
import { int64, pageParams } from './paths.ts';
import type { ReadingsReader } from './readings.ts';
import type { Row } from './session.ts';
import { compareInstants, lastMsOf, type TimeRange } from './time-range.ts';

const INTERVALS_PER_PAGE_MAX = 8_192;

export interface SummaryOptions {
  /** Whether the first and last values are needed as they were sent. */
  readonly withValues: boolean;
  /** About how many intervals the caller will take. */
  readonly intervalsHint: number;
}

/**
 * Pages of summaries in time order, none of them empty. An interval may come in several parts.
 * Readings count for as long as the server has them, even if retention hides them from other reads.
 */
export type RawSummaries = (
  id: Buffer,
  range: TimeRange,
  grid: Grid,
  options: SummaryOptions,
) => AsyncGenerator<Summary[], void>;

function decode(row: Row, withValues: boolean): Summary[] {
  const summaries = readFigures(new FrameReader(row.figures as Buffer));
  const frame = new FrameReader(row.packed as Buffer);
  const page = withValues ? readPage(frame) : undefined;
  const ms = page?.ms ?? frame.wholeNumbers();
  for (const [at, summary] of summaries.entries()) {
    summary.startMs = ms[2 * at]!;
    summary.endMs = ms[2 * at + 1]!;
    summary.startValue = page?.values[2 * at];
    summary.endValue = page?.values[2 * at + 1];
  }
  return summaries;
}

export function pushedDown(context: StoreContext): RawSummaries {
  const { session, server } = context;
  const good = GOOD_KIND_LABELS.map((label) => `'${label}'`).join(', ');
  return async function* (id, range, { widthMs, originMs }, { withValues, intervalsHint }) {
    if (compareInstants(range.from, range.to) >= 0) return;
    const query =
      `SELECT PACKED ts${withValues ? ', nanos, kind, num, exact, txt' : ''} ` +
      `FROM ${session.table('readings')} WHERE sensor_id = ? AND bucket = ? ` +
      `AND (ts, nanos) >= (?, ?) AND (ts, nanos) < (?, ?) AND kind IN (${good}) ` +
      `SUMMARIZE num EVERY ? ORIGIN ?${server.bypassCache}`;
    const pageRows = Math.min(intervalsHint + 1, INTERVALS_PER_PAGE_MAX);
    for await (const bucket of bucketsOf(context, id, range.from.ms, lastMsOf(range), 'asc')) {
      const params = [...pageParams({ id, bucket, range }), int64(widthMs), int64(originMs)];
      for await (const [row] of session.pages(query, params, pageRows)) {
        if (row) yield decode(row, withValues);
      }
    }
  };
}

export function addedUp(reader: ReadingsReader): RawSummaries {
  return async function* (id, range, grid) {
    for await (const { ms, values, bad } of reader.range(id, { ...range, withExpired: true })) {
      const summaries: Summary[] = [];
      let endMs = -Infinity;
      for (let row = 0; row < values.length; row++) {
        if (bad[row] !== 0) continue;
        if (ms[row]! >= endMs) {
          summaries.push(new Summary());
          endMs = startOnGrid(ms[row]!, grid) + grid.widthMs;
        }
        summaries.at(-1)!.add(ms[row]!, values[row]!);
      }
      if (summaries.length > 0) yield summaries;
    }
  };
}
