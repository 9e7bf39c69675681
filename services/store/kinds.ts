/** How a value's type and quality are stored in `kind`, and what `num` holds for each type. */
import type { Value, ValueKind } from '../reading.ts';

/** In memory a kind is a code: one of the four types, plus `BAD` for a reading of bad quality. */
export const NUMBER = 0;
export const INTEGER = 1;
export const BOOLEAN = 2;
export const TEXT = 3;
export const TYPE_MASK = 3;
export const BAD = 4;

const TYPE_NAMES: readonly ValueKind[] = ['number', 'integer', 'boolean', 'text'];

export const GOOD_KIND_LABELS = TYPE_NAMES;

/** What the `kind` column holds, by code. */
export const KIND_LABELS: readonly string[] = [
  ...TYPE_NAMES,
  ...TYPE_NAMES.map((name) => `bad_${name}`),
];

const CODES = new Map(KIND_LABELS.map((label, code) => [label, code]));

export function kindCode(label: string): number {
  const code = CODES.get(label);
  if (code === undefined)
    throw new Error(`a reading has the unknown kind ${JSON.stringify(label)}`);
  return code;
}

export function typeName(code: number): ValueKind {
  return TYPE_NAMES[code & TYPE_MASK]!;
}

export function typeOfValue(value: Value): ValueKind {
  if (typeof value === 'number') return 'number';
  if (typeof value === 'bigint') return 'integer';
  return typeof value === 'boolean' ? 'boolean' : 'text';
}

const PLAIN_DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)$/;

/** The number that text stands for in aggregates, or NaN if it stands for none. */
export function numberOfText(text: string): number {
  if (text === 'ON') return 1;
  if (text === 'OFF') return 0;
  const number = PLAIN_DECIMAL.test(text) ? Number(text) : NaN;
  return Number.isFinite(number) ? number : NaN;
}
