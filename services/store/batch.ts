/** A batch that is being filled. It only gathers; the writer works out what else must be written. */
import type { DeadLetter, Value } from '../reading.ts';
import type { WriterState } from './bookkeeping.ts';
import type { Companion } from './companion.ts';
import { newDeadLetterId } from './dead-letter-id.ts';
import type { NoteBook } from './notes.ts';
import { ROW_BYTES, type ReadingColumns } from './reading-columns.ts';
import type { Device, Sensor } from './registry.ts';
import { NANOS_MAX, TIME_MS_MAX } from './time-range.ts';
import type { DeviceHandle, SensorHandle, WriteBatch } from './writer.ts';

const OTHER_ROW_OVERHEAD_BYTES = 256;

export interface NumberedDeadLetter extends DeadLetter {
  /** Chosen once, so that a retry writes the same row. */
  readonly id: Buffer;
}

/** A time that is no key would fail its whole batch on every retry, so it is refused at the door. */
function checkTime(ms: number, nanos: number): void {
  const validMs = Math.abs(ms) <= TIME_MS_MAX && Math.floor(ms) === ms;
  if (validMs && nanos >>> 0 === nanos && nanos <= NANOS_MAX) return;
  throw new RangeError(`${ms} ms and ${nanos} ns is not a time that can be stored`);
}

export class Batch implements WriteBatch {
  readonly deadLetters: NumberedDeadLetter[] = [];
  readonly companions: Companion[] = [];
  /** Devices whose row must be on disk with this batch. */
  readonly flaggedDevices: Device[] = [];
  /** The JSON of each note that it sets. */
  notes: Map<string, string> | undefined;
  /** From 1, in the order in which the writer's batches were made. */
  readonly serial: number;
  readonly #state: WriterState;
  readonly #noteBook: NoteBook;
  #columns: ReadingColumns | undefined;
  #otherRowsBytes = 0;
  /** The size at the commit, which callers may still ask for after it. */
  #committed = { readings: 0, bytes: 0 };

  constructor(columns: ReadingColumns, serial: number, state: WriterState, notes: NoteBook) {
    this.#noteBook = notes;
    this.#columns = columns;
    this.serial = serial;
    this.#state = state;
  }

  get columns(): ReadingColumns {
    if (!this.#columns) throw new Error('the batch has already been committed');
    return this.#columns;
  }

  get readings(): number {
    return this.#columns ? this.#columns.length : this.#committed.readings;
  }

  get bytes(): number {
    const columns = this.#columns;
    if (!columns) return this.#committed.bytes;
    return columns.length * ROW_BYTES + columns.sparseBytes + this.#otherRowsBytes;
  }

  add(sensor: SensorHandle, ms: number, nanos: number, value: Value, bad = false): void {
    checkTime(ms, nanos);
    this.columns.add((sensor as Sensor).number, ms, nanos, value, bad);
  }

  addNumbers(
    sensors: readonly SensorHandle[],
    ms: number,
    nanos: number,
    numbers: Float64Array,
    first: number,
  ): void {
    checkTime(ms, nanos);
    this.columns.addNumbers(sensors as readonly Sensor[], ms, nanos, numbers, first);
  }

  seen(device: DeviceHandle, arrivalMs: number, wrongClock: boolean): void {
    (device as Device).seenInBatch = this.serial;
    if (this.#state.activity.note(device as Device, arrivalMs, wrongClock)) {
      this.flaggedDevices.push(device as Device);
    }
  }

  setUnit(handle: SensorHandle, unit: string): void {
    const sensor = handle as Sensor;
    this.#state.registry.labelledInBatch[sensor.number] = this.serial;
    if (sensor.unit === unit) return;
    sensor.unit = unit;
    this.#state.relabelled.add(sensor);
  }

  setDisplayName(handle: SensorHandle, displayName: string): void {
    const sensor = handle as Sensor;
    this.#state.registry.labelledInBatch[sensor.number] = this.serial;
    if (sensor.displayName === displayName) return;
    sensor.displayName = displayName;
    this.#state.relabelled.add(sensor);
  }

  setFirstTags(handle: DeviceHandle, tags: readonly string[]): void {
    const device = handle as Device;
    if (!device.stored) device.firstTags ??= JSON.stringify(tags);
  }

  setNote(key: string, value: unknown): void {
    const json = this.#noteBook.set(key, value);
    (this.notes ??= new Map()).set(key, json);
    this.#otherRowsBytes += OTHER_ROW_OVERHEAD_BYTES + 2 * (key.length + json.length);
  }

  addDeadLetter(letter: DeadLetter): void {
    const { arrival, topic, payload, reason, sender, owner, clientId } = letter;
    checkTime(arrival.ms, arrival.nanos);
    this.deadLetters.push({
      id: newDeadLetterId(arrival),
      arrival: { ms: arrival.ms, nanos: arrival.nanos },
      topic,
      payload: Buffer.from(payload),
      reason,
      sender,
      owner,
      clientId,
    });
    this.#otherRowsBytes +=
      OTHER_ROW_OVERHEAD_BYTES +
      payload.length +
      2 *
        [topic, reason, sender, owner, clientId].reduce(
          (sum, text) => sum + (text?.length ?? 0),
          0,
        );
  }

  attach(companion: Companion): void {
    this.companions.push(companion);
  }

  /** Ends the batch's life, and gives its columns back empty. */
  release(): ReadingColumns {
    const { columns } = this;
    this.#committed = { readings: this.readings, bytes: this.bytes };
    this.#columns = undefined;
    columns.clear();
    return columns;
  }
}
