/**
 * One sensor's aggregates, bucket by bucket. A bucket's results never depend on where a page begins:
 * what comes before the page is looked up again.
 */
import type { History, Neighbour } from '../store/history.ts';
import {
  ALL_TIME,
  compareInstants,
  lastMsOf,
  narrowed,
  type TimeRange,
} from '../store/time-range.ts';
import type { Buckets } from './buckets.ts';
import { filledRow, type BucketRow, type Fill } from './fill.ts';
import type { AggregateFunction, BucketFacts } from './functions.ts';
import { NumberScan } from './number-scan.ts';
import type { Distribution } from './percentiles.ts';
import type { Scope } from './scope.ts';
import { joinParts, numberOf, Summary } from './summary.ts';

const NOTHING = new Summary();
const WINDOW_GROWTH = 4;

export interface AggregateQuery {
  readonly functions: readonly AggregateFunction[];
  readonly fill: Fill;
  /** About how many buckets the caller will take. */
  readonly bucketsHint: number;
}

/** What is carried from bucket to bucket. */
type Carry = Pick<BucketFacts, 'held' | 'counter'>;

export class Aggregation {
  /** Whether buckets without readings are listed. */
  readonly listsEmpty: boolean;
  readonly #history: History;
  readonly #scope: Scope;
  readonly #buckets: Buckets;
  readonly #query: AggregateQuery;
  /** Before this the readings have expired, so nothing is known, not even that there were none. */
  readonly #knownFromMs: number;

  constructor(history: History, scope: Scope, buckets: Buckets, query: AggregateQuery) {
    this.#history = history;
    this.#scope = scope;
    this.#buckets = buckets;
    this.#query = query;
    this.#knownFromMs = history.knownFromMs(buckets.isCoarse);
    this.listsEmpty =
      query.fill !== 'none' || query.functions.every((it) => it.measures === 'held');
  }

