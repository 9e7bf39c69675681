/**
 * Gives readings their arrival time, and judges the times that devices claim.
 *
 * No two untimed readings of a sensor may get one time, or the second would overwrite the first.
 * The six digits below the millisecond see to that, and are all zero in the usual case:
 *
 *     E WW CCC    E    not zero while the host's clock goes over times that it has shown before
 *                 WW   the worker, so that workers need not talk to each other
 *                 CCC  how many readings the sensor already has in this millisecond
 */
import { randomInt } from 'node:crypto';

const COUNTS = 1000;
const WORKERS = 100;
const ERAS = 10;

/** After a step back of up to this much, arrival times run at half speed until they meet the clock. */
const STEP_ABSORBED_MS_MAX = 3_600_000;
/** Workers' clocks differ a little, and so do a clock and its own reading after NTP has trimmed it. */
const BEHIND_TOLERANCE_MS = 1000;
const DEVICE_TIME_MS_MIN = Date.UTC(2000, 0, 1);
const DEVICE_AHEAD_MS_MAX = 86_400_000;

/** What the clock remembers of one sensor. */
export class Arrivals {
  tick = -1;
  count = 0;
}

export class ArrivalClock {
  /** The arrival time, as of the last `update`. */
  ms = NaN;
  /** Changes whenever `ms` does; unlike it, a small integer, which costs a sensor no memory. */
  private tick = 0;
  private exactMs: number;
  private wallMs: number;
  private highWaterMs: number;
  private era = randomInt(1, ERAS);
  private relivedUntilMs = -Infinity;
  private readonly worker: number;

  /** `highWaterMs` is the latest arrival time in the store. */
  constructor(highWaterMs: number, worker = 0) {
    if (!Number.isInteger(worker) || worker < 0 || worker >= WORKERS) {
      throw new RangeError(`a worker's number must be from 0 to ${WORKERS - 1}, not ${worker}`);
    }
    this.worker = worker;
    this.highWaterMs = highWaterMs;
    this.exactMs = highWaterMs + 1;
    this.wallMs = Date.now();
    this.follow(this.wallMs);
  }

  /** Reads the host's clock. */
  update(): void {
    const wallMs = Date.now();
    if (wallMs !== this.wallMs) this.follow(wallMs);
  }

  isWrongClock(deviceMs: number): boolean {
    if (deviceMs >= DEVICE_TIME_MS_MIN && deviceMs <= this.wallMs + DEVICE_AHEAD_MS_MAX)
      return false;
    // A host that is behind what it has shown before is in no position to judge.
    return this.wallMs >= this.highWaterMs - BEHIND_TOLERANCE_MS;
  }

  /**
   * Takes one time for a reading of each of the sensors, later than any that they have had. Returns
   * its nanoseconds; read `ms` afterwards, since a full millisecond spills into the next.
   */
  stamp(sensors: readonly Arrivals[]): number {
    let count = 0;
    for (const sensor of sensors) {
      if (sensor.tick === this.tick && sensor.count > count) count = sensor.count;
    }
    if (count === COUNTS) {
      this.moveTo(this.ms + 1);
      count = 0;
    }
    for (const sensor of sensors) {
      sensor.tick = this.tick;
      sensor.count = count + 1;
    }
    const era = this.ms <= this.relivedUntilMs ? this.era : 0;
    return (era * WORKERS + this.worker) * COUNTS + count;
  }

  private follow(wallMs: number): void {
    const elapsedMs = Math.max(0, wallMs - this.wallMs);
    this.wallMs = wallMs;
    this.highWaterMs = Math.max(this.highWaterMs, wallMs);
    if (this.exactMs - wallMs <= STEP_ABSORBED_MS_MAX) {
      return this.moveTo(Math.max(wallMs, this.exactMs + elapsedMs / 2));
    }
    // So large a step is a clock being put right. Ignoring it would keep times wrong for as long.
    this.relivedUntilMs = Math.max(this.relivedUntilMs, this.exactMs);
    this.era = (this.era % (ERAS - 1)) + 1;
    this.moveTo(wallMs);
  }

  private moveTo(exactMs: number): void {
    this.exactMs = exactMs;
    if (Math.floor(exactMs) === this.ms) return;
    this.ms = Math.floor(exactMs);
    // A sensor that meets its old tick again after the wrap only gets digits that it did not need.
    this.tick = (this.tick + 1) & 0x3fffffff;
  }
}
