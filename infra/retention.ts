/**
 * Decides at a start whether TIDEWELL_RETENTION may replace the retention on record. Shortening it
 * deletes readings for good, and a typo or a stale environment is enough to ask for that.
 */
import type { Logger } from '../services/log.ts';
import { HOST_TIME_MS_MIN } from '../services/store/clock-mark.ts';
import { concurrently } from '../services/store/concurrently.ts';
import { StoreDamagedError } from '../services/store/errors.ts';
import { recordedAs } from '../services/store/retention.ts';
import type { SensorRecord, Store } from '../services/store/store.ts';
import { TIME_MS_MAX } from '../services/store/time-range.ts';

export const APPLY_RETENTION = '--apply-retention';
const SENSORS_PER_PAGE = 1000;
const READS_IN_FLIGHT_MAX = 32;
const UNITS = Object.entries({ y: 365 * 86_400, d: 86_400, h: 3600, m: 60, s: 1 });

export interface RetentionRequest {
  /** Undefined keeps everything. */
  readonly retentionMs: number | undefined;
  /** Whether this process is one role beside others, and not the whole product. */
  readonly isRole: boolean;
  readonly isConfirmed: boolean;
}

function spelled(ms: number | undefined): string {
  if (ms === undefined) return 'ever';
  const [unit, seconds] = UNITS.find(([, seconds]) => ms % (1000 * seconds) === 0)!;
  return `${ms / 1000 / seconds}${unit}`;
}

/** Describes some reading before `toMs` that has not expired yet, if there is one. */
async function findReadingBefore(store: Store, toMs: number): Promise<string | undefined> {
  let found: string | undefined;
  const look = async (record: SensorRecord): Promise<void> => {
    if (found) return;
    for await (const { ms } of store.readings(record, { to: { ms: toMs, nanos: 0 }, limit: 1 })) {
      const [sensor, device] = [record.sensor, record.device].map((name) => JSON.stringify(name));
      found ??= `such as that of ${sensor} of ${device} at ${new Date(ms[0]!).toISOString()}`;
    }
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
async function checkChange(store: Store, wantedMs: number | undefined, isRole: boolean) {
  const { retention } = store;
  const conflict = `TIDEWELL_RETENTION is ${spelled(wantedMs)}, but the store keeps readings for ${spelled(retention.ms)}`;
  if (isRole && (retention.ms !== undefined || !(await isEmpty(store)))) {
    throw new Error(
      `${conflict}: unset it to follow the store, or add ${APPLY_RETENTION} to change it for all processes and delete what is older`,
    );
  }
  if ((wantedMs ?? Infinity) > (retention.ms ?? Infinity)) return;
  const isInDoubt = isClockInDoubt(store);
  const example = await findReadingBefore(
    store,
    isInDoubt ? TIME_MS_MAX : retention.fromMsUnder(wantedMs),
  );
  if (example === undefined) return;
  const undo = retention.ms === undefined ? 'unset it' : `set it to ${spelled(retention.ms)}`;
  const risk = isInDoubt ? 'the clock is in doubt, so the change could' : 'the change would';
  throw new Error(
    `${conflict}, and ${risk} delete readings, ${example}: start once with ${APPLY_RETENTION} to delete them, or ${undo}`,
  );
}

export async function settleRetention(
  store: Store,
  { retentionMs, isRole, isConfirmed }: RetentionRequest,
  logger: Logger,
): Promise<void> {
  const [wantedMs, formerMs] = [recordedAs(retentionMs), store.retention.ms];
  if (wantedMs === formerMs) return;
  if (!isConfirmed) {
    if (isRole && wantedMs === undefined) return;
    await checkChange(store, wantedMs, isRole);
  }
  await store.retention.record(wantedMs);
  logger.info(
    `readings are now kept for ${spelled(wantedMs)}, instead of for ${spelled(formerMs)}`,
  );
}