  /** The buckets that start from `fromMs` and before `toMs`. Each is an edge of one, or infinite. */
  async *ascending(fromMs = -Infinity, toMs = Infinity): AsyncGenerator<BucketRow> {
    const { functions, fill } = this.#query;
    const [buckets, { range }] = [this.#buckets, this.#scope];
    const endMs = Math.min(toMs, lastMsOf(range) + 1);
    const readFromMs = await this.#startOfReading(fromMs);
    const read = narrowed(range, readFromMs, fill === 'linear' ? Infinity : toMs);
    const [start, carried] = await this.#carriedInto(read);
    const scan = this.#needs('distribution') ? new NumberScan(this.#history, read) : undefined;

    let carry = start;
    let before: BucketRow | undefined;
    const listedFromMs = Math.max(range.from.ms, fill === 'none' ? this.#knownFromMs : -Infinity);
    let emptyMs = Math.max(fromMs, buckets.startOf(listedFromMs));
    for await (const page of this.#occupiedThenEnd(read)) {
      for (const summary of page) {
        const ms = summary ? buckets.startOf(summary.startMs) : Infinity;
        const numbers = summary && scan && (await scan.numbersOf(summary));
        const facts = summary && this.#facts(ms, summary, carry, numbers);
        const after = facts && { ms, results: functions.map((fn) => fn.of(facts)) };
        const untilMs = Math.min(ms, endMs, this.#emptyListedUntilMs(carry));
        for (; emptyMs < untilMs; emptyMs = buckets.endOf(emptyMs)) {
          const isKnown = buckets.endOf(emptyMs) > this.#knownFromMs;
          const empty = this.#facts(emptyMs, NOTHING, carry);
          const row = filledRow(emptyMs, functions, isKnown ? fill : 'null', empty, {
            before,
            after,
            carried,
          });
          if (fill !== 'none' || row.results[0] !== null) yield row;
        }
        if (!after || ms >= endMs) return;
        if (ms >= fromMs) yield after;
        if (summary.count > 0) carry = { held: summary.last, counter: summary.last };
        before = after;
        emptyMs = Math.max(fromMs, buckets.endOf(ms));
      }
    }
  }

  /**
   * The buckets that start before `toMs`, the last first. It works through windows of time, which
   * widen where readings are sparse and narrow again where they are dense.
   */
  async *descending(toMs = Infinity): AsyncGenerator<BucketRow> {
    const [buckets, { range, heldUntilMs }] = [this.#buckets, this.#scope];
    const { bucketsHint, fill } = this.#query;
    const lastMs = Math.min(lastMsOf(range), fill === 'none' ? heldUntilMs : Infinity);
    let endMs = Math.min(toMs, buckets.endOf(lastMs));
    for (let count = bucketsHint; endMs > range.from.ms;) {
      if (!this.listsEmpty) {
        const last = await this.#history.nearest(narrowed(range, -Infinity, endMs), 'desc');
        if (!last) return;
        endMs = buckets.endOf(last.ms);
      }
      const widthMs = Math.ceil(count * buckets.widthMs);
      const startMs = buckets.startOf(
        widthMs < endMs - range.from.ms ? endMs - widthMs : range.from.ms,
      );
      const rows: BucketRow[] = [];
      const rowsMax = count > bucketsHint ? WINDOW_GROWTH * bucketsHint : Infinity;
      for await (const row of this.ascending(startMs, endMs)) if (rows.push(row) > rowsMax) break;
      if (rows.length > rowsMax) {
        count /= WINDOW_GROWTH;
        continue;
      }
      if (rows.length < bucketsHint / 2) count *= WINDOW_GROWTH;
      yield* rows.reverse();
      endMs = startMs;
    }
  }

  /** Without a fill, only a value that holds gives an empty bucket something to show. */
  #emptyListedUntilMs({ held }: Carry): number {
    if (this.#query.fill !== 'none') return Infinity;
    return this.listsEmpty && held !== undefined ? this.#scope.heldUntilMs : -Infinity;
  }

  #needs(what: AggregateFunction['needs']): boolean {
    return this.#query.functions.some(({ needs }) => needs === what);
  }

  /** A fill that looks back needs the last bucket with readings before the first that is listed. */
  async #startOfReading(fromMs: number): Promise<number> {
    const [{ range }, { fill }] = [this.#scope, this.#query];
    if (fromMs <= range.from.ms || fill === 'none' || fill === 'null') return fromMs;
    const last = await this.#history.nearest(narrowed(range, this.#knownFromMs, fromMs), 'desc');
    return last ? this.#buckets.startOf(last.ms) : fromMs;
  }

  async #carriedInto(read: TimeRange): Promise<[Carry, Neighbour['value']]> {
    const { functions, fill } = this.#query;
    const fills = (kind: AggregateFunction['measures']): boolean =>
      fill === 'previous' && functions.some(({ measures }) => measures === kind);
    const earlier = { from: ALL_TIME.from, to: narrowed(read, this.#knownFromMs, Infinity).from };
    const [number, reading] = await Promise.all([
      this.#needs('held') || fills('level') ? this.#history.lastNumber(earlier) : undefined,
      fills('reading') ? this.#history.nearest(earlier, 'desc') : undefined,
    ]);
    const held = number && numberOf(number.value!);
    const { from } = narrowed(this.#scope.range, this.#knownFromMs, Infinity);
    const isInRange = number && compareInstants(number, from) >= 0;
    return [{ held, counter: isInRange ? held : undefined }, reading?.value];
  }

  /** Pages with the summary of each bucket that has readings, and then undefined for the end. */
  async *#occupiedThenEnd(read: TimeRange): AsyncGenerator<(Summary | undefined)[]> {
    yield* joinParts(this.#parts(read), (ms) => this.#buckets.endOf(ms));
    yield [undefined];
  }

  /** Pages of summaries in time order, each of which lies within one bucket. */
  async *#parts(read: TimeRange): AsyncGenerator<Summary[]> {
    const [buckets, { occupied }, { functions, bucketsHint }] = [
      this.#buckets,
      this.#scope,
      this.#query,
    ];
    const options = {
      isCoarse: buckets.isCoarse,
      withValues: functions.some(({ measures }) => measures === 'reading'),
      intervalsHint: bucketsHint,
    };
    const untilMs = Math.min(lastMsOf(read), occupied ? lastMsOf(occupied) : -Infinity) + 1;
    for (let ms = Math.max(read.from.ms, occupied?.from.ms ?? 0); ms < untilMs;) {
      const grid = buckets.gridAt(ms);
      const part = narrowed(read, ms, Math.min(grid.untilMs, untilMs));
      yield* this.#history.summaries(part, grid, options);
      ms = grid.untilMs;
    }
  }

  #facts(ms: number, summary: Summary, carry: Carry, distribution?: Distribution): BucketFacts {
    const fromMs = Math.max(ms, this.#scope.range.from.ms, this.#knownFromMs);
    const toMs = Math.min(this.#buckets.endOf(ms), this.#scope.heldUntilMs);
    return { summary, fromMs, toMs, held: carry.held, counter: carry.counter, distribution };
  }
}
