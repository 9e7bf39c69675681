/**
 * Decides at a start whether TIDEWELL_RETENTION and TIDEWELL_ROLLUP_RETENTION may replace what is on
 * record. Shortening one deletes data for good, and a typo or a stale environment is enough to ask for that.
 */
import type { Logger } from '../services/log.ts';
import { HOST_TIME_MS_MIN } from '../services/store/clock-mark.ts';
import { concurrently } from '../services/store/concurrently.ts';
import { StoreDamagedError } from '../services/store/errors.ts';
import { recordedAs, type Retention } from '../services/store/retention.ts';
import type { SensorRecord, Store } from '../services/store/store.ts';
import { ALL_TIME, narrowed, TIME_MS_MAX } from '../services/store/time-range.ts';

export const APPLY_RETENTION = '--apply-retention';
const SENSORS_PER_PAGE = 1000;
const READS_IN_FLIGHT_MAX = 32;
const UNITS = Object.entries({ y: 365 * 86_400, d: 86_400, h: 3600, m: 60, s: 1 });

export interface RetentionRequest {
  /** Undefined keeps everything. */
  readonly retentionMs: number | undefined;
  readonly rollupRetentionMs?: number | undefined;
  /** Whether this process is one role beside others, and not the whole product. */
  readonly isRole: boolean;
  readonly isConfirmed: boolean;
}

function spelled(ms: number | undefined): string {
  if (ms === undefined) return 'ever';
  const [unit, seconds] = UNITS.find(([, seconds]) => ms % (1000 * seconds) === 0)!;
  return `${ms / 1000 / seconds}${unit}`;
}

/** One of the two things that a setting keeps. */
interface Kept {
  readonly setting: string;
  readonly things: string;
  readonly retention: Retention;
  /** The time of a sensor's first, if that is before `toMs`. */
  firstBefore(sensor: SensorRecord, toMs: number): Promise<number | undefined>;
}

function keptBy(store: Store): [readings: Kept, rollups: Kept] {
  const { rollups } = store;
  const { policy } = rollups;
  return [
    {
      setting: 'TIDEWELL_RETENTION',
      things: 'readings',
      retention: store.retention,
      async firstBefore(sensor, toMs) {
        const page = await store.readings(sensor, { to: { ms: toMs, nanos: 0 }, limit: 1 }).next();
        return page.done ? undefined : page.value.ms[0];
      },
    },
    {
      setting: 'TIDEWELL_ROLLUP_RETENTION',
      things: 'rollups',
      retention: policy.retention,
      async firstBefore({ id }, toMs) {
        // Expired readings that await their rollup count too. A rollup of live readings is no loss.
        const range = narrowed(ALL_TIME, policy.rollupsFromMs, Math.min(toMs, policy.wholeFromMs));
        for await (const [first] of rollups.fullest(id, range)) if (first) return first.startMs;
        return undefined;
      },
    },
  ];
}

/** Describes one of them before `toMs` that has not expired yet, if there is one. */
async function findBefore(store: Store, kept: Kept, toMs: number): Promise<string | undefined> {
  let found: string | undefined;
  const look = async (record: SensorRecord): Promise<void> => {
    const ms = found ? undefined : await kept.firstBefore(record, toMs);
    if (ms === undefined) return;
    const [sensor, device] = [record.sensor, record.device].map((name) => JSON.stringify(name));
    found ??= `such as that of ${sensor} of ${device} at ${new Date(ms).toISOString()}`;
  };
  try {
    for await (const sensors of store.sensors({ pageRows: SENSORS_PER_PAGE })) {
      await concurrently(sensors, READS_IN_FLIGHT_MAX, look);
      if (found) break;
    }
  } catch (error) {
    if (!(error instanceof StoreDamagedError)) throw error;
    found ??= 'if there are any in the damaged part of the store';
  }
  return found;
}

async function isEmpty(store: Store): Promise<boolean> {
  for await (const sensors of store.sensors({ pageRows: 1 })) if (sensors.length > 0) return false;
  return true;
}

/** What such a clock shows as young may expire the moment that it is set, or has caught up. */
function isClockInDoubt({ retention, health }: Store): boolean {
  return (
    retention.fromMsUnder(0) < HOST_TIME_MS_MIN ||
    health.troubles.some(({ name }) => name === 'clock')
  );
}

/** Throws, with the remedy, if the change is not one to make unasked. */
async function checkChange(
  store: Store,
  kept: Kept,
  wantedMs: number | undefined,
  isRole: boolean,
) {
  const { setting, things, retention } = kept;
  const conflict = `${setting} is ${spelled(wantedMs)}, but the store keeps ${things} for ${spelled(retention.ms)}`;
  if (isRole && (retention.ms !== undefined || !(await isEmpty(store)))) {
    throw new Error(
      `${conflict}: unset it to follow the store, or add ${APPLY_RETENTION} to change it for all processes and delete what is older`,
    );
  }
  if ((wantedMs ?? Infinity) > (retention.ms ?? Infinity)) return;
  const isInDoubt = isClockInDoubt(store);
  const example = await findBefore(
    store,
    kept,
    isInDoubt ? TIME_MS_MAX : retention.fromMsUnder(wantedMs),
  );
  if (example === undefined) return;
  const undo = retention.ms === undefined ? 'unset it' : `set it to ${spelled(retention.ms)}`;
  const risk = isInDoubt ? 'the clock is in doubt, so the change could' : 'the change would';
  throw new Error(
    `${conflict}, and ${risk} delete ${things}, ${example}: start once with ${APPLY_RETENTION} to delete them, or ${undo}`,
  );
}

/** The retention that is to hold. */
async function settle(
  store: Store,
  kept: Kept,
  settingMs: number | undefined,
  { isRole, isConfirmed }: RetentionRequest,
): Promise<number | undefined> {
  const wantedMs = recordedAs(settingMs);
  if (wantedMs === kept.retention.ms || isConfirmed) return wantedMs;
  if (isRole && wantedMs === undefined) return kept.retention.ms;
  await checkChange(store, kept, wantedMs, isRole);
  return wantedMs;
}

export async function settleRetention(
  store: Store,
  request: RetentionRequest,
  logger: Logger,
): Promise<void> {
  const [readings, rollups] = keptBy(store);
  const readingsMs = await settle(store, readings, request.retentionMs, request);
  const rollupsMs = await settle(store, rollups, request.rollupRetentionMs, request);
  const changes = (
    [
      [readings, readingsMs],
      [rollups, rollupsMs],
    ] as const
  )
    .filter(([{ retention }, ms]) => ms !== retention.ms)
    .map(
      ([{ things, retention }, ms]) =>
        `${things} are now kept for ${spelled(ms)}, instead of for ${spelled(retention.ms)}`,
    );
  if (changes.length === 0) return;
  await store.rollups.policy.keep({ readingsMs, rollupsMs });
  for (const change of changes) logger.info(change);
}
