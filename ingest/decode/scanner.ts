/**
 * Reads the scalars of JSON straight from bytes. It is JSON as devices write it: 64-bit integers
 * stay exact, and a bare NaN or infinity is a gap. The plain decoder and the shape reader share
 * it, so a value means the same on either path. A result is left in a field, not returned, so that
 * a number needs no allocation.
 */
import { isUtf8 } from 'node:buffer';
import type { Value } from '../../services/reading.ts';
import * as ascii from './ascii.ts';
import { HEAD_DIGITS_MAX, longDecimal, shortDecimal } from './decimal.ts';

const { ZERO, NINE, MINUS, PLUS, POINT, QUOTE, SPACE, BACKSLASH, LOWER_E, LOWER_CASE_BIT } = ascii;

/** No scalar starts here; `fault` says why, and `position` where. */
export const BROKEN = 0;
/** Null, NaN or an infinity. */
export const GAP = 1;
/** A double, in `number`. */
export const NUMBER = 2;
/** A boolean, a large integer or text, in `other`. */
export const OTHER = 3;
export type Scalar = typeof BROKEN | typeof GAP | typeof NUMBER | typeof OTHER;

const INT64_DIGITS_MAX = 19;
const END = -1;
const NO_BYTES = Buffer.alloc(0);
const word = (text: string): Buffer => Buffer.from(text, 'latin1');
const [TRUE, FALSE, NULL] = [word('true'), word('false'), word('null')];
const NOT_FINITE = [word('nan'), word('infinity'), word('inf')];

export class Scanner {
  bytes: Buffer = NO_BYTES;
  position = 0;
  end = 0;
  number = NaN;
  other: Value = false;
  fault = '';

  /**
   * Starts on a payload, less its byte order mark and the white space around it. JSON may also end
   * in NUL, as it does when firmware sends a C string with its terminator.
   */
  open(bytes: Buffer, start: number, end: number): void {
    this.bytes = bytes;
    this.position = start;
    this.end = end;
    this.skipSpace();
    const at = this.position;
    if (end - at >= 3 && bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf) {
      this.position += 3;
      this.skipSpace();
    }
    for (; end > this.position; end--) {
      const last = bytes[end - 1]!;
      if (!isSpace(last) && !(last === 0 && this.atContainer())) break;
    }
    this.end = end;
  }

  /** The byte at `position`, or a negative number at the end. */
  peek(): number {
    return this.position < this.end ? this.bytes[this.position]! : END;
  }

  atContainer(): boolean {
    const byte = this.peek();
    return byte === ascii.OPEN_BRACE || byte === ascii.OPEN_BRACKET;
  }

  skipSpace(): void {
    while (isSpace(this.peek())) this.position++;
  }

  /** Moves past `byte` and the white space around it, if it comes next. */
  take(byte: number): boolean {
    this.skipSpace();
    if (this.peek() !== byte) return false;
    this.position++;
    this.skipSpace();
    return true;
  }

  /** Reads the scalar at `position`, and moves past it. */
  scalar(): Scalar {
    const byte = this.peek();
    if ((byte >= ZERO && byte <= NINE) || byte === MINUS) return this.decimal();
    return byte === QUOTE ? this.string() : this.word();
  }

  /** What the last call of `scalar` found, given what it returned. */
  value(scalar: Scalar): Value | undefined {
    if (scalar === NUMBER) return this.number;
    return scalar === OTHER ? this.other : undefined;
  }

  private decimal(): Scalar {
    const { bytes, end, position: start } = this;
    const first = bytes[start] === MINUS ? start + 1 : start;
    let digits = 0;
    let point = -1;
    let at = first;
    for (; at < end; at++) {
      const byte = bytes[at]!;
      if (byte >= ZERO && byte <= NINE) digits = digits * 10 + (byte - ZERO);
      else if (byte === POINT && point < 0) point = at;
      else break;
    }
    const wholeDigits = (point < 0 ? at : point) - first;
    if (wholeDigits === 0) return this.word();
    if (wholeDigits > 1 && bytes[first] === ZERO) return this.broken('a number has a leading zero');
    if (point === at - 1) return this.broken('a number ends in a point');

    this.position = at;
    const fractionDigits = point < 0 ? 0 : at - point - 1;
    const hasExponent = at < end && (bytes[at]! | LOWER_CASE_BIT) === LOWER_E;
    if (hasExponent || wholeDigits + fractionDigits > HEAD_DIGITS_MAX) {
      return this.rareDecimal(start, first, fractionDigits);
    }
    const magnitude = shortDecimal(digits, 0 - fractionDigits);
    this.number = first > start ? -magnitude : magnitude;
    return NUMBER;
  }

