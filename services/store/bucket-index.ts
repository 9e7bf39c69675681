/** The index of the buckets that hold something, which lets an open range skip empty years. */
import type { StoreContext } from './context.ts';
import { bucketOf } from './keys.ts';
import { int64, type Insert } from './paths.ts';
import type { Order } from './time-range.ts';

export const INSERT_BUCKET: Insert = {
  table: 'buckets',
  columns: { series_id: 'uuid', bucket: 'bigint' },
};

const BUCKETS_PER_PAGE = 100;
/** Up to this many buckets, it is cheaper to try each than to ask the index. */
const UNINDEXED_BUCKETS_MAX = 2;

/** The buckets that may hold something of a series from `firstMs` to `lastMs`, both inclusive. */
export async function* bucketsOf(
  { session, layout }: StoreContext,
  id: Buffer,
  firstMs: number,
  lastMs: number,
  order: Order,
): AsyncGenerator<number> {
  const first = bucketOf(firstMs, layout.bucketMs);
  const last = bucketOf(lastMs, layout.bucketMs);
  if (last - first < UNINDEXED_BUCKETS_MAX) {
    for (let i = 0; i <= last - first; i++) yield order === 'asc' ? first + i : last - i;
    return;
  }
  const query =
    `SELECT bucket FROM ${session.table('buckets')} ` +
    'WHERE series_id = ? AND bucket >= ? AND bucket <= ?' +
    (order === 'desc' ? ' ORDER BY bucket DESC' : '');
  const params = [id, int64(first), int64(last)];
  for await (const rows of session.pages(query, params, BUCKETS_PER_PAGE)) {
    for (const row of rows) yield Number(row.bucket);
  }
}
