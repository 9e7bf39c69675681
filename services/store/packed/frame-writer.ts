/** Lays out packed frames in one buffer that grows as needed and is reused. */
import type { Cell, ColumnType } from '../paths.ts';
import { ABSENT, FRAME_VERSION, HEADER_BYTES, padded, PLAIN, SPARSE } from './frame.ts';

const BYTES_AT_FIRST = 64 * 1024;

/** Stores a whole number as the two words of a 64-bit integer, without making a BigInt. */
export function setInt64(words: Int32Array, at: number, value: number): void {
  words[at] = value;
  words[at + 1] = Math.floor(value / 2 ** 32);
}

/** A view that a method returns must be filled before the next call, which may move the buffer. */
export class FrameWriter {
  #buffer = Buffer.from(new ArrayBuffer(BYTES_AT_FIRST));
  #frameStart = 0;
  #end = 0;

  get capacityBytes(): number {
    return this.#buffer.length;
  }

  /** Gives up every frame written so far, to be overwritten. */
  reset(): void {
    this.#frameStart = this.#end = 0;
  }

  begin(columns: number, rows: number): void {
    this.#frameStart = this.#end;
    this.#header(FRAME_VERSION | (columns << 16), rows);
  }

  /** The frame since `begin`. It stays whole until `reset`. */
  finish(): Buffer {
    return this.#buffer.subarray(this.#frameStart, this.#end);
  }

  column(layout: number, count: number): void {
    this.#header(layout, count);
  }

  bytes(count: number): Uint8Array {
    const at = this.#part(count);
    return new Uint8Array(this.#buffer.buffer, at, count);
  }

  words(count: number): Int32Array {
    const at = this.#part(4 * count);
    return new Int32Array(this.#buffer.buffer, at, count);
  }

  doubles(count: number): Float64Array {
    const at = this.#part(8 * count);
    return new Float64Array(this.#buffer.buffer, at, count);
  }

  bigints(count: number): BigInt64Array {
    const at = this.#part(8 * count);
    return new BigInt64Array(this.#buffer.buffer, at, count);
  }

  /** Writes the two parts of values that have no fixed width. */
  variable(values: readonly (string | Buffer)[]): void {
    const ends = this.words(values.length);
    let total = 0;
    for (let i = 0; i < values.length; i++) ends[i] = total += Buffer.byteLength(values[i]!);
    let at = this.#part(total);
    for (const value of values) {
      at +=
        typeof value === 'string' ? this.#buffer.write(value, at) : value.copy(this.#buffer, at);
    }
  }

  /** Opens a column in which the `filled` rows, counted from `firstRow`, have a value. */
  columnOf(filled: readonly number[], firstRow: number, rows: number): void {
    if (filled.length === 0) return this.column(ABSENT, 0);
    if (filled.length === rows) return this.column(PLAIN, rows);
    this.column(SPARSE, filled.length);
    const index = this.words(filled.length);
    for (let i = 0; i < filled.length; i++) index[i] = filled[i]! - firstRow;
  }

  /** Writes a whole frame from rows. */
  rows(types: readonly ColumnType[], rows: readonly (readonly Cell[])[]): Buffer {
    this.begin(types.length, rows.length);
    for (const [column, type] of types.entries()) {
      const filled: number[] = [];
      const cells: Cell[] = [];
      for (let row = 0; row < rows.length; row++) {
        const cell = rows[row]![column];
        if (cell === undefined) continue;
        filled.push(row);
        cells.push(cell);
      }
      this.columnOf(filled, 0, rows.length);
      this.#values(type, cells);
    }
    return this.finish();
  }

  #values(type: ColumnType, cells: Cell[]): void {
    switch (type) {
      case 'boolean':
        return this.bytes(cells.length).set(cells.map(Number));
      case 'int':
        return this.words(cells.length).set(cells as number[]);
      case 'bigint':
      case 'timestamp': {
        const words = this.words(2 * cells.length);
        return cells.forEach((cell, i) => setInt64(words, 2 * i, cell as number));
      }
      case 'uuid': {
        const bytes = this.bytes(16 * cells.length);
        return cells.forEach((cell, i) => bytes.set(cell as Buffer, 16 * i));
      }
      case 'text':
      case 'blob':
        return this.variable(cells as (string | Buffer)[]);
    }
  }

  #header(first: number, second: number): void {
    const at = this.#part(HEADER_BYTES);
    this.#buffer.writeUInt32LE(first, at);
    this.#buffer.writeUInt32LE(second, at + 4);
  }

  /** Makes room for a part, pads it, and gives its offset. */
  #part(bytes: number): number {
    const start = this.#end;
    const end = start + padded(bytes);
    if (end > this.#buffer.length) {
      // Finished frames keep the old buffer alive, so only the open one is copied.
      const larger = Buffer.from(new ArrayBuffer(Math.max(end, 2 * this.#buffer.length)));
      this.#buffer.copy(larger, this.#frameStart, this.#frameStart, start);
      this.#buffer = larger;
    }
    for (let at = start + bytes; at < end; at++) this.#buffer[at] = 0;
    this.#end = end;
    return start;
  }
}
