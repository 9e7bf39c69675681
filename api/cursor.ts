/**
 * Cursors: a position in a list, with a checksum that ties it to the query that made the list.
 *
 * A cursor holds keys and never the database's paging state, so it outlives restarts and
 * compactions and works on any API process. It is no secret, so what it holds is still checked.
 */
import { createHash } from 'node:crypto';
import type { Instant } from '../services/reading.ts';
import { ALL_TIME, compareInstants, NANOS_MAX } from '../services/store/time-range.ts';
import { Problem } from './problem.ts';

const CHECKSUM_LENGTH = 12;
const SEPARATOR = '.';

export function invalidCursor(): Problem {
  const detail =
    'parameter "cursor" is not the "next" of this query; repeat the same request with that cursor';
  return new Problem('invalid_cursor', detail, 'cursor');
}

export class Cursors {
  readonly #query: string;

  /** `query` is the list's name and every parameter that decides its items or their order. */
  constructor(...query: (string | undefined)[]) {
    this.#query = JSON.stringify(query);
  }

  make(position: readonly string[]): string {
    const parts = position.map((part) => Buffer.from(part).toString('base64url')).join(SEPARATOR);
    const hash = createHash('sha256').update(this.#query).update(parts).digest('base64url');
    return hash.slice(0, CHECKSUM_LENGTH) + parts;
  }

  /** The position in a cursor, which must have `length` parts. */
  read(cursor: string | undefined, length: 1): [string] | undefined;
  read(cursor: string | undefined, length: 2): [string, string] | undefined;
  read(cursor: string | undefined, length: number): string[] | undefined {
    if (cursor === undefined) return undefined;
    const position = this.parts(cursor);
    if (position.length !== length) throw invalidCursor();
    return position;
  }

  protected parts(cursor: string): string[] {
    const parts = cursor.slice(CHECKSUM_LENGTH).split(SEPARATOR);
    const position = parts.map((part) => Buffer.from(part, 'base64url').toString());
    if (this.make(position) !== cursor) throw invalidCursor();
    return position;
  }
}

export function instantToPart({ ms, nanos }: Instant): string {
  return `${ms}:${nanos}`;
}

export function instantFromPart(part: string): Instant {
  const [, ms, nanos] = /^(-?\d{1,16}):(\d{1,6})$/.exec(part) ?? [];
  const time = { ms: Number(ms), nanos: Number(nanos) };
  const inRange =
    compareInstants(time, ALL_TIME.from) >= 0 && compareInstants(time, ALL_TIME.to) <= 0;
  if (inRange && time.nanos <= NANOS_MAX) return time;
  throw invalidCursor();
}
