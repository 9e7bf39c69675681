/** Loads a sensor's history: its readings if they are few enough to draw, and else buckets. */
import { ApiError, get, getAll, type Query } from '../api/client.ts';
import type { List, Reading, Sensor, SensorName, Value } from '../api/types.ts';
import type { Span } from '../time/range.ts';
import { isQuantity, NEIGHBOURS, type Sample, sampleOf } from './samples.ts';
import { type Stretch, stretchesOfBuckets, type TimeInState } from './stretches.ts';

/** Readings are drawn one by one up to this many for each bucket that would be drawn instead. */
export const READINGS_PER_BUCKET_MAX = 2;
const STATES_MAX = 10_000;
/** The charts of one device ask for its sensors at about the same time. */
const SENSORS_SHARED_MS = 500;

export interface History {
  about: Sensor | undefined;
  isState: boolean;
  /** 0 if the samples are readings. */
  everyMs: number;
  /** With some readings on either side of the range: a line reaches the edge, unless in a gap. */
  samples: Sample[];
  /** Of a state in buckets. */
  stretches?: Stretch[];
}

interface Buckets extends List<{
  ts: string;
  count: number;
  min: Value | null;
  max: Value | null;
  avg: Value | null;
  last: Value;
}> {
  /** Absent if the range is one bucket. */
  every?: string;
  everyMs?: number;
}

export interface HistoryRequest extends Span {
  points: number;
  zone: string;
  nowMs: number;
}

const sensorLists = new Map<string, Promise<Sensor[]>>();

function sensorsOf(device: string): Promise<Sensor[]> {
  let list = sensorLists.get(device);
  if (!list) {
    list = getAll<Sensor>('sensors', { device });
    sensorLists.set(device, list);
    setTimeout(() => sensorLists.delete(device), SENSORS_SHARED_MS);
  }
  return list;
}

const toNumber = (value: Value | null): number | null => (value === null ? null : Number(value));
const areStates = (values: Value[]): boolean =>
  values.filter(isQuantity).length < values.length / 2;

/** Undefined for text that hardly ever repeats, such as log lines, which has too many to add up. */
export async function timeInStates(
  query: Query,
  signal: AbortSignal,
): Promise<TimeInState[] | undefined> {
  try {
    const page = await get<List<TimeInState>>('states', { ...query, limit: STATES_MAX }, signal);
    return page.next ? undefined : page.data;
  } catch (error) {
    if (error instanceof ApiError && error.status === 400 && error.parameter === 'sensor')
      return undefined;
    throw error;
  }
}

export async function loadHistory(
  { device, sensor }: SensorName,
  { fromMs, toMs, points, zone, nowMs }: HistoryRequest,
  signal: AbortSignal,
): Promise<History> {
  const range = { device, sensor, from: Math.floor(fromMs), to: Math.ceil(toMs) };
  const readings = async (query: object): Promise<Reading[]> =>
    (await get<List<Reading>>('readings', { device, sensor, ...query }, signal)).data;
  const [sensors, buckets] = await Promise.all([
    sensorsOf(device),
    get<Buckets>(
      'aggregates',
      { ...range, points, tz: zone, fn: 'count,min,max,avg,last' },
      signal,
    ),
  ]);
  const about = sensors.find((other) => other.sensor === sensor);
  const filled = buckets.data.filter(({ count }) => count > 0);
  const count = filled.reduce((sum, bucket) => sum + bucket.count, 0);
  const limit = READINGS_PER_BUCKET_MAX * points;

  if (count <= limit) {
    const [before, within, after] = await Promise.all([
      readings({ to: range.from, order: 'desc', limit: NEIGHBOURS }),
      // With room for bad readings, which the buckets do not count.
      readings({ ...range, limit: 2 * limit }),
      toMs >= nowMs && count > 0 ? [] : readings({ from: range.to, limit: NEIGHBOURS }),
    ]);
    // Fewer than were counted: the readings have expired, and only their summaries are left.
    if (within.length >= count && within.length < 2 * limit) {
      const all = [...before.reverse(), ...within, ...after];
      return {
        about,
        isState: areStates(all.map(({ value }) => value)),
        everyMs: 0,
        samples: all.map(sampleOf),
      };
    }
  }

  const { every, everyMs = toMs - fromMs } = buckets;
  const samples = filled.map(({ ts, count, avg, min, max }) => ({
    ms: Date.parse(ts),
    widthMs: everyMs,
    count,
    mean: toNumber(avg),
    min: toNumber(min),
    max: toNumber(max),
  }));
  const isState = areStates(filled.map(({ last }) => last));
  if (!isState) return { about, isState, everyMs, samples };
  const known = (await timeInStates({ ...range, every, tz: zone }, signal)) ?? [];
  // Where only rollups are left, or states are too many to add up, a bucket shows its last one.
  const knownFromMs = known.reduce((ms, { ts }) => Math.min(ms, Date.parse(ts)), nowMs);
  const states = filled
    .filter(({ ts, last }) => last !== null && Date.parse(ts) < knownFromMs)
    .map(({ ts, last }): TimeInState => ({ ts, value: last, seconds: everyMs / 1000, entries: 1 }))
    .concat(known);
  return {
    about,
    isState,
    everyMs,
    samples,
    stretches: stretchesOfBuckets(states, samples, everyMs, Math.min(toMs, nowMs)),
  };
}
