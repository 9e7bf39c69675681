/**
 * Edits of devices and sensors. A delete, rename or take-over is on record, and certain to be
 * finished, once it is in the log of edits. It takes effect while the caller waits, and a job clears
 * up after it. Every step is safe to repeat, and to take in two processes at once.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt, Job, JobHandler, JobQueue } from '../jobs/job.ts';
import { untilKnown, type EditLog } from '../store/edit-log.ts';
import { devicesOf, isMove, type Edit, type Move, type OpenEdit } from '../store/generations.ts';
import type { DeviceChange, SensorChange } from '../store/registry-edits.ts';
import type { DeviceRecord, SensorRecord, Store } from '../store/store.ts';
import { Clearing, NO_PROGRESS, Overtaken, type EditProgress } from './clearing.ts';
import type { Queue } from './copy-readings.ts';

const DONE_WAIT_MS_MAX = 5_000;
const DONE_POLL_MS = 25;

type Reason = 'unknown_device' | 'unknown_sensor' | 'device_exists' | 'edit_in_progress';

/** The edit was not made. `device` is the name at fault. */
export class EditRefused extends Error {
  readonly reason: Reason;
  readonly device: string;

  constructor(reason: Reason, device: string, message: string) {
    super(message);
    this.reason = reason;
    this.device = device;
  }
}

interface EditInput {
  readonly id: number;
  readonly edit: Edit;
}

const named = (name: string): string => JSON.stringify(name);

function inWords(edit: Edit): string {
  if (isMove(edit)) {
    return edit.action === 'rename'
      ? `Rename ${named(edit.device)} to ${named(edit.heir)}`
      : `Let ${named(edit.heir)} take over from ${named(edit.device)}`;
  }
  const sensor = edit.sensor === undefined ? '' : `sensor ${named(edit.sensor)} of `;
  return `Delete ${sensor}device ${named(edit.device)}`;
}

function inProgress(device: string, { id, edit }: OpenEdit): EditRefused {
  const message =
    `device ${named(device)} is part of an edit that is not finished (${inWords(edit)}); ` +
    `wait for /api/v1/jobs/edit/${id}, or retry that job if it has failed`;
  return new EditRefused('edit_in_progress', device, message);
}

/** Only deletes of two different sensors can go on in one device at once. */
function canOverlap(a: Edit, b: Edit): boolean {
  if (isMove(a) || isMove(b)) return false;
  return a.sensor !== undefined && b.sensor !== undefined && a.sensor !== b.sensor;
}

export class Editor implements JobHandler<EditInput, EditProgress> {
  readonly kind = 'edit';
  readonly attemptsMax = 20;
  /** So that a long take-over does not hold up small edits. */
  readonly concurrency = 8;
  /** For what else goes by a device's name. It is a step of the job, and so may be repeated. */
  onMove: ((move: Move) => Promise<void>) | undefined;
  readonly #store: Store;
  readonly #log: EditLog;
  readonly #writes: Queue;
  readonly #jobs: JobQueue;

  constructor(store: Store, writes: Queue, jobs: JobQueue) {
    this.#store = store;
    this.#log = store.edits.log;
    this.#writes = writes;
    this.#jobs = jobs;
  }

  changeDevice(device: string, change: DeviceChange): Promise<DeviceRecord> {
    const write = (): Promise<number | undefined> => this.#store.edits.changeDevice(device, change);
    return this.#change(device, write, () => this.#requireDevice(device));
  }

  changeSensor(device: string, sensor: string, change: SensorChange): Promise<SensorRecord> {
    const write = (): Promise<number | undefined> =>
      this.#store.edits.changeSensor(device, sensor, change);
    return this.#change(device, write, () => this.#requireSensor(device, sensor));
  }

