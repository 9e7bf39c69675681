/**
 * The engine's write path: a packed insert for each table, all in one request and so in one fsync.
 * Only a batch too large for one request takes several, in order, with the readings last.
 */
import type { StoreContext } from '../context.ts';
import { rowBytes, type Cell, type Readings, type Rows, type WritePath } from '../paths.ts';
import type { ReadingColumns } from '../reading-columns.ts';
import type { Statement } from '../session.ts';
import { FrameWriter } from './frame-writer.ts';
import { READING_COLUMNS, writeReadingsFrame } from './readings-frame.ts';

// These keep a request inside the engine's 64 MiB, even once its layouts are expanded.
const FRAME_READINGS_MAX = 131_072;
const FRAME_VALUE_BYTES_MAX = 12 * 1024 * 1024;
const REQUEST_BYTES_MAX = 32 * 1024 * 1024;
/** The most that a reading takes with every layout expanded, apart from its text. */
const EXPANDED_READING_BYTES = 80;

/** A buffer that a burst has grown past this is given back. */
const KEPT_BUFFER_BYTES_MAX = 4 * 1024 * 1024;

interface PackedInsert extends Statement {
  readonly expandedBytes: number;
}

/** Where the frame of readings that begins at `start` ends. */
function frameEnd({ length, texts }: ReadingColumns, start: number): number {
  const end = Math.min(length, start + FRAME_READINGS_MAX);
  let bytes = 0;
  for (let i = 0; i < texts.rows.length && texts.rows[i]! < end; i++) {
    const row = texts.rows[i]!;
    if (row < start) continue;
    bytes += 3 * texts.values[i]!.length;
    if (bytes > FRAME_VALUE_BYTES_MAX && row > start) return row;
  }
  return end;
}

function splitRows(rows: Rows['rows']): Rows['rows'][] {
  const frames: (readonly Cell[])[][] = [];
  let bytes = Infinity;
  for (const row of rows) {
    if (bytes > FRAME_VALUE_BYTES_MAX) {
      frames.push([]);
      bytes = 0;
    }
    frames.at(-1)!.push(row);
    bytes += rowBytes(row);
  }
  return frames;
}

export class PackedWritePath implements WritePath {
  readonly #context: StoreContext;
  readonly #insertReadings: string;
  #spare: FrameWriter | undefined;

  constructor(context: StoreContext) {
    this.#context = context;
    this.#insertReadings = this.#insert('readings', READING_COLUMNS);
  }

  async write(others: readonly Rows[], readings?: Readings): Promise<void> {
    const frame = this.#spare ?? new FrameWriter();
    this.#spare = undefined;
    const inserts: PackedInsert[] = [];
    for (const rows of others) this.#packRows(frame, rows, inserts);
    if (readings) this.#packReadings(frame, readings, inserts);

    let request: Statement[] = [];
    let bytes = 0;
    for (const insert of inserts) {
      if (bytes + insert.expandedBytes > REQUEST_BYTES_MAX) {
        await this.#context.session.write(request);
        request = [];
        bytes = 0;
      }
      request.push(insert);
      bytes += insert.expandedBytes;
    }
    await this.#context.session.write(request);

    // After a failure the driver may still hold the frames, so only a success frees the buffer.
    frame.reset();
    if (frame.capacityBytes <= KEPT_BUFFER_BYTES_MAX) this.#spare = frame;
  }

  #insert(table: string, columns: string): string {
    return `INSERT INTO ${this.#context.session.table(table)} (${columns}) PACKED ?`;
  }

  #packRows(frame: FrameWriter, { insert, rows }: Rows, inserts: PackedInsert[]): void {
    const query = this.#insert(insert.table, Object.keys(insert.columns).join(', '));
    for (const part of splitRows(rows)) {
      const packed = frame.rows(Object.values(insert.columns), part);
      inserts.push({ query, params: [packed], expandedBytes: packed.length });
    }
  }

  #packReadings(frame: FrameWriter, readings: Readings, inserts: PackedInsert[]): void {
    const { bucketMs } = this.#context.layout;
    for (let start = 0; start < readings.columns.length;) {
      const end = frameEnd(readings.columns, start);
      const packed = writeReadingsFrame(frame, readings, start, end, bucketMs);
      const expandedBytes = packed.length + (end - start) * EXPANDED_READING_BYTES;
      inserts.push({ query: this.#insertReadings, params: [packed], expandedBytes });
      start = end;
    }
  }
}
