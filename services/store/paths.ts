/** What the packed and the portable path each provide. Everything above this line is shared. */
import type { Instant, Value } from '../reading.ts';
import type { ReadingColumns } from './reading-columns.ts';
import type { Order, TimeRange } from './time-range.ts';

export type ColumnType = 'boolean' | 'int' | 'bigint' | 'timestamp' | 'uuid' | 'text' | 'blob';

/** A `bigint` or `timestamp` is a number, a `uuid` a Buffer. Undefined leaves the cell unset. */
export type Cell = boolean | number | string | Buffer | undefined;

/** Some columns of a table. The first is the whole partition key. */
export interface Insert {
  readonly table: string;
  readonly columns: Readonly<Record<string, ColumnType>>;
}

/** Rows for a table other than `readings`, no two with one primary key. */
export interface Rows {
  readonly insert: Insert;
  readonly rows: readonly (readonly Cell[])[];
}

export interface Readings {
  readonly columns: ReadingColumns;
  /** Every sensor's id, as four words for each, by its number in the registry. */
  readonly ids: Int32Array;
}

export interface WritePath {
  /** Resolves once everything is on disk. Of two readings of one sensor and time, the later wins. */
  write(others: readonly Rows[], readings?: Readings): Promise<void>;
}

/** Readings of one sensor, as columns of one length. */
export interface ReadingPage {
  readonly ms: ArrayLike<number>;
  readonly nanos: ArrayLike<number>;
  readonly values: readonly Value[];
  /** Not zero where the source marked the reading as bad. */
  readonly bad: ArrayLike<number>;
}

export interface Reading extends Instant {
  readonly value: Value;
  readonly bad: boolean;
}

export function readingAt(page: ReadingPage, row: number): Reading {
  const { ms, nanos, values, bad } = page;
  return { ms: ms[row]!, nanos: nanos[row]!, value: values[row]!, bad: bad[row] !== 0 };
}

export interface PageRequest {
  readonly id: Buffer;
  readonly bucket: number;
  readonly range: TimeRange;
  readonly order: Order;
  readonly rows: number;
  readonly bypassCache: boolean;
  /** From the page before. */
  readonly pageState: string | undefined;
}

/** A read of many sensors' newest readings fetches no more once it holds about this much text. */
export const NEWEST_TEXT_LENGTH_MAX = 16 * 1024 * 1024;

export function textLength(values: readonly Value[]): number {
  let length = 0;
  for (const value of values) if (typeof value === 'string') length += value.length;
  return length;
}

export interface ReadPath {
  /** One page of one partition. It may be short; only a missing `pageState` marks the end. */
  page(request: PageRequest): Promise<{ page: ReadingPage; pageState: string | undefined }>;
  /**
   * For each sensor, the newest reading of its newest bucket, if that is not before `fromMs`. Null
   * says that the sensor has no reading at all from then on, and undefined that it may have one.
   */
  newest?(ids: readonly Buffer[], fromMs: number): Promise<(Reading | null | undefined)[]>;
}

/** The select that both paths page through; `pageParams` gives its parameters. */
export function pageQuery(head: string, table: string, order: Order, bypassCache: string): string {
  const orderBy = order === 'desc' ? ' ORDER BY ts DESC, nanos DESC' : '';
  return (
    `${head} ts, nanos, kind, num, exact, txt FROM ${table} WHERE sensor_id = ? AND bucket = ? ` +
    `AND (ts, nanos) >= (?, ?) AND (ts, nanos) < (?, ?)${orderBy}${bypassCache}`
  );
}

export function pageParams({
  id,
  bucket,
  range: { from, to },
}: Pick<PageRequest, 'id' | 'bucket' | 'range'>): unknown[] {
  return [id, int64(bucket), int64(from.ms), from.nanos, int64(to.ms), to.nanos];
}

/** A whole number as the bytes of a CQL `bigint` or `timestamp`, which the driver passes through. */
export function int64(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeInt32BE(Math.floor(value / 2 ** 32), 0);
  bytes.writeInt32BE(value | 0, 4);
  return bytes;
}

/** An upper bound on the bytes that a row's values take on the wire, with their lengths. */
export function rowBytes(row: readonly Cell[]): number {
  let bytes = 0;
  for (const cell of row) {
    bytes += 4 + (typeof cell === 'string' || Buffer.isBuffer(cell) ? Buffer.byteLength(cell) : 8);
  }
  return bytes;
}
