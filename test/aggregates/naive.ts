/** Aggregates the slow and obvious way. It shares no code with the product, and takes zones from Intl. */
import { expect } from 'vitest';

const MINUTE_MS = 60_000;
const QUARTER_MS = 15 * MINUTE_MS;
const UNIT_MS = { s: 1000, m: MINUTE_MS, h: 60 * MINUTE_MS, d: 86_400_000, w: 7 * 86_400_000 };
export const ALL_FUNCTIONS =
  'count,min,max,sum,avg,first,last,stddev,twa,integral,increase,p50,p99.9';

export function durationMs(text: string): number {
  return parseInt(text) * (UNIT_MS[text.replace(/^-?\d+/, '')] ?? NaN);
}

const clocks = new Map();
function wallClock(ms: number, timeZone: string): number {
  if (!clocks.has(timeZone)) {
    clocks.set(timeZone, [
      new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }),
      new Map(),
    ]);
  }
  const [format, offsets] = clocks.get(timeZone);
  const quarter = Math.floor(ms / QUARTER_MS);
  if (!offsets.has(quarter)) {
    const [, sign, hours, minutes] = /GMT(?:([+-])(\d\d):(\d\d))?/.exec(format.format(ms));
    offsets.set(quarter, sign ? Number(`${sign}1`) * (60 * +hours + +minutes) * MINUTE_MS : 0);
  }
  return ms + offsets.get(quarter);
}

const gcd = (a, b) => (b === 0 ? a : gcd(b, a % b));

/** Walks along the clock, and notes each time at which a bucket starts. */
function edges(fromMs, toMs, { every, tz = 'UTC', offset = '0s' }): number[] {
  const [widthMs, shiftMs] = [durationMs(every), durationMs(offset)];
  const tickMs = gcd(gcd(QUARTER_MS, widthMs || QUARTER_MS), Math.abs(shiftMs));
  const marginMs = (widthMs || 31 * UNIT_MS.d) + 3 * UNIT_MS.h;
  const place = (ms) => {
    const reading = wallClock(ms, tz) - shiftMs;
    if (every === '1mo')
      return 12 * new Date(reading).getUTCFullYear() + new Date(reading).getUTCMonth();
    return (reading - (every.endsWith('w') ? Date.UTC(2001, 0, 1) : 0)) / widthMs;
  };
  const found = [];
  let ms = Math.floor((fromMs - marginMs) / tickMs) * tickMs;
  for (let furthest = Math.floor(place(ms)); (ms += tickMs) < toMs + marginMs;) {
    const isRound = widthMs <= UNIT_MS.h && Number.isInteger(place(ms));
    if (isRound || Math.floor(place(ms)) > furthest) found.push(ms);
    furthest = Math.max(furthest, Math.floor(place(ms)));
  }
  return found.slice(
    found.findLastIndex((it) => it <= fromMs),
    found.findIndex((it) => it >= toMs) + 1,
  );
}

function asNumber(value): number {
  if (typeof value !== 'string') return Number(value);
  return { ON: 1, OFF: 0 }[value] ?? (/^-?\d+(\.\d+)?$/.test(value) ? Number(value) : NaN);
}

const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

function resultsOf(inside, held, counter, fromMs, toMs) {
  const points = inside.filter(({ number }) => !Number.isNaN(number));
  const numbers = points.map(({ number }) => number);
  const sorted = numbers.toSorted((a, b) => a - b);
  const steps = held === undefined ? points : [{ ms: fromMs, number: held }, ...points];
  const lengths = steps.map(({ ms }, at) => Math.max(0, (steps[at + 1]?.ms ?? toMs) - ms));
  const area = total(steps.map(({ number }, at) => number * lengths[at]));
  const isCovered = numbers.length > 0 || total(lengths) > 0;
  const avg = total(numbers) / numbers.length;
  const percentile = (percent) => {
    const rank = (percent / 100) * (sorted.length - 1);
    return (
      sorted[Math.floor(rank)] + (rank % 1) * (sorted[Math.ceil(rank)] - sorted[Math.floor(rank)])
    );
  };
  const rises = numbers.map((number, at) => {
    const before = at === 0 ? (counter ?? number) : numbers[at - 1];
    return number < before ? number : number - before;
  });
  const ofNumbers = {
    ...{ min: sorted[0], max: sorted.at(-1), sum: total(numbers), avg, increase: total(rises) },
    stddev:
      numbers.length > 1
        ? Math.sqrt(total(numbers.map((it) => (it - avg) ** 2)) / (numbers.length - 1))
        : null,
    ...{ p50: percentile(50), 'p99.9': percentile(99.9) },
  };
  const sent = (it) => (typeof it?.value === 'bigint' ? Number(it.value) : (it?.value ?? null));
  return {
    ...Object.fromEntries(
      Object.entries(ofNumbers).map(([name, it]) => [name, numbers.length ? it : null]),
    ),
    ...{ count: inside.length, first: sent(inside[0]), last: sent(inside.at(-1)) },
    twa: isCovered ? (total(lengths) ? area / total(lengths) : numbers.at(-1)) : null,
    integral: isCovered ? area / 1000 : null,
  };
}

