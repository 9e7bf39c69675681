/**
 * Keeps the writer's registry in step with the log of edits. A handle stands for a name, so callers
 * keep theirs, and an edit only changes the id and the rows that it leads to. That happens between
 * commits, never during one.
 */
import type { WriterState } from './bookkeeping.ts';
import { findDevice, readSensors, type SensorRecord } from './catalogue.ts';
import type { StoreContext } from './context.ts';
import { holds, type Lease } from './edit-log.ts';
import { isMove, type Edit, type Move } from './generations.ts';
import type { ReadingColumns } from './reading-columns.ts';
import { NEVER, sensorsOf, type Device, type Sensor } from './registry.ts';

const SENSORS_PER_PAGE = 5_000;

export class EditFollower {
  /** Rises whenever a handle changes its meaning. */
  edition = 0;
  /** The serial number of the newest batch that is on disk. */
  committed = 0;
  readonly #context: StoreContext;
  readonly #state: WriterState;
  readonly #stopListening: () => void;
  /** Edits that have taken effect, and that the registry does not show yet. */
  readonly #pending: Edit[] = [];
  /** The last lease from before those. */
  #leaseBefore: Lease | undefined;
  /** Sensors, by number, whose id has changed in this attempt, and no longer leads to a name. */
  readonly #stranded = new Set<number>();
  #following: Promise<void> | undefined;
  /** Also while the registry is being loaded. */
  #isHeld = true;

  constructor(context: StoreContext, state: WriterState) {
    this.#context = context;
    this.#state = state;
    this.#stopListening = context.editLog.listen((edit) => {
      if (this.#pending.length === 0) this.#leaseBefore = context.editLog.lease;
      this.#pending.push(edit);
      queueMicrotask(() => this.#followIfFree());
    });
  }

  /** Before an attempt to commit. Gives what must be waited for first, if anything. */
  hold(): Promise<void> | undefined {
    const { editLog } = this.#context;
    this.#isHeld = true;
    editLog.renew();
    return this.#pending.length === 0 && holds(editLog.lease) ? undefined : this.#catchUp();
  }

  /** Whether what has just been written is sure to have come before the work of any unknown edit. */
  get isCovered(): boolean {
    return holds(this.#pending.length > 0 ? this.#leaseBefore : this.#context.editLog.lease);
  }

  /** After a write that is not covered: whether an edit may have left some of it out of reach. */
  async hasMissed({ sensors, length }: ReadingColumns): Promise<boolean> {
    this.#stranded.clear();
    await this.#catchUp();
    return (
      this.#stranded.size > 0 && sensors.subarray(0, length).some((n) => this.#stranded.has(n))
    );
  }

  release(): void {
    this.#isHeld = false;
    this.#followIfFree();
  }

  close(): void {
    this.#stopListening();
  }

  /** What fails here is left pending, for the next commit. */
  #followIfFree(): void {
    if (this.#isHeld || this.#pending.length === 0) return;
    this.#follow().catch((err: unknown) =>
      this.#context.logger.debug({ err }, 'an edit must wait'),
    );
  }

  async #catchUp(): Promise<void> {
    await this.#context.editLog.current();
    while (this.#pending.length > 0) await this.#follow();
  }

  #follow(): Promise<void> {
    return (this.#following ??= this.#applyPending().finally(() => (this.#following = undefined)));
  }

  async #applyPending(): Promise<void> {
    for (let edit = this.#pending[0]; edit; edit = this.#pending[0]) {
      const heirs = isMove(edit) ? await this.#adopt(edit) : undefined;
      // A later edit may have ended those heirs in turn.
      this.#retire(edit, this.#pending.length === 1 ? heirs : undefined);
      this.#pending.shift();
      this.edition++;
    }
  }

  /** Leads the heir's names to the rows that it has now. Gives its sensors' ids, by name. */
  async #adopt({ action, device: former, heir }: Move): Promise<Map<string, Buffer>> {
    const { registry, activity } = this.#state;
    const ids = new Map<string, Buffer>();
    const record = await findDevice(this.#context, heir);
    if (!record) return ids;
    const device = registry.device(heir);
    device.generation = record.generation;
    device.stored = true;
    device.firstTags = undefined;
    const source = action === 'rename' ? registry.findDevice(former) : undefined;
    if (source && source.lastSeenMs > device.lastSeenMs) {
      device.lastSeenMs = source.lastSeenMs;
      device.wrongClock = source.wrongClock;
      device.wrongClockAtMs = source.wrongClockAtMs;
    }
    if (device.lastSeenMs > (record.lastSeenMs ?? NEVER)) activity.enqueue(device);
    const query = { device: heir, pageRows: SENSORS_PER_PAGE };
    for await (const page of readSensors(this.#context, query)) {
      for (const row of page) {
        ids.set(row.sensor, row.id);
        this.#adoptSensor(row);
      }
    }
    return ids;
  }

  #adoptSensor({ device, sensor: name, id, generation, announced }: SensorRecord): void {
    const { registry, relabelled } = this.#state;
    const sensor = registry.register(device, name);
    if (registry.generations[sensor.number] === generation) return;
    if (!registry.id(sensor).equals(id)) this.#stranded.add(sensor.number);
    registry.bind(sensor, generation, id);
    sensor.unit ??= announced.unit;
    sensor.displayName ??= announced.displayName;
    if (sensor.unit !== announced.unit || sensor.displayName !== announced.displayName) {
      relabelled.add(sensor);
    }
  }

  /** Makes the names that the edit has ended start afresh. */
  #retire(edit: Edit, heirs: ReadonlyMap<string, Buffer> | undefined): void {
    const { registry } = this.#state;
    const { generations } = this.#context.editLog;
    const device = registry.findDevice(edit.device);
    if (!device) return;
    if (device.generation < generations.floor(device.name)) this.#retireDevice(device);
    const only = isMove(edit) ? undefined : edit.sensor;
    for (const sensor of sensorsOf(device, only)) {
      if (registry.generations[sensor.number]! >= generations.floor(device.name, sensor.name))
        continue;
      if (!heirs?.get(sensor.name)?.equals(registry.id(sensor))) this.#stranded.add(sensor.number);
      this.#retireSensor(sensor);
    }
  }

  /** What batches that are still to be committed have said belongs to the fresh device. */
  #retireDevice(device: Device): void {
    device.generation = this.#context.editLog.generations.floor(device.name);
    device.stored = false;
    const isSending = device.seenInBatch > this.committed;
    if (!isSending) {
      device.lastSeenMs = NEVER;
      device.wrongClock = false;
    }
    if (!device.wrongClock) device.wrongClockAtMs = NEVER;
  }

  #retireSensor(sensor: Sensor): void {
    const { registry } = this.#state;
    if (registry.labelledInBatch[sensor.number]! <= this.committed) {
      sensor.unit = sensor.displayName = undefined;
    }
    registry.retire(sensor);
  }
}
