/** Copies one series into a sensor, through the queue that messages use, a page at a time. */
import { markBackfill } from '../store/commit-tap.ts';
import { readingAt, type Reading, type ReadingPage } from '../store/paths.ts';
import type { SensorName, Store } from '../store/store.ts';
import { compareInstants } from '../store/time-range.ts';
import type { WriteBatch, Writer } from '../store/writer.ts';
import { unlessAborted } from '../waiting.ts';

/** What a copy needs of the batcher. */
export interface Queue {
  readonly writer: Writer;
  batch(): WriteBatch;
  /** Resolves once everything written so far is on disk. */
  drain(): Promise<void>;
}

export interface Copy {
  readonly fromId: Buffer;
  readonly to: SensorName;
  /** The series whose readings are to stay, where both have one at the same time. */
  readonly yieldsTo: Buffer | undefined;
  readonly signal: AbortSignal;
  /** Called before each page is written, with its size. It may throw, to end the copy. */
  beforePage(readings: number): Promise<void>;
}

/** The readings of a page at whose times the series has none. */
async function missingFrom(store: Store, id: Buffer, readings: Reading[]): Promise<Reading[]> {
  const [first, last] = [readings[0]!, readings.at(-1)!];
  const range = { from: { ms: first.ms, nanos: 0 }, to: { ms: last.ms + 1, nanos: 0 } };
  const missing: Reading[] = [];
  let next = 0;
  for await (const { ms, nanos } of store.readings({ id }, range)) {
    for (let row = 0; row < ms.length; row++) {
      const taken = { ms: ms[row]!, nanos: nanos[row]! };
      for (; next < readings.length; next++) {
        const order = compareInstants(readings[next]!, taken);
        if (order > 0) break;
        if (order < 0) missing.push(readings[next]!);
      }
    }
  }
  return missing.concat(readings.slice(next));
}

const readingsOf = (page: ReadingPage): Reading[] =>
  page.values.map((_, row) => readingAt(page, row));

/** Resolves once the copy is on disk. It is safe to repeat. */
export async function copyReadings(store: Store, queue: Queue, copy: Copy): Promise<void> {
  const { fromId, to, yieldsTo, signal } = copy;
  for await (const page of store.readings({ id: fromId })) {
    const all = readingsOf(page);
    const readings = yieldsTo ? await missingFrom(store, yieldsTo, all) : all;
    if (readings.length === 0) continue;
    await copy.beforePage(readings.length);
    const sensor = queue.writer.registerSensor(to.device, to.sensor);
    for (const { ms, nanos, value, bad } of readings) {
      const batch = queue.batch();
      batch.add(sensor, ms, nanos, value, bad);
      markBackfill(batch);
    }
    await unlessAborted(queue.drain(), signal);
  }
}