  /** Finishes a number with many digits or an exponent. Its digits run from `first` to here. */
  private rareDecimal(start: number, first: number, fractionDigits: number): Scalar {
    const { bytes, position: digitsEnd } = this;
    const exponent = this.exponent() - fractionDigits;
    if (Number.isNaN(exponent)) return this.broken('an exponent has no digits');

    let head = 0;
    let tail = 0;
    let count = 0;
    for (let at = first; at < digitsEnd; at++) {
      const byte = bytes[at]!;
      if (byte === POINT || (byte === ZERO && count === 0)) continue;
      if (++count <= HEAD_DIGITS_MAX) head = head * 10 + (byte - ZERO);
      else tail = tail * 10 + (byte - ZERO);
    }
    const magnitude =
      count <= HEAD_DIGITS_MAX
        ? shortDecimal(head, exponent)
        : longDecimal(head, tail, count - HEAD_DIGITS_MAX, exponent);
    const isInteger = fractionDigits === 0 && this.position === digitsEnd;
    if (isInteger ? magnitude <= Number.MAX_SAFE_INTEGER : !Number.isNaN(magnitude)) {
      this.number = first > start ? -magnitude : magnitude;
      return NUMBER;
    }
    return this.spelledDecimal(bytes.toString('latin1', start, this.position), isInteger, count);
  }

  /** A number that neither a double nor a 64-bit integer holds stays the text that was sent. */
  private spelledDecimal(text: string, isInteger: boolean, digits: number): Scalar {
    if (isInteger) {
      const integer = digits <= INT64_DIGITS_MAX ? BigInt(text) : undefined;
      return this.found(
        integer !== undefined && BigInt.asIntN(64, integer) === integer ? integer : text,
      );
    }
    this.number = Number(text);
    const outOfRange = !Number.isFinite(this.number) || (this.number === 0 && digits > 0);
    return outOfRange ? this.found(text) : NUMBER;
  }

  /** Zero if there is none, and NaN if it has no digits. */
  private exponent(): number {
    if ((this.peek() | LOWER_CASE_BIT) !== LOWER_E) return 0;
    this.position++;
    const sign = this.peek();
    if (sign === MINUS || sign === PLUS) this.position++;
    const first = this.position;
    let exponent = 0;
    for (let byte = this.peek(); byte >= ZERO && byte <= NINE; byte = this.peek()) {
      exponent = exponent * 10 + (byte - ZERO);
      this.position++;
    }
    if (this.position === first) return NaN;
    return sign === MINUS ? -exponent : exponent;
  }

  private string(): Scalar {
    const { bytes, end, position: start } = this;
    let allBits = 0;
    let escaped = false;
    let at = start + 1;
    for (; at < end && bytes[at] !== QUOTE; at++) {
      const byte = bytes[at]!;
      if (byte < SPACE) return this.broken('a string holds a raw control character');
      allBits |= byte;
      if (byte === BACKSLASH) {
        escaped = true;
        at++;
      }
    }
    if (at >= end) return this.broken('a string is not closed');
    const isAscii = allBits < 0x80;
    if (!isAscii && !isUtf8(bytes.subarray(start, at))) return this.broken('a string is not UTF-8');

    const text = escaped
      ? unescaped(bytes.toString('utf8', start, at + 1))
      : bytes.toString(isAscii ? 'latin1' : 'utf8', start + 1, at);
    if (text === undefined) return this.broken('a string has a bad escape');
    // UTF-8 has no way to store one, and a replacement character would be a guess.
    if (escaped && /\p{Surrogate}/u.test(text)) return this.broken('a string has a lone surrogate');
    this.position = at + 1;
    return this.found(text);
  }

  private word(): Scalar {
    const start = this.position;
    if (this.takeWord(TRUE, start, 0)) return this.found(true);
    if (this.takeWord(FALSE, start, 0)) return this.found(false);
    if (this.takeWord(NULL, start, 0)) return GAP;
    const first = this.peek() === MINUS || this.peek() === PLUS ? start + 1 : start;
    for (const spelling of NOT_FINITE) {
      if (this.takeWord(spelling, first, LOWER_CASE_BIT)) return GAP;
    }
    return this.broken('expected a value');
  }

  private takeWord(spelling: Buffer, start: number, caseBit: number): boolean {
    if (start + spelling.length > this.end) return false;
    for (let index = 0; index < spelling.length; index++) {
      if ((this.bytes[start + index]! | caseBit) !== spelling[index]) return false;
    }
    this.position = start + spelling.length;
    return true;
  }

  private found(value: Value): Scalar {
    this.other = value;
    return OTHER;
  }

  private broken(fault: string): Scalar {
    this.fault = fault;
    return BROKEN;
  }
}

export function isSpace(byte: number): boolean {
  if (byte > SPACE) return false;
  return (
    byte === SPACE ||
    byte === ascii.LINE_FEED ||
    byte === ascii.CARRIAGE_RETURN ||
    byte === ascii.TAB
  );
}

function unescaped(literal: string): string | undefined {
  try {
    return JSON.parse(literal) as string;
  } catch {
    return undefined;
  }
}
