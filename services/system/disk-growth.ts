/**
 * How fast the data grows, from the size of the SSTables hour by hour over the last week. The log is
 * left out, since it is reused, so growth shows only once a flush has been seen.
 */
import type { DiskSample } from '../store/engine-status.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const SLOTS = 7 * 24;
const MEASURED_MS_MIN = HOUR_MS;

export const SAMPLE_INTERVAL_MS = HOUR_MS;

export const slotOf = (ms: number): number => Math.floor(ms / SAMPLE_INTERVAL_MS) % SLOTS;

export interface Growth {
  /** Null until there is something to go by. */
  readonly growthBytesPerDay: number | null;
  readonly measuredMs: number;
  /** Null also while the data does not grow. */
  readonly daysLeft: number | null;
}

export function measureGrowth(
  samples: readonly DiskSample[],
  now: DiskSample,
  roomBytes: number,
): Growth {
  const [oldest = now] = samples
    .filter(({ ms }) => ms <= now.ms && now.ms - ms <= SLOTS * SAMPLE_INTERVAL_MS)
    .sort((a, b) => a.ms - b.ms);
  const measuredMs = now.ms - oldest.ms;
  const grownBytes = now.bytes - oldest.bytes;
  // An unchanged size may only mean that nothing has been flushed yet.
  if (measuredMs < (grownBytes === 0 ? DAY_MS : MEASURED_MS_MIN)) {
    return { growthBytesPerDay: null, measuredMs, daysLeft: null };
  }
  const growthBytesPerDay = Math.round((grownBytes * DAY_MS) / measuredMs);
  const daysLeft = growthBytesPerDay > 0 ? Math.max(0, roomBytes) / growthBytesPerDay : null;
  return { growthBytesPerDay, measuredMs, daysLeft };
}
