/** The store's `Writer`: it hands out batches, and commits them by one of the two write paths. */
import { Activity } from './activity.ts';
import { Batch } from './batch.ts';
import { Bookkeeping, type WriterState } from './bookkeeping.ts';
import { readDevices, readSensors } from './catalogue.ts';
import type { StoreContext } from './context.ts';
import { deadLetterRows } from './dead-letters.ts';
import { loadNotes, noteRows, type NoteBook } from './notes.ts';
import type { WritePath } from './paths.ts';
import { ReadingColumns } from './reading-columns.ts';
import { NEVER, Registry } from './registry.ts';
import type { SensorHandle, WriteBatch, Writer } from './writer.ts';

const SPARE_COLUMNS_MAX = 4;
/** Columns that a burst has grown past this are given back. */
const SPARE_ROWS_MAX = 131_072;
const LOAD_ROWS_PER_PAGE = 5_000;

async function loadRegistry(context: StoreContext): Promise<[Registry, highWaterMs: number]> {
  const registry = new Registry();
  let highWaterMs = NEVER;
  for await (const page of readDevices(context, { pageRows: LOAD_ROWS_PER_PAGE })) {
    for (const record of page) {
      const device = registry.device(record.device);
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
  for await (const page of readSensors(context, { pageRows: LOAD_ROWS_PER_PAGE })) {
    for (const record of page) {
      const sensor = registry.add(record.device, shared(record.sensor), record.id);
      if (record.unit !== undefined) sensor.unit = shared(record.unit);
      if (record.displayName !== undefined) sensor.displayName = shared(record.displayName);
    }
  }
  return [registry, highWaterMs];
}

export class StoreWriter implements Writer {
  readonly state: WriterState;
  readonly notes: NoteBook;
  readonly #context: StoreContext;
  readonly #path: WritePath;
  readonly #maxSensors: number;
  readonly #spareColumns: ReadingColumns[] = [];

  private constructor(
    context: StoreContext,
    state: WriterState,
    notes: NoteBook,
    path: WritePath,
    maxSensors: number,
  ) {
    this.#context = context;
    this.state = state;
    this.notes = notes;
    this.#path = path;
    this.#maxSensors = maxSensors;
  }

  static async open(
    context: StoreContext,
    path: WritePath,
    maxSensors: number,
  ): Promise<StoreWriter> {
    const [registry, highWaterMs] = await loadRegistry(context);
    const notes = await loadNotes(context);
    const activity = new Activity(context, path);
    activity.highWaterMs = highWaterMs;
    const { layout } = context;
    return new StoreWriter(
      context,
      { layout, registry, activity, relabelled: new Set() },
      notes,
      path,
      maxSensors,
    );
  }

  get sensorsLeft(): number {
    return Math.max(0, this.#maxSensors - this.state.registry.sensors.length);
  }

  get clockHighWaterMs(): number {
    return this.state.activity.highWaterMs;
  }

  get retainedFromMs(): number {
    return Date.now() - (this.#context.retentionMs ?? Infinity);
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
    return this.state.registry.add(device, sensor);
  }

  newBatch(): WriteBatch {
    const columns = this.#spareColumns.pop() ?? new ReadingColumns();
    return new Batch(columns, this.state.activity, this.state.relabelled, this.notes);
  }

  async commit(writeBatch: WriteBatch): Promise<void> {
    const batch = writeBatch as Batch;
    const { registry, layout } = this.state;
    const bookkeeping = new Bookkeeping(this.state, batch);
    const others = bookkeeping.rows();
    if (batch.deadLetters.length > 0) {
      others.push(...deadLetterRows(batch.deadLetters, layout.bucketMs));
    }
    if (batch.notes) others.push(noteRows(batch.notes, layout.shelves));
    await this.#path.write(others, { columns: batch.columns, ids: registry.ids });
    bookkeeping.confirm();

    const columns = batch.release();
    if (this.#spareColumns.length < SPARE_COLUMNS_MAX && columns.ms.length <= SPARE_ROWS_MAX) {
      this.#spareColumns.push(columns);
    }
  }
}
