/** The store's `Writer`: it hands out batches, and commits them by one of the two write paths. */
import { Activity } from './activity.ts';
import { Batch } from './batch.ts';
import { Bookkeeping, type WriterState } from './bookkeeping.ts';
import { readDevices, readSensors } from './catalogue.ts';
import { ClockMarks, type ClockMark } from './clock-mark.ts';
import { writeWithCompanions } from './companion.ts';
import type { StoreContext } from './context.ts';
import { untilDamage } from './damage.ts';
import type { DeadLetterCap } from './dead-letter-cap.ts';
import { deadLetterRows } from './dead-letters.ts';
import { EditFollower } from './edit-follower.ts';
import { loadNotes, noteRows, type NoteBook } from './notes.ts';
import type { WritePath } from './paths.ts';
import { ReadingColumns } from './reading-columns.ts';
import { NEVER, Registry, type Sensor } from './registry.ts';
import { Marks } from './rollups/marks.ts';
import type { SensorHandle, WriteBatch, Writer } from './writer.ts';

const SPARE_COLUMNS_MAX = 4;
/** Columns that a burst has grown past this are given back. */
const SPARE_ROWS_MAX = 131_072;
const LOAD_ROWS_PER_PAGE = 5_000;

export interface WriterOptions {
  readonly maxSensors: number;
  readonly acceptClock?: boolean | undefined;
  readonly deadLetterCap: DeadLetterCap;
}

/** Gives the latest arrival of any device. A name that damage hides gets its same id again. */
async function loadRegistry(context: StoreContext, registry: Registry): Promise<number> {
  let highWaterMs = NEVER;
  for await (const page of untilDamage(
    context,
    'the registry',
    readDevices(context, { pageRows: LOAD_ROWS_PER_PAGE }),
  )) {
    for (const record of page) {
      const device = registry.device(record.device);
      device.generation = record.generation;
      device.stored = true;
      device.lastSeenMs = record.lastSeenMs ?? NEVER;
      device.wrongClock = record.wrongClock;
      device.wrongClockAtMs = record.wrongClockAtMs ?? NEVER;
      highWaterMs = Math.max(highWaterMs, device.lastSeenMs);
    }
  }
  // A fleet repeats a few names and units, and the driver makes a new string for each row.
  const strings = new Map<string, string>();
  const shared = (text: string): string => strings.get(text) ?? (strings.set(text, text), text);
  for await (const page of untilDamage(
    context,
    'the registry',
    readSensors(context, { pageRows: LOAD_ROWS_PER_PAGE }),
  )) {
    for (const record of page) {
      const sensor = registry.add(record.device, shared(record.sensor), record);
      const { unit, displayName } = record.announced;
      if (unit !== undefined) sensor.unit = shared(unit);
      if (displayName !== undefined) sensor.displayName = shared(displayName);
    }
  }
  return highWaterMs;
}

export class StoreWriter implements Writer {
  readonly state: WriterState;
  readonly notes: NoteBook;
  readonly #context: StoreContext;
  readonly #path: WritePath;
  readonly #maxSensors: number;
  readonly #deadLetterCap: DeadLetterCap;
  readonly #marks: ClockMarks;
  readonly #follower: EditFollower;
  readonly #lateMarks: Marks | undefined;
  readonly #spareColumns: ReadingColumns[] = [];
  #batchesMade = 0;

  private constructor(
    context: StoreContext,
    state: WriterState,
    notes: NoteBook,
    path: WritePath,
    options: WriterOptions,
  ) {
    this.#context = context;
    this.state = state;
    this.notes = notes;
    this.#path = path;
    this.#maxSensors = options.maxSensors;
    this.#deadLetterCap = options.deadLetterCap;
    this.#marks = new ClockMarks(context);
    this.#follower = new EditFollower(context, state);
    this.#lateMarks = context.server.isEngine ? undefined : new Marks(context);
  }

