/** The write side of the store, as ingest sees it. Nothing here waits, except `commit`. */
import type { DeadLetter, Value } from '../reading.ts';
import type { ClockMark } from './clock-mark.ts';
import type { Companion } from './companion.ts';

/** The store's handle on a device's name. It outlasts every edit, so callers may cache it. */
export interface DeviceHandle {
  readonly name: string;
}

/** The store's handle on a sensor's name. It outlasts every edit, so callers may cache it. */
export interface SensorHandle {
  readonly device: DeviceHandle;
  readonly name: string;
}

/** Readings and dead letters that are committed together. For one sensor and time, the last wins. */
export interface WriteBatch {
  /** The memory that the batch holds, roughly. */
  readonly bytes: number;
  readonly readings: number;
  add(sensor: SensorHandle, ms: number, nanos: number, value: Value, bad?: boolean): void;
  /** Gives each sensor a good reading of one time, from `numbers[first]` on, with no allocation for any. */
  addNumbers(
    sensors: readonly SensorHandle[],
    ms: number,
    nanos: number,
    numbers: Float64Array,
    first: number,
  ): void;
  /** Notes that a message came from the device, and whether its clock was wrong. */
  seen(device: DeviceHandle, arrivalMs: number, wrongClock: boolean): void;
  setUnit(sensor: SensorHandle, unit: string): void;
  setDisplayName(sensor: SensorHandle, displayName: string): void;
  /** Counts only for a device that is not on disk yet. Tags that a user has set outrank them. */
  setFirstTags(device: DeviceHandle, tags: readonly string[]): void;
  /** `Notes` shows it at once. It must be fit for JSON and never change; undefined forgets the key. */
  setNote(key: string, value: unknown): void;
  /** Copies the payload. */
  addDeadLetter(letter: DeadLetter): void;
  /** Has other rows written as part of its commit. */
  attach(companion: Companion): void;
}

/** What device formats know across messages and restarts. */
export interface Notes {
  /** The memory that they take, roughly. */
  readonly bytes: number;
  get(key: string): unknown;
  /** What setting this note would add to `bytes`. */
  growth(key: string, value: unknown): number;
}

export interface Writer {
  readonly notes: Notes;
  /** How many more sensors may be registered. */
  readonly sensorsLeft: number;
  /** Rises with each edit. A cached handle may then be of a sensor that is new once more. */
  readonly edition: number;
  /** The latest arrival time that any stored message has had: how far the host's clock has got. */
  readonly clockHighWaterMs: number;
  /** What this host's clock has shown. Changes to it are stored with the commits. */
  readonly clockMark: ClockMark;
  /** Readings before this are too old to be kept; -Infinity if all are kept. Cheap to read. */
  readonly retainedFromMs: number;
  findSensor(device: string, sensor: string): SensorHandle | undefined;
  /** Finds or adds a sensor. Its registry row is durable no later than its first reading. */
  registerSensor(device: string, sensor: string): SensorHandle;
  newBatch(): WriteBatch;
  /**
   * Makes one attempt, and resolves once the whole batch is on disk; the batch must not be used
   * after that. After a rejection the same batch may be committed again, any number of times.
   * Callers keep one commit in flight, which is what keeps a sensor's writes in order.
   */
  commit(batch: WriteBatch): Promise<void>;
}
