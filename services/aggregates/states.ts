/** How long a sensor has had each of its values, bucket by bucket: run hours and downtime. */
import type { Value } from '../reading.ts';
import type { History } from '../store/history.ts';
import { ALL_TIME, narrowed } from '../store/time-range.ts';
import type { Buckets } from './buckets.ts';
import type { Scope } from './scope.ts';

export const STATES_PER_BUCKET_MAX = 1_000;
const STATES_LENGTH_MAX = 4 * 1024 * 1024;

export class TooManyStatesError extends Error {}

export interface StateTime {
  /** The bucket's start. */
  readonly ms: number;
  /** Null is the time for which the sensor had been silent for too long. */
  readonly value: Value | null;
  heldMs: number;
  /** How often the sensor changed to it. */
  entries: number;
}

/** Adds up states in time order, and gives out each bucket once it is past. */
class Tally {
  readonly #buckets: Buckets;
  readonly #states = new Map<Value | null, StateTime>();
  #length = 0;
  #value: Value | null | undefined;
  #nowMs: number;
  #startMs: number;
  #endMs: number;

  constructor(buckets: Buckets, fromMs: number, value: Value | null | undefined) {
    this.#buckets = buckets;
    this.#value = value;
    this.#nowMs = fromMs;
    [this.#startMs, this.#endMs] = [buckets.startOf(fromMs), buckets.endOf(fromMs)];
  }

  /** Whether a change at this time needs more than the next change would do anyway. */
  changes(value: Value | null, ms: number): boolean {
    return value !== this.#value || ms >= this.#endMs;
  }

  /** Holds the present state until a time. */
  *until(ms: number): Generator<StateTime> {
    while (this.#nowMs < ms) {
      const toMs = this.#value === undefined ? ms : Math.min(ms, this.#endMs);
      if (this.#value !== undefined) this.#state().heldMs += toMs - this.#nowMs;
      this.#nowMs = toMs;
      if (toMs < this.#endMs) return;
      yield* this.close();
      [this.#startMs, this.#endMs] = [this.#buckets.startOf(toMs), this.#buckets.endOf(toMs)];
    }
  }

  *change(value: Value | null, ms: number): Generator<StateTime> {
    yield* this.until(ms);
    if (value === this.#value) return;
    this.#value = value;
    this.#state().entries++;
  }

  *close(): Generator<StateTime> {
    yield* this.#states.values();
    this.#states.clear();
    this.#length = 0;
  }

  #state(): StateTime {
    const value = this.#value as Value | null;
    let state = this.#states.get(value);
    if (state) return state;
    this.#length += typeof value === 'string' ? value.length : 0;
    if (this.#states.size === STATES_PER_BUCKET_MAX || this.#length > STATES_LENGTH_MAX) {
      throw new TooManyStatesError();
    }
    this.#states.set(value, (state = { ms: this.#startMs, value, heldMs: 0, entries: 0 }));
    return state;
  }
}

/** From the bucket that starts at `fromMs`. A value counts for at most `timeoutMs` after it is sent. */
export async function* stateTimes(
  history: History,
  scope: Scope,
  buckets: Buckets,
  { fromMs, timeoutMs }: { readonly fromMs: number; readonly timeoutMs: number },
): AsyncGenerator<StateTime> {
  const range = narrowed(scope.range, Math.max(fromMs, history.knownFromMs(false)), Infinity);
  const carried = await history.nearest({ from: ALL_TIME.from, to: range.from }, 'desc');
  let silentFromMs = carried ? carried.ms + timeoutMs : Infinity;
  const tally = new Tally(
    buckets,
    range.from.ms,
    silentFromMs < range.from.ms ? null : carried?.value,
  );
  for await (const { ms, values, bad } of history.readings(range)) {
    for (let row = 0; row < values.length; row++) {
      if (bad[row] !== 0) continue;
      if (ms[row]! > silentFromMs) yield* tally.change(null, silentFromMs);
      if (tally.changes(values[row]!, ms[row]!)) yield* tally.change(values[row]!, ms[row]!);
      silentFromMs = ms[row]! + timeoutMs;
    }
  }
  if (scope.heldUntilMs > silentFromMs) yield* tally.change(null, silentFromMs);
  yield* tally.until(scope.heldUntilMs);
  yield* tally.close();
}
