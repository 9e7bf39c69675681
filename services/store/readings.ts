/** Reads of readings, across buckets and within retention, on top of either read path. */
import { bucketsOf } from './bucket-index.ts';
import { timesSinceLeap } from './clock-mark.ts';
import { concurrently } from './concurrently.ts';
import type { StoreContext } from './context.ts';
import { NEWEST_TEXT_LENGTH_MAX, readingAt, textLength } from './paths.ts';
import type { Reading, ReadingPage, ReadPath } from './paths.ts';
import {
  ALL_TIME,
  compareInstants,
  lastMsOf,
  retained,
  type Order,
  type TimeRange,
} from './time-range.ts';

const FIRST_PAGE_ROWS_MAX = 1_024;
const PAGE_ROWS_MAX = 8_192;
/** Pages shrink to about this much text, so that a sensor with long values does not fill memory. */
const PAGE_TEXT_LENGTH_MAX = 2 * 1024 * 1024;
const SENSORS_PER_NEWEST_MAX = 1_024;
const READS_IN_FLIGHT_MAX = 32;

export interface ReadingQuery extends Partial<TimeRange> {
  readonly order?: Order;
  /** Stop after this many. */
  readonly limit?: number;
  /** Whether readings past the retention count, for as long as the server has them. */
  readonly withExpired?: boolean;
  readonly firstPageRows?: number;
}

/** How many rows to ask for next, judging by the page before. */
function nextPageRows({ values }: ReadingPage): number {
  const length = 1 + textLength(values);
  const rows = Math.ceil((PAGE_TEXT_LENGTH_MAX * Math.max(1, values.length)) / length);
  return Math.min(rows, PAGE_ROWS_MAX);
}

export class ReadingsReader {
  readonly #context: StoreContext;
  readonly #path: ReadPath;

  constructor(context: StoreContext, path: ReadPath) {
    this.#context = context;
    this.#path = path;
  }

  /** Pages of a sensor's readings, none of them empty. Each is fetched only when it is asked for. */
  async *range(
    id: Buffer,
    query: ReadingQuery,
    bypassCache = true,
  ): AsyncGenerator<ReadingPage, void> {
    const { from = ALL_TIME.from, to = ALL_TIME.to, order = 'asc' } = query;
    const range = retained(
      { from, to },
      query.withExpired ? -Infinity : this.#context.retention.fromMs,
    );
    let left = query.limit ?? Infinity;
    if (left <= 0 || compareInstants(range.from, range.to) >= 0) return;
    const lastMs = lastMsOf(range);
    let pageRows = query.firstPageRows ?? FIRST_PAGE_ROWS_MAX;
    for await (const bucket of bucketsOf(this.#context, id, range.from.ms, lastMs, order)) {
      let pageState: string | undefined;
      do {
        const rows = Math.min(left, pageRows);
        const request = { id, bucket, range, order, rows, bypassCache, pageState };
        const result = await this.#path.page(request);
        pageState = result.pageState;
        if (result.page.values.length === 0) continue;
        yield result.page;
        left -= result.page.values.length;
        if (left <= 0) return;
        pageRows = nextPageRows(result.page);
      } while (pageState);
    }
  }

  /**
   * The newest reading of each of the first sensors: see `Store.latest`. One that was stamped while
   * the host's clock had leapt ahead gives way to any since the clock was put right.
   */
  async latest(ids: readonly Buffer[]): Promise<(Reading | undefined)[]> {
    const found = await this.#newestByTime(ids);
    const mark = this.#context.health.clockMark;
    const since = mark && timesSinceLeap(mark);
    if (!since) return found;
    const isFromLeap = (reading: Reading | undefined): boolean =>
      reading !== undefined && reading.ms >= since.to.ms && reading.ms <= mark.relivedUntilMs;
    const doubted = [...found.keys()].filter((i) => isFromLeap(found[i]));
    return found.slice(0, await this.#findNewest(ids, doubted, since, found, false));
  }

  async #newestByTime(ids: readonly Buffer[]): Promise<(Reading | undefined)[]> {
    const found = await this.#newestTogether(ids);
    const unsettled = [...ids.keys()].filter((i) => found[i] === undefined);
    // What `newest` leaves is a rare search of older buckets, and not worth a place in the cache.
    const bypassCache = this.#path.newest !== undefined;
    const count = await this.#findNewest(ids, unsettled, ALL_TIME, found, bypassCache);
    return Array.from({ length: count }, (_, i) => found[i] ?? undefined);
  }

  /** Puts into `found` the newest in a range, for these places. Gives how many of `ids` are settled. */
  async #findNewest(
    ids: readonly Buffer[],
    places: readonly number[],
    range: TimeRange,
    found: (Reading | null | undefined)[],
    bypassCache: boolean,
  ): Promise<number> {
    let count = ids.length;
    let length = 0;
    await concurrently(places, READS_IN_FLIGHT_MAX, async (i) => {
      if (length >= NEWEST_TEXT_LENGTH_MAX) count = Math.min(count, i);
      if (i >= count) return;
      for await (const page of this.range(
        ids[i]!,
        { ...range, order: 'desc', limit: 1 },
        bypassCache,
      )) {
        found[i] = readingAt(page, 0);
        length += textLength(page.values);
      }
    });
    return count;
  }

  /** What the path can tell of many sensors at once. It leaves the others undefined. */
  async #newestTogether(ids: readonly Buffer[]): Promise<(Reading | null | undefined)[]> {
    const fromMs = retained(ALL_TIME, this.#context.retention.fromMs).from.ms;
    const found: (Reading | null | undefined)[] = [];
    let length = 0;
    while (this.#path.newest && found.length < ids.length && length < NEWEST_TEXT_LENGTH_MAX) {
      const some = ids.slice(found.length, found.length + SENSORS_PER_NEWEST_MAX);
      const newest = await this.#path.newest(some, fromMs);
      length += textLength(newest.map((reading) => reading?.value ?? ''));
      found.push(...newest);
    }
    return found;
  }
}
