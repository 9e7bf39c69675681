/** Deletes a range of a sensor's readings: one range tombstone for each bucket that holds any. */
import { bucketsOf } from './bucket-index.ts';
import type { StoreContext } from './context.ts';
import { int64 } from './paths.ts';
import { compareInstants, lastMsOf, type TimeRange } from './time-range.ts';

export async function deleteReadings(
  context: StoreContext,
  id: Buffer,
  { from, to }: TimeRange,
): Promise<void> {
  if (compareInstants(from, to) >= 0) return;
  const { session } = context;
  const query =
    `DELETE FROM ${session.table('readings')} WHERE sensor_id = ? AND bucket = ? ` +
    'AND (ts, nanos) >= (?, ?) AND (ts, nanos) < (?, ?)';
  const bounds = [int64(from.ms), from.nanos, int64(to.ms), to.nanos];
  const lastMs = lastMsOf({ to });
  for await (const bucket of bucketsOf(context, id, from.ms, lastMs, 'asc')) {
    await session.write([{ query, params: [id, int64(bucket), ...bounds] }]);
  }
}
