/** Cursors for a list of buckets. They hold the range, so `now` stays what it was for the first page. */
import type { TimeRange } from '../services/store/time-range.ts';
import { Cursors, instantFromPart, instantToPart } from './cursor.ts';

export interface BucketPosition {
  readonly range: TimeRange;
  /** The edge of a bucket, from which the list goes on. */
  readonly ms: number;
  /** What else the list must remember. */
  readonly details: readonly string[];
}

export class BucketCursors extends Cursors {
  constructor(list: string, query: object) {
    const deciding = Object.entries(query).filter(
      ([key]) => !['cursor', 'limit', 'format'].includes(key),
    );
    super(list, ...deciding.map((entry) => JSON.stringify(entry)).sort());
  }

  at({ range, ms, details }: BucketPosition): string {
    return this.make([...[range.from, range.to, { ms, nanos: 0 }].map(instantToPart), ...details]);
  }

  position(cursor: string | undefined): BucketPosition | undefined {
    if (cursor === undefined) return undefined;
    const [from = '', to = '', edge = '', ...details] = this.parts(cursor);
    const range = { from: instantFromPart(from), to: instantFromPart(to) };
    return { range, ms: instantFromPart(edge).ms, details };
  }
}
