/** Turns the cells of `readings` rows back into values, for both read paths. */
import type { Value } from '../reading.ts';
import { BAD, BOOLEAN, INTEGER, kindCode, NUMBER, TYPE_MASK } from './kinds.ts';
import type { ReadingPage } from './paths.ts';

/** Rows of `readings`, column by column. Only `kind` says which of the value columns counts. */
export interface StoredColumns {
  readonly ms: ArrayLike<number>;
  readonly nanos: ArrayLike<number>;
  readonly kinds: readonly (string | undefined)[];
  readonly numbers: ArrayLike<number>;
  readonly integers: readonly (bigint | undefined)[];
  readonly texts: readonly (string | undefined)[];
}

function valueAt(stored: StoredColumns, row: number, type: number): Value {
  if (type === BOOLEAN) return stored.numbers[row] !== 0;
  const value = type === INTEGER ? stored.integers[row] : stored.texts[row];
  if (value !== undefined) return value;
  throw new Error(`the ${stored.kinds[row]} reading at ${stored.ms[row]} ms has no value`);
}

export function buildPage(stored: StoredColumns): ReadingPage {
  const { ms, nanos, kinds, numbers } = stored;
  const values: Value[] = [];
  const bad = new Uint8Array(ms.length);
  let label: string | undefined = 'number';
  let code = NUMBER;
  for (let row = 0; row < ms.length; row++) {
    if (kinds[row] !== label) code = kindCode((label = kinds[row]) ?? '');
    const type = code & TYPE_MASK;
    values.push(type === NUMBER ? numbers[row]! : valueAt(stored, row, type));
    bad[row] = code & BAD;
  }
  return { ms, nanos, values, bad };
}
