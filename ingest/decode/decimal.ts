/**
 * Turns the digits of a decimal number into the nearest double, without making a string of them.
 * The result is exactly what `Number` gives, or NaN where that cannot be proved cheaply.
 */

/** So many digits always fit a double. */
export const HEAD_DIGITS_MAX = 15;
/** With the head, enough for any double or float that a device prints in full. */
const TAIL_DIGITS_MAX = 4;
/** The powers of ten that a double holds exactly. */
const POWERS = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const SPLITTER = 2 ** 27 + 1;
/** Far more than the relative error of a correction, which is rounded twice. */
const MARGIN = 2 ** -40;

/** `digits` × 10^`exponent`. Both factors are exact, so the one operation rounds correctly. */
export function shortDecimal(digits: number, exponent: number): number {
  if (exponent < 0) return -exponent < POWERS.length ? digits / POWERS[-exponent]! : NaN;
  return exponent < POWERS.length ? digits * POWERS[exponent]! : NaN;
}

/** The digits of `head`, then the `tailDigits` digits of `tail`, × 10^`exponent`. */
export function longDecimal(
  head: number,
  tail: number,
  tailDigits: number,
  exponent: number,
): number {
  if (tailDigits > TAIL_DIGITS_MAX || exponent > 0 || -exponent >= POWERS.length) return NaN;
  // All the digits are exactly high + low.
  const high = head * POWERS[tailDigits]!;
  const low = productError(head, POWERS[tailDigits]!, high) + tail;

  const divisor = POWERS[-exponent]!;
  const quotient = high / divisor;
  const product = quotient * divisor;
  const remainder = high - product - productError(quotient, divisor, product);
  const correction = (remainder + low) / divisor;

  // The true value lies between these two sums; where they round alike, so does it.
  const result = quotient + correction * (1 - MARGIN);
  return result === quotient + correction * (1 + MARGIN) ? result : NaN;
}

/** What rounding took from `product`, which is a × b: Dekker's exact multiplication. */
function productError(a: number, b: number, product: number): number {
  const aHigh = a * SPLITTER - (a * SPLITTER - a);
  const bHigh = b * SPLITTER - (b * SPLITTER - b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aLow * bLow - (product - aHigh * bHigh - aLow * bHigh - aHigh * bLow);
}