  /** Resolves once the edit shows in every process, with the id of its job if that is still at work. */
  async make(edit: Edit, waitMs = DONE_WAIT_MS_MAX): Promise<string | undefined> {
    const id = await this.#log.append(async () => {
      await this.#check(edit);
      return { step: 'open', edit };
    });
    const open = await this.#putIntoEffect(id);
    await this.#jobs.add(this.kind, `${id}`, { id, edit });
    if (open) await untilKnown(open.effect!);
    const endMs = performance.now() + waitMs;
    while (this.#log.generations.open.has(id)) {
      if (performance.now() >= endMs) return `${id}`;
      await sleep(DONE_POLL_MS);
      await this.#log.current();
    }
    return undefined;
  }

  async run(
    { input: { id } }: Job<EditInput, EditProgress>,
    attempt: Attempt<EditProgress>,
  ): Promise<EditProgress> {
    await this.#log.refresh();
    const open = await this.#putIntoEffect(id);
    if (!open) return NO_PROGRESS;
    if (isMove(open.edit)) await this.onMove?.(open.edit);
    const clearing = new Clearing(this.#store, this.#writes, open, attempt);
    try {
      await clearing.run();
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
    await this.#log.append(() =>
      this.#log.generations.open.has(id) ? { step: 'close', of: id } : undefined,
    );
    return clearing.progress;
  }

  /** An edit whose process ended before it had added the job. */
  async due(): Promise<{ id: string; input: EditInput } | undefined> {
    await this.#log.current();
    for (const { id, edit } of this.#log.generations.open.values()) {
      if (!(await this.#jobs.find(this.kind, `${id}`))) return { id: `${id}`, input: { id, edit } };
    }
    return undefined;
  }

  describe({ input }: Job<EditInput, EditProgress>): string {
    return inWords(input.edit);
  }

  fraction({ series, seriesDone }: EditProgress): number {
    return series === 0 ? 1 : seriesDone / series;
  }

  /** Gives the edit with its `effect`, or undefined if it is finished already. */
  async #putIntoEffect(id: number): Promise<OpenEdit | undefined> {
    const { open } = this.#log.generations;
    const isWaiting = (): boolean => open.has(id) && !open.get(id)!.effect;
    const edit = open.get(id)?.edit;
    if (!edit || !isMove(edit) || !isWaiting()) return open.get(id);
    // Each attempt has a generation of its own, which a write of an attempt that failed cannot touch.
    const staged = await this.#log.append(() =>
      isWaiting() ? { step: 'stage', of: id } : undefined,
    );
    if (staged !== undefined) {
      await this.#store.edits.stage(edit, staged);
      await this.#log.append(() => (isWaiting() ? { step: 'switch', of: id, staged } : undefined));
    }
    return open.get(id);
  }

  async #check(edit: Edit): Promise<void> {
    await this.#requireDevice(edit.device);
    if (!isMove(edit) && edit.sensor !== undefined)
      await this.#requireSensor(edit.device, edit.sensor);
    if (edit.action === 'take-over') await this.#requireDevice(edit.heir);
    if (edit.action === 'rename' && (await this.#store.findDevice(edit.heir))) {
      const message = `there is already a device ${named(edit.heir)}; choose another name, or let it take over from ${named(edit.device)}`;
      throw new EditRefused('device_exists', edit.heir, message);
    }
    for (const open of this.#log.generations.open.values()) {
      const shared = devicesOf(edit).find((device) => devicesOf(open.edit).includes(device));
      if (shared !== undefined && !canOverlap(edit, open.edit)) throw inProgress(shared, open);
    }
  }

  /** A move copies rows, so a change to a row counts only if no move has begun by the time it is made. */
  async #change<T extends { generation: number }>(
    device: string,
    write: () => Promise<number | undefined>,
    read: () => Promise<T>,
  ): Promise<T> {
    await this.#log.refresh();
    for (;;) {
      this.#refuseWhileStaging(device);
      const generation = await write();
      await this.#log.refresh();
      this.#refuseWhileStaging(device);
      const record = await read();
      if (record.generation === generation) return record;
    }
  }

  #refuseWhileStaging(device: string): void {
    for (const open of this.#log.generations.open.values()) {
      if (!open.effect && devicesOf(open.edit).includes(device)) throw inProgress(device, open);
    }
  }

  async #requireDevice(device: string): Promise<DeviceRecord> {
    const record = await this.#store.findDevice(device);
    if (!record)
      throw new EditRefused('unknown_device', device, `there is no device ${named(device)}`);
    return record;
  }

  async #requireSensor(device: string, sensor: string): Promise<SensorRecord> {
    const record = await this.#store.findSensor(device, sensor);
    if (record) return record;
    await this.#requireDevice(device);
    throw new EditRefused(
      'unknown_sensor',
      device,
      `device ${named(device)} has no sensor ${named(sensor)}`,
    );
  }
}