function filled(name, bucket, before, after, fill, carried) {
  if (bucket.count > 0 || ['count', 'twa', 'integral'].includes(name)) return bucket[name];
  if (fill === 'none' || fill === 'null') return null;
  if (name === 'sum' || name === 'increase') return 0;
  if (fill === 'previous') {
    const last = name === 'first' || name === 'last' ? carried : bucket.held;
    return before?.[name] ?? (name === 'stddev' ? null : (last ?? null));
  }
  if (typeof before?.[name] !== 'number' || typeof after?.[name] !== 'number') return null;
  return (
    before[name] + ((after[name] - before[name]) * (bucket.ms - before.ms)) / (after.ms - before.ms)
  );
}

/** `readings` are in time order and in the past. `from` and `to` are milliseconds, if they are given. */
export function naiveAggregates(readings, query) {
  const { from = -Infinity, to = Infinity, fill = 'none', fn = 'avg' } = query;
  const good = readings
    .filter(({ bad }) => !bad)
    .map((it) => ({ ...it, number: asNumber(it.value) }));
  const inRange = good.filter(({ ms }) => ms >= from && ms < to);
  const fromMs = from === -Infinity ? inRange[0]?.ms : from;
  const toMs = to === Infinity ? inRange.at(-1)?.ms + 1 : to;
  if (!(fromMs < toMs)) return [];
  const starts = query.every ? edges(fromMs, toMs, query) : [fromMs, toMs];
  const earlier = good.filter(({ ms }) => ms < fromMs);
  let held = earlier.findLast(({ number }) => !Number.isNaN(number))?.number;
  let [counter, next] = [undefined, 0];
  const buckets = starts.slice(0, -1).map((ms, at) => {
    const first = next;
    while (inRange[next]?.ms < starts[at + 1]) next++;
    const inside = inRange.slice(first, next);
    const endMs = Math.min(starts[at + 1], to === Infinity ? toMs - 1 : to);
    const bucket = { ms, held, ...resultsOf(inside, held, counter, Math.max(ms, fromMs), endMs) };
    counter = inside.findLast(({ number }) => !Number.isNaN(number))?.number ?? counter;
    held = counter ?? held;
    return bucket;
  });
  const names = fn.split(',');
  const isHeld = names.every((name) => name === 'twa' || name === 'integral');
  const occupied = buckets.filter(({ count }) => count > 0);
  const carried = resultsOf(earlier.slice(-1), undefined, undefined, 0, 0).last;
  let passed = 0;
  return buckets.flatMap((bucket) => {
    if (bucket.count > 0) passed++;
    else if (fill === 'none' && !(isHeld && bucket.twa !== null)) return [];
    const results = names.map((name) => [
      name,
      filled(name, bucket, occupied[passed - 1], occupied[passed], fill, carried),
    ]);
    return [{ ts: new Date(bucket.ms).toISOString(), ...Object.fromEntries(results) }];
  });
}

/** Sums in another order differ in their last digits, and nothing else may differ at all. */
export function expectAlike(actual, expected, message = ''): void {
  expect(
    actual.map(({ ts }) => ts),
    message,
  ).toEqual(expected.map(({ ts }) => ts));
  for (const [at, want] of expected.entries()) {
    const isNear = ([name, got]) =>
      typeof got === 'number' && typeof want[name] === 'number'
        ? Math.abs(got - want[name]) <= 1e-9 * Math.max(1, Math.abs(got))
        : got === want[name];
    const entries = Object.entries(actual[at]);
    if (entries.length === Object.keys(want).length && entries.every(isNear)) continue;
    expect(actual[at], message).toEqual(want);
  }
}