  static async open(
    context: StoreContext,
    path: WritePath,
    options: WriterOptions,
  ): Promise<StoreWriter> {
    const { layout, editLog } = context;
    const registry = new Registry(editLog.generations);
    const notes = await loadNotes(context);
    await editLog.refresh();
    const activity = new Activity(context, path);
    const state = { layout, registry, activity, relabelled: new Set<Sensor>() };
    // It must be following the edits before the registry is read, to miss none.
    const writer = new StoreWriter(context, state, notes, path, options);
    try {
      activity.highWaterMs = await loadRegistry(context, registry);
      await writer.#marks.load();
      if (options.acceptClock) await writer.#marks.acceptClock(path);
    } catch (error) {
      writer.#follower.close();
      await activity.close();
      throw error;
    }
    writer.#follower.release();
    context.health.clockMark = writer.clockMark;
    return writer;
  }

  get sensorsLeft(): number {
    return Math.max(0, this.#maxSensors - this.state.registry.count);
  }

  get edition(): number {
    return this.#follower.edition;
  }

  get clockHighWaterMs(): number {
    return this.state.activity.highWaterMs;
  }

  get retainedFromMs(): number {
    return this.#context.retention.fromMs;
  }

  get clockMark(): ClockMark {
    return this.#marks.mark;
  }

  findSensor(device: string, sensor: string): SensorHandle | undefined {
    return this.state.registry.find(device, sensor);
  }

  registerSensor(device: string, sensor: string): SensorHandle {
    const known = this.findSensor(device, sensor);
    if (known) return known;
    if (this.sensorsLeft === 0) {
      throw new RangeError(`the limit of ${this.#maxSensors} sensors has been reached`);
    }
    return this.state.registry.register(device, sensor);
  }

  newBatch(): WriteBatch {
    const columns = this.#spareColumns.pop() ?? new ReadingColumns();
    return new Batch(columns, ++this.#batchesMade, this.state, this.notes);
  }

  async commit(batch: WriteBatch): Promise<void> {
    const { health } = this.#context;
    try {
      await this.#commit(batch as Batch);
    } catch (error) {
      health.commitFailed(error as Error);
      throw error;
    } finally {
      this.#follower.release();
    }
    health.commitSucceeded();
  }

  async #write(batch: Batch): Promise<void> {
    const { registry, layout } = this.state;
    const bookkeeping = new Bookkeeping(this.state, batch);
    const others = bookkeeping.rows();
    if (batch.deadLetters.length > 0) {
      others.push(...deadLetterRows(batch.deadLetters, layout.bucketMs));
    }
    if (batch.notes) others.push(noteRows(batch.notes, layout.shelves));
    const rows = [...this.#deadLetterCap.withSizes(others), ...this.#marks.dueRows()];
    const readings = { columns: batch.columns, ids: registry.ids };
    const [lateRows, confirmLate] =
      this.#lateMarks?.forCommit(readings, this.#follower.edition) ?? [];
    if (lateRows) rows.push(lateRows);
    await writeWithCompanions(this.#path, rows, readings, batch.companions);
    confirmLate?.();
    bookkeeping.confirm(this.#context.commitTap.onNewDevice);
    this.#marks.confirm();
    this.#deadLetterCap.confirm();
  }

  async #commit(batch: Batch): Promise<void> {
    const { registry } = this.state;
    const follower = this.#follower;
    do {
      const catchingUp = follower.hold();
      if (catchingUp) await catchingUp;
      await this.#write(batch);
    } while (!follower.isCovered && (await follower.hasMissed(batch.columns)));
    follower.committed = batch.serial;
    this.#context.commitTap.show(batch, registry.sensors);

    const columns = batch.release();
    if (this.#spareColumns.length < SPARE_COLUMNS_MAX && columns.ms.length <= SPARE_ROWS_MAX) {
      this.#spareColumns.push(columns);
    }
  }
}
