/**
 * Clears what an edit has left behind, once every process knows of it: each series that no name
 * leads to any more is handed on to the heir, if there is one, and erased. The rows go last, since
 * they are what says that there is still work to do.
 */
import type { Attempt } from '../jobs/job.ts';
import type { SensorRow } from '../store/catalogue.ts';
import { concurrently } from '../store/concurrently.ts';
import { untilKnown } from '../store/edit-log.ts';
import { isMove, type Edit, type Effect, type OpenEdit } from '../store/generations.ts';
import type { SensorRecord, Store } from '../store/store.ts';
import { ALL_TIME } from '../store/time-range.ts';
import { copyReadings, type Queue } from './copy-readings.ts';

const ERASURES_IN_FLIGHT_MAX = 16;

export interface EditProgress {
  /** Series to copy or erase. */
  readonly series: number;
  readonly seriesDone: number;
  readonly readingsCopied: number;
}

export const NO_PROGRESS: EditProgress = { series: 0, seriesDone: 0, readingsCopied: 0 };

/** Another attempt has finished the edit, and later ones may have given its names new meanings. */
export class Overtaken extends Error {}

interface Orphan {
  readonly id: Buffer;
  readonly sensor: string;
  /** Whether the heir itself sent it, under an id that was replaced before the writer knew. */
  readonly isHeirs: boolean;
}

export class Clearing {
  progress = NO_PROGRESS;
  readonly #store: Store;
  readonly #queue: Queue;
  readonly #id: number;
  readonly #edit: Edit;
  readonly #effect: Effect;
  readonly #attempt: Attempt<EditProgress>;

  constructor(store: Store, queue: Queue, open: OpenEdit, attempt: Attempt<EditProgress>) {
    this.#store = store;
    this.#queue = queue;
    this.#id = open.id;
    this.#edit = open.edit;
    this.#effect = open.effect!;
    this.#attempt = attempt;
  }

  async run(): Promise<void> {
    const { edits } = this.#store;
    const edit = this.#edit;
    const [heir, only] = isMove(edit) ? [edit.heir, undefined] : [undefined, edit.sensor];
    await untilKnown(this.#effect);
    let ended = await edits.endedRows(edit.device, only);
    const replaced = heir === undefined ? [] : await edits.endedRows(heir);
    const inForce = heir === undefined ? undefined : await edits.sensorsByName(heir);
    await this.#checkOpen();

    const orphans = this.#orphans(ended, replaced, inForce);
    this.progress = { ...NO_PROGRESS, series: orphans.length };
    await concurrently(orphans, heir === undefined ? ERASURES_IN_FLIGHT_MAX : 1, async (orphan) => {
      this.#attempt.signal.throwIfAborted();
      if (heir !== undefined) await this.#handOn(orphan, heir, inForce!.get(orphan.sensor));
      await this.#store.deleteReadings(orphan, ALL_TIME);
      await edits.removeIndex(orphan.id);
      this.progress = { ...this.progress, seriesDone: this.progress.seriesDone + 1 };
      this.#attempt.report(this.progress);
    });

    if (only === undefined && !this.#store.isEngine) {
      await edits.removeOlderRows(edit.device, this.#effect);
      ended = await edits.endedRows(edit.device);
      await this.#checkOpen();
    }
    await edits.removeRows(edit.device, ended);
    if (heir !== undefined) await edits.removeRows(heir, replaced);
  }

  /** A row that was never in force, or was ended by an earlier edit, may name a series in use. */
  #orphans(
    ended: SensorRow[],
    replaced: SensorRow[],
    inForce?: Map<string, SensorRecord>,
  ): Orphan[] {
    const { generations } = this.#store.edits.log;
    const ours = [
      ...replaced.filter((row) => generations.counts(row.generation, row.device, row.sensor)),
      ...ended.filter(
        ({ generation, sensor }) =>
          generation >= this.#effect.floorBefore(sensor) && !generations.isStaged(generation),
      ),
    ];
    return ours.flatMap(({ id, device, sensor }) =>
      !id || inForce?.get(sensor)?.id.equals(id)
        ? []
        : [{ id, sensor, isHeirs: device !== this.#edit.device }],
    );
  }

  async #handOn({ id, sensor, isHeirs }: Orphan, heir: string, own?: SensorRecord): Promise<void> {
    await copyReadings(this.#store, this.#queue, {
      fromId: id,
      to: { device: heir, sensor },
      yieldsTo: isHeirs ? undefined : own?.id,
      signal: this.#attempt.signal,
      beforePage: async (readings) => {
        await this.#checkOpen();
        this.#attempt.checkpoint(this.progress);
        this.progress = {
          ...this.progress,
          readingsCopied: this.progress.readingsCopied + readings,
        };
      },
    });
    if (own) await this.#store.rollups.copy(id, own.id);
  }

  async #checkOpen(): Promise<void> {
    const { log } = this.#store.edits;
    await log.refresh();
    if (!log.generations.open.has(this.#id)) throw new Overtaken();
  }
}
