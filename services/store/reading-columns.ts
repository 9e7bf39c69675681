/** The readings of one batch, as columns that are reused from batch to batch. */
import type { Value } from '../reading.ts';
import { BAD, BOOLEAN, INTEGER, NUMBER, numberOfText, TEXT } from './kinds.ts';

const ROWS_AT_FIRST = 1_024;
/** What the typed columns take for a row. */
export const ROW_BYTES = 4 + 8 + 4 + 1 + 8;
const OBJECT_OVERHEAD_BYTES = 32;

type Column = Uint8Array | Int32Array | Uint32Array | Float64Array;

/** A longer array that begins with the same elements. */
export function grown<T extends Column>(column: T, length: number): T {
  const longer = new (column.constructor as new (length: number) => T)(length);
  longer.set(column);
  return longer;
}

/** Values that few rows have, with their row numbers in rising order. */
export interface Sparse<T> {
  readonly rows: number[];
  readonly values: T[];
}

export class ReadingColumns {
  length = 0;
  /** Each row's sensor, by its number in the registry. */
  sensors = new Uint32Array(ROWS_AT_FIRST);
  ms = new Float64Array(ROWS_AT_FIRST);
  nanos = new Int32Array(ROWS_AT_FIRST);
  kinds = new Uint8Array(ROWS_AT_FIRST);
  numbers = new Float64Array(ROWS_AT_FIRST);
  readonly integers: Sparse<bigint> = { rows: [], values: [] };
  readonly texts: Sparse<string> = { rows: [], values: [] };
  /** The memory that `integers` and `texts` hold, roughly. */
  sparseBytes = 0;

  add(sensor: number, ms: number, nanos: number, value: Value, bad: boolean): void {
    const row = this.length;
    if (row === this.ms.length) this.#grow();
    let type = NUMBER;
    if (typeof value === 'number') this.numbers[row] = value;
    else type = this.#addOther(row, value);
    this.sensors[row] = sensor;
    this.ms[row] = ms;
    this.nanos[row] = nanos;
    this.kinds[row] = bad ? type | BAD : type;
    this.length = row + 1;
  }

  addNumbers(
    of: readonly { readonly number: number }[],
    atMs: number,
    atNanos: number,
    values: Float64Array,
    first: number,
  ): void {
    while (this.length + of.length > this.ms.length) this.#grow();
    const { sensors, ms, nanos, kinds, numbers } = this;
    for (let at = 0, row = this.length; at < of.length; at++, row++) {
      sensors[row] = of[at]!.number;
      ms[row] = atMs;
      nanos[row] = atNanos;
      kinds[row] = NUMBER;
      numbers[row] = values[first + at]!;
    }
    this.length += of.length;
  }

  clear(): void {
    this.length = 0;
    if (this.sparseBytes === 0) return;
    this.integers.rows.length = this.integers.values.length = 0;
    this.texts.rows.length = this.texts.values.length = 0;
    this.sparseBytes = 0;
  }

  #addOther(row: number, value: bigint | boolean | string): number {
    if (typeof value === 'boolean') {
      this.numbers[row] = value ? 1 : 0;
      return BOOLEAN;
    }
    if (typeof value === 'string') {
      this.numbers[row] = numberOfText(value);
      this.texts.rows.push(row);
      this.texts.values.push(value);
      this.sparseBytes += OBJECT_OVERHEAD_BYTES + 2 * value.length;
      return TEXT;
    }
    if (BigInt.asIntN(64, value) !== value) throw new RangeError(`${value} is beyond 64 bits`);
    this.numbers[row] = Number(value);
    this.integers.rows.push(row);
    this.integers.values.push(value);
    this.sparseBytes += OBJECT_OVERHEAD_BYTES;
    return INTEGER;
  }

  #grow(): void {
    const length = 2 * this.ms.length;
    this.sensors = grown(this.sensors, length);
    this.ms = grown(this.ms, length);
    this.nanos = grown(this.nanos, length);
    this.kinds = grown(this.kinds, length);
    this.numbers = grown(this.numbers, length);
  }
}
