/**
 * What a watch learns from the store rather than from the live feed: the readings that came while
 * nobody was watching, and whether its device still exists.
 *
 * The store does not say which readings were backfill. One counts here only if its time is recent
 * enough for the occasion, and if its device has sent a message at about that time or since.
 */
import type { Instant } from '../reading.ts';
import { readingAt, type Reading } from '../store/paths.ts';
import type { ReadingQuery } from '../store/readings.ts';
import type { DeviceRecord, SensorRecord, Store } from '../store/store.ts';
import { ALL_TIME } from '../store/time-range.ts';
import { CLOCK_SLACK_MS, type Watch } from './watch.ts';

/** Of more than this, only the newest is judged too. */
const REPLAYED_READINGS_MAX = 10_000;
/**
 * Any process takes over within seconds, so this far into a gap none was left to store a reading.
 * Those with later times came after the outage, from a broker's queue or a gateway's buffer.
 */
const GAP_HEARD_MS_MAX = 120_000;

export interface Gap {
  readonly fromMs: number;
  /** For a watch that is new: the sensor's present value counts, though it is older. */
  readonly takesPresent: boolean;
}

export interface Sources {
  readonly store: Store;
  readonly backfillAfterMs: number;
  /** When Tidewell could hear devices again, after its last outage. */
  readonly listeningSinceMs: number;
}

const at = (ms: number): Instant => ({ ms, nanos: 0 });

async function* readings(store: Store, sensor: SensorRecord, query: ReadingQuery) {
  for await (const page of store.readings(sensor, query)) {
    yield page.values.map((_, row) => readingAt(page, row));
  }
}

/** A time from a clock that had leapt ahead says nothing. */
function lastSeenOf({ lastSeenMs }: DeviceRecord): number | undefined {
  return lastSeenMs !== undefined && lastSeenMs < Date.now() + CLOCK_SLACK_MS
    ? lastSeenMs
    : undefined;
}

/** Ends the watch's alert if what it watches is gone, and otherwise gives the records of that. */
export async function lookUp(
  store: Store,
  watch: Watch,
): Promise<[DeviceRecord, SensorRecord | undefined] | undefined> {
  const { readings: before, rule } = watch;
  const [device, sensor] = await Promise.all([
    store.findDevice(watch.device),
    rule.sensor === undefined ? undefined : store.findSensor(watch.device, rule.sensor),
  ]);
  if (!device || (rule.sensor !== undefined && !sensor)) {
    if (watch.readings === before) watch.reset();
    return undefined;
  }
  if (rule.sensor === undefined) {
    const seenMs = lastSeenOf(device);
    if (seenMs === undefined) watch.heardMs ??= Date.now();
    else watch.hear(seenMs);
  }
  return [device, sensor];
}

function hearSensor(watch: Watch, latest: Reading | undefined, seenMs: number, lagMs: number) {
  if (watch.state.firing) {
    if (latest && !latest.bad) watch.hear(Math.min(seenMs, latest.ms));
  } else {
    // The latest moment at which that reading can have come, if the device's clock is behind.
    watch.hear(Math.min(seenMs, (latest?.ms ?? Infinity) + lagMs));
  }
}

async function primeRate(store: Store, sensor: SensorRecord, watch: Watch, fromMs: number) {
  for (const toMs of [fromMs - watch.window!.spanMs, fromMs]) {
    const query = { to: at(toMs), order: 'desc', limit: 1 } as const;
    for await (const page of readings(store, sensor, query)) page.forEach((r) => watch.prime(r));
  }
}

/** The parts of a gap whose readings can have been live when they were stored. */
function liveSpans({ fromMs }: Gap, sources: Sources): [fromMs: number, toMs: number][] {
  const heardUntilMs = fromMs + GAP_HEARD_MS_MAX;
  const liveAgainMs = sources.listeningSinceMs - sources.backfillAfterMs;
  if (liveAgainMs <= heardUntilMs) return [[fromMs, ALL_TIME.to.ms]];
  return [
    [fromMs, heardUntilMs],
    [liveAgainMs, ALL_TIME.to.ms],
  ];
}

export async function catchUp(sources: Sources, watch: Watch, gap: Gap): Promise<void> {
  const { store, backfillAfterMs } = sources;
  const [device, sensor] = (await lookUp(store, watch)) ?? [];
  if (!device || !sensor) return;
  const [latest] = await store.latest([sensor]);
  const seenMs = lastSeenOf(device);
  if (watch.isForSilence) {
    if (seenMs === undefined) watch.heardMs ??= Date.now();
    else hearSensor(watch, latest, seenMs, backfillAfterMs);
    return;
  }
  if (!latest || seenMs === undefined || latest.ms > seenMs + CLOCK_SLACK_MS) return;
  if (watch.window) await primeRate(store, sensor, watch, gap.fromMs);
  if (latest.ms >= gap.fromMs) {
    for (const [fromMs, toMs] of liveSpans(gap, sources)) {
      const query = { from: at(fromMs), to: at(toMs), limit: REPLAYED_READINGS_MAX };
      for await (const page of readings(store, sensor, query)) {
        for (const reading of page) watch.replay(reading, Date.now());
      }
      if (latest.ms >= fromMs && latest.ms < toMs) watch.replay(latest, Date.now());
    }
  } else if (gap.takesPresent && !watch.window && latest.ms >= seenMs - backfillAfterMs) {
    watch.read(latest, Date.now());
  }
}
