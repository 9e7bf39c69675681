/**
 * Shows each commit's readings, once they are on disk, to whoever follows them live. While nobody
 * does, a commit costs one comparison.
 */
import type { Logger } from '../log.ts';
import type { Value } from '../reading.ts';
import type { Batch } from './batch.ts';
import { BAD, BOOLEAN, INTEGER, NUMBER, TYPE_MASK } from './kinds.ts';
import type { Reading } from './paths.ts';
import type { ReadingColumns } from './reading-columns.ts';
import type { SensorHandle, WriteBatch } from './writer.ts';

export interface Follower<Target> {
  /** Readings with an earlier time are backfill. Asked once for each commit. */
  liveFromMs(): number;
  /** Where a sensor's readings go, if anywhere. Its number is small and dense, for an array. */
  targetOf(sensor: SensorHandle, number: number): Target | undefined;
  take(target: Target, reading: Reading): void;
}

/** For each batch, the start and end of each run of rows that are backfill whatever their time. */
const backfillRuns = new WeakMap<WriteBatch, number[]>();

/** Keeps the reading that was added last from being live. For imports, replays and copies. */
export function markBackfill(batch: WriteBatch): void {
  const end = batch.readings;
  const runs = backfillRuns.get(batch);
  if (runs === undefined) backfillRuns.set(batch, [end - 1, end]);
  else if (runs[runs.length - 1] === end - 1) runs[runs.length - 1] = end;
  else runs.push(end - 1, end);
}

/** Gives the values of rows, which must be asked for in rising order. */
function valueReader({ kinds, numbers, integers, texts }: ReadingColumns): (row: number) => Value {
  let [integer, text] = [0, 0];
  return (row) => {
    const type = kinds[row]! & TYPE_MASK;
    if (type === NUMBER) return numbers[row]!;
    if (type === BOOLEAN) return numbers[row] !== 0;
    if (type === INTEGER) return integers.values[(integer = integers.rows.indexOf(row, integer))]!;
    return texts.values[(text = texts.rows.indexOf(row, text))]!;
  };
}

export class CommitTap {
  follower: Follower<unknown> | undefined;
  /** Told of each device once its first reading is on disk, also one of backfill. */
  onNewDevice: ((device: string) => void) | undefined;
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  /** Call before the batch is released. `sensors` is the registry's list. */
  show(batch: Batch, sensors: readonly SensorHandle[]): void {
    if (this.follower === undefined) return;
    try {
      this.#show(this.follower, batch, sensors);
    } catch (err) {
      // The batch is on disk. An error from here would have it written again for ever.
      this.#logger.error({ err }, 'the live feed failed on a commit');
    }
  }

  #show(follower: Follower<unknown>, batch: Batch, sensors: readonly SensorHandle[]): void {
    const { columns } = batch;
    const fromMs = follower.liveFromMs();
    const valueAt = valueReader(columns);
    const bounds = [0, ...(backfillRuns.get(batch) ?? []), columns.length];
    for (let run = 0; run < bounds.length; run += 2) {
      for (let row = bounds[run]!; row < bounds[run + 1]!; row++) {
        const ms = columns.ms[row]!;
        const number = columns.sensors[row]!;
        const target = ms < fromMs ? undefined : follower.targetOf(sensors[number]!, number);
        if (target === undefined) continue;
        const bad = (columns.kinds[row]! & BAD) !== 0;
        follower.take(target, { ms, nanos: columns.nanos[row]!, value: valueAt(row), bad });
      }
    }
  }
}
