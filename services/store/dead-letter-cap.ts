/**
 * Keeps dead letters within a number of bytes, so that one broken device cannot fill the disk.
 *
 * Each row carries its own size, so a sweep adds them up without reading a payload. No total is
 * stored, and so none can go wrong when letters are replayed or another process writes some.
 */
import { bucketsOf } from './bucket-index.ts';
import type { StoreContext } from './context.ts';
import { DEAD_LETTERS_ID } from './keys.ts';
import { int64, rowBytes, type Rows } from './paths.ts';
import type { Row } from './session.ts';
import { TIME_MS_MAX } from './time-range.ts';

/** A sweep leaves this share of the cap, so that the next one is not due at the next letter. */
const KEPT_SHARE = 0.75;
const SIZES_PER_PAGE = 2000;
const CHECK_INTERVAL_MS = 1000;
/** A compaction rewrites the newest readings too, so it is not for every sweep. */
const COMPACT_INTERVAL_MS_MIN = 600_000;

export interface Dropped {
  letters: number;
  bytes: number;
}

interface Cut {
  readonly bucket: number;
  /** The newest letter that goes. */
  readonly row: Row;
  /** The buckets before `bucket`, which go whole. */
  readonly older: number[];
}

export class DeadLetterCap {
  readonly #context: StoreContext;
  /** What the last sweep left. Unknown before the first. */
  #keptBytes = Infinity;
  #addedBytes = 0;
  #writingBytes = 0;
  #unreclaimedBytes = 0;
  #compactedMs = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(context: StoreContext) {
    this.#context = context;
  }

  /** A commit's rows, with the size added to each dead letter. */
  withSizes(all: Rows[]): Rows[] {
    this.#writingBytes = 0;
    return all.map(({ insert, rows }): Rows => {
      if (insert.table !== 'dead_letters') return { insert, rows };
      const sizes = rows.map(rowBytes);
      for (const bytes of sizes) this.#writingBytes += bytes;
      return {
        insert: { ...insert, columns: { ...insert.columns, bytes: 'int' } },
        rows: rows.map((row, at) => [...row, sizes[at]]),
      };
    });
  }

  /** Records that the rows of the latest `withSizes` are on disk. */
  confirm(): void {
    this.#addedBytes += this.#writingBytes;
    this.#writingBytes = 0;
  }

  /** Enforces the cap in the background, starting with what is already stored. */
  start(bytesMax: number, onDropped: (dropped: Dropped) => void): void {
    let isBusy = false;
    let complaint = '';
    const complain = ({ message }: Error): void => {
      if (message === complaint || !this.#context.session.connected) return;
      complaint = message;
      this.#context.logger.warn(`cannot trim the dead letters: ${message}`);
    };
    this.#timer = setInterval(() => {
      if (isBusy) return;
      isBusy = true;
      void this.enforce(bytesMax, onDropped)
        .catch(complain)
        .finally(() => (isBusy = false));
    }, CHECK_INTERVAL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** One step: a sweep if one is due, or else the return of the space that earlier ones freed. */
  async enforce(bytesMax: number, onDropped: (dropped: Dropped) => void): Promise<void> {
    const addedBytes = this.#addedBytes;
    // Other processes add letters too, so this one does not count on all the room that it saw.
    const isDue =
      this.#keptBytes + addedBytes > bytesMax || addedBytes > bytesMax * (1 - KEPT_SHARE);
    if (!isDue) return this.#reclaim(bytesMax);
    const { keptBytes, dropped, cut } = await this.#measure(bytesMax * KEPT_SHARE);
    const isOver = cut !== undefined && keptBytes + dropped.bytes > bytesMax;
    if (isOver) await this.#drop(cut);
    this.#addedBytes -= addedBytes;
    this.#keptBytes = Math.min(bytesMax, keptBytes + (isOver ? 0 : dropped.bytes));
    if (!isOver) return;
    this.#unreclaimedBytes += dropped.bytes;
    onDropped(dropped);
  }

  /** Splits the letters into the newest that fit, which are at least one, and the rest. */
  async #measure(
    keptBytesMax: number,
  ): Promise<{ keptBytes: number; dropped: Dropped; cut?: Cut }> {
    const context = this.#context;
    const { session, server } = context;
    const query =
      `SELECT ts, nanos, id, bytes FROM ${session.table('dead_letters')} WHERE bucket = ? ` +
      `ORDER BY ts DESC, nanos DESC, id DESC${server.bypassCache}`;
    const dropped = { letters: 0, bytes: 0 };
    let keptBytes = 0;
    let cut: Cut | undefined;
    const buckets = bucketsOf(context, DEAD_LETTERS_ID, -TIME_MS_MAX, TIME_MS_MAX, 'desc');
    for await (const bucket of buckets) {
      for await (const rows of session.pages(query, [int64(bucket)], SIZES_PER_PAGE)) {
        for (const row of rows) {
          const bytes = Number(row.bytes);
          if (!cut && (keptBytes === 0 || keptBytes + bytes <= keptBytesMax)) {
            keptBytes += bytes;
            continue;
          }
          cut ??= { bucket, row, older: [] };
          if (bucket !== (cut.older.at(-1) ?? cut.bucket)) cut.older.push(bucket);
          dropped.letters++;
          dropped.bytes += bytes;
        }
      }
    }
    return { keptBytes, dropped, ...(cut && { cut }) };
  }

  async #drop({ bucket, row, older }: Cut): Promise<void> {
    const { session } = this.#context;
    const query = `DELETE FROM ${session.table('dead_letters')} WHERE bucket = ?`;
    for (const whole of older.toReversed())
      await session.write([{ query, params: [int64(whole)] }]);
    const params: unknown[] = [int64(bucket), row.ts, row.nanos, row.id];
    await session.write([{ query: `${query} AND (ts, nanos, id) <= (?, ?, ?)`, params }]);
  }

  /** The engine's routine merges free the space only while letters keep coming. */
  async #reclaim(bytesMax: number): Promise<void> {
    const { session, server } = this.#context;
    if (!server.isEngine || this.#unreclaimedBytes < bytesMax) return;
    if (performance.now() - this.#compactedMs < COMPACT_INTERVAL_MS_MIN) return;
    this.#compactedMs = performance.now();
    await session.execute('COMPACT', [], { prepare: false, readTimeout: 0 });
    this.#unreclaimedBytes = 0;
  }
}
