/** Decimal arithmetic without rounding, so that 215 × 0.1 is 21.5 and 3 × 0.1 is 0.3. */
import type { Value } from '../../services/reading.ts';

/** `digits` × 10^`exponent`. */
export interface Decimal {
  readonly digits: bigint;
  readonly exponent: number;
}

/** With three digits of exponent, this bounds the size of every product and sum. */
const TEXT_LENGTH_MAX = 100;
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

export function parseDecimal(text: string): Decimal | undefined {
  const parts = text.length <= TEXT_LENGTH_MAX ? DECIMAL.exec(text.trim()) : null;
  if (parts === null) return undefined;
  const [, sign, whole, fraction = '', exponent = '0'] = parts;
  const size = BigInt(whole + fraction);
  return { digits: sign === '-' ? -size : size, exponent: Number(exponent) - fraction.length };
}

export function multiply(a: Decimal, b: Decimal): Decimal {
  return { digits: a.digits * b.digits, exponent: a.exponent + b.exponent };
}

export function add(a: Decimal, b: Decimal): Decimal {
  const exponent = Math.min(a.exponent, b.exponent);
  const aligned = (each: Decimal) => each.digits * 10n ** BigInt(each.exponent - exponent);
  return { digits: aligned(a) + aligned(b), exponent };
}

/** The greatest integer that is not above it. */
export function floor({ digits, exponent }: Decimal): bigint {
  if (exponent >= 0) return digits * 10n ** BigInt(exponent);
  const divisor = 10n ** BigInt(-exponent);
  return digits / divisor - (digits % divisor < 0n ? 1n : 0n);
}

/** The nearest double, or the exact 64-bit integer where a double would round it. Undefined past a double's range. */
export function toValue(decimal: Decimal): Value | undefined {
  const number = Number(`${decimal.digits}e${decimal.exponent}`);
  if (!Number.isFinite(number) || (number === 0 && decimal.digits !== 0n)) return undefined;
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  const integer = floor(decimal);
  const isWhole = add(decimal, { digits: -integer, exponent: 0 }).digits === 0n;
  return isWhole && BigInt.asIntN(64, integer) === integer ? integer : number;
}
