/** The table of messages that could not be read. */
import type { DeadLetter, Instant } from '../reading.ts';
import type { NumberedDeadLetter } from './batch.ts';
import { bucketsOf, INSERT_BUCKET } from './bucket-index.ts';
import type { StoreContext } from './context.ts';
import { bucketOf, DEAD_LETTERS_ID } from './keys.ts';
import { int64, type Insert, type Rows } from './paths.ts';
import type { Row } from './session.ts';
import { TIME_MS_MAX, type Order } from './time-range.ts';

/** Few, because each may carry a mebibyte. */
const LETTERS_PER_PAGE = 16;

const INSERT_DEAD_LETTER: Insert = {
  table: 'dead_letters',
  columns: {
    bucket: 'bigint',
    ts: 'timestamp',
    nanos: 'int',
    id: 'uuid',
    topic: 'text',
    payload: 'blob',
    reason: 'text',
  },
};

export interface DeadLetterKey {
  readonly arrival: Instant;
  /** A UUID. */
  readonly id: string;
}

export type StoredDeadLetter = DeadLetter & DeadLetterKey;

export interface DeadLetterQuery {
  readonly order: Order;
  /** Start after this one. */
  readonly after?: DeadLetterKey | undefined;
}

/** The letters' rows, after the index rows that lead to them. */
export function deadLetterRows(letters: readonly NumberedDeadLetter[], bucketMs: number): Rows[] {
  const buckets = new Set<number>();
  const rows = letters.map(({ arrival, id, topic, payload, reason }) => {
    const bucket = bucketOf(arrival.ms, bucketMs);
    buckets.add(bucket);
    return [bucket, arrival.ms, arrival.nanos, id, topic, payload, reason];
  });
  return [
    { insert: INSERT_BUCKET, rows: [...buckets].map((bucket) => [DEAD_LETTERS_ID, bucket]) },
    { insert: INSERT_DEAD_LETTER, rows },
  ];
}

function toDeadLetter(row: Row): StoredDeadLetter {
  return {
    id: String(row.id),
    arrival: { ms: (row.ts as Date).getTime(), nanos: row.nanos as number },
    topic: row.topic as string,
    payload: row.payload as Buffer,
    reason: row.reason as string,
  };
}

export async function* readDeadLetters(
  context: StoreContext,
  { order, after }: DeadLetterQuery,
): AsyncGenerator<StoredDeadLetter[]> {
  const { session, server } = context;
  const rising = order === 'asc';
  const query =
    `SELECT ts, nanos, id, topic, payload, reason FROM ${session.table('dead_letters')} ` +
    'WHERE bucket = ?' +
    (after ? ` AND (ts, nanos, id) ${rising ? '>' : '<'} (?, ?, ?)` : '') +
    (rising ? '' : ' ORDER BY ts DESC, nanos DESC, id DESC') +
    server.bypassCache;
  const bound = after ? [int64(after.arrival.ms), after.arrival.nanos, after.id] : [];
  const firstMs = after && rising ? after.arrival.ms : -TIME_MS_MAX;
  const lastMs = after && !rising ? after.arrival.ms : TIME_MS_MAX;
  for await (const bucket of bucketsOf(context, DEAD_LETTERS_ID, firstMs, lastMs, order)) {
    for await (const rows of session.pages(query, [int64(bucket), ...bound], LETTERS_PER_PAGE)) {
      yield rows.map(toDeadLetter);
    }
  }
}
