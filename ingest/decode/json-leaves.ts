/** Flattens JSON into its leaves. No object is built, so no key is special, not even `__proto__`. */
import type { Value } from '../../services/reading.ts';
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from './ascii.ts';
import { FIELDS_MAX, NESTING_MAX, tooManyFields, UnreadableError } from './sample.ts';
import { BROKEN, type Scanner } from './scanner.ts';

/** A scalar, or an empty object or array. */
export interface Leaf {
  /** The top-level key that it is under. */
  readonly key: string;
  /** The way from there, such as `.open` or `.0`; empty for the key's own value. */
  readonly path: string;
  /** Undefined for a gap and for an empty container. */
  readonly value: Value | undefined;
  /** Where a scalar is in the payload. For an empty container the two are equal. */
  readonly start: number;
  readonly end: number;
}

/** Stops a huge object early. The exact limit counts distinct names, which come later. */
const VALUES_MAX = 2 * FIELDS_MAX;

export function tooDeep(): UnreadableError {
  return new UnreadableError(`the message is nested more than ${NESTING_MAX} levels deep`);
}

export class JsonLeaves {
  /** How deep the last value went, counted from the top of the payload. */
  deepest = 0;
  private leaves: Leaf[] = [];
  private values = 0;
  private readonly scanner: Scanner;

  constructor(scanner: Scanner) {
    this.scanner = scanner;
  }

  /**
   * Reads the value at the scanner's position, which is inside `depth` containers. Its leaves come
   * under `key`; without one the value must be an object, and they come under its own keys.
   */
  read(key: string | undefined, depth: number): Leaf[] {
    this.leaves = [];
    this.values = 0;
    this.deepest = depth;
    this.value(key, '', depth);
    return this.leaves;
  }

  /** Calls `each` at every member of the container that starts here; it must read that member. */
  members(each: (index: number) => void): number {
    const { scanner } = this;
    const isObject = scanner.peek() === OPEN_BRACE;
    const close = isObject ? CLOSE_BRACE : CLOSE_BRACKET;
    scanner.take(isObject ? OPEN_BRACE : OPEN_BRACKET);
    let count = 0;
    if (scanner.peek() !== close) {
      do each(count++);
      while (scanner.take(COMMA));
    }
    if (scanner.peek() !== close) throw this.broken(`expected "," or "${isObject ? '}' : ']'}"`);
    scanner.position++;
    return count;
  }

  broken(fault: string): UnreadableError {
    const { position, end } = this.scanner;
    const cause = position < end ? fault : 'the message is cut short';
    return new UnreadableError(`broken JSON at byte ${position}: ${cause}`);
  }

  private value(key: string | undefined, path: string, depth: number): void {
    const { scanner } = this;
    const start = scanner.position;
    if (scanner.atContainer()) return this.container(key, path, depth + 1);

    const scalar = scanner.scalar();
    if (scalar === BROKEN) throw this.broken(scanner.fault);
    const value = scanner.value(scalar);
    if (value !== undefined && ++this.values > VALUES_MAX) throw tooManyFields();
    this.leaves.push({ key: key ?? '', path, value, start, end: scanner.position });
  }

  private container(key: string | undefined, path: string, depth: number): void {
    if (depth > NESTING_MAX) throw tooDeep();
    this.deepest = Math.max(this.deepest, depth);
    const start = this.scanner.position;
    const isObject = this.scanner.peek() === OPEN_BRACE;
    const count = this.members((index) => {
      const name = isObject ? this.memberName() : String(index);
      if (key === undefined) this.value(name, '', depth);
      else this.value(key, `${path}.${name}`, depth);
    });
    if (count === 0 && key !== undefined) {
      this.leaves.push({ key, path: `${path}.`, value: undefined, start, end: start });
    }
  }

  /** Reads a key and its colon. */
  memberName(): string {
    const { scanner } = this;
    if (scanner.peek() !== QUOTE) throw this.broken('expected a key in double quotes');
    if (scanner.scalar() === BROKEN) throw this.broken(scanner.fault);
    if (!scanner.take(COLON)) throw this.broken('expected ":"');
    return scanner.other as string;
  }
}
