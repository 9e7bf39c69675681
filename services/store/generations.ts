/**
 * Which of the registry's rows count, as the log of edits decides it.
 *
 * Every row has a generation in its key: the number of the log entry that its name started afresh
 * with, or 0. An edit never changes a row that a writer may be writing. It raises a name's floor,
 * which hides the rows below, or it switches on rows that it has staged. So one entry of the log is
 * the whole edit, and whatever a process writes before it has heard of that can harm nothing.
 */

export type Edit =
  { readonly action: 'delete'; readonly device: string; readonly sensor?: string } | Move;

/** `device` goes, and `heir` carries on its history. */
export interface Move {
  readonly action: 'rename' | 'take-over';
  readonly device: string;
  readonly heir: string;
}

/**
 * A delete is opened and closed. In between, a move is staged, once for each attempt, and switched
 * to the rows of one attempt. `of` is the number of the entry that opened the edit.
 */
export type Step =
  | { readonly step: 'open'; readonly edit: Edit }
  | { readonly step: 'stage' | 'close'; readonly of: number }
  | { readonly step: 'switch'; readonly of: number; readonly staged: number };

/** On a cluster, rows of a later generation are written with a timestamp after `stampMs`. */
export type Entry = Step & { readonly stampMs: number };

export interface OpenEdit {
  readonly id: number;
  readonly edit: Edit;
  /** Set once the edit has taken effect, and only what it left behind remains to be cleared. */
  effect?: Effect;
}

export interface Effect {
  readonly generation: number;
  readonly stampMs: number;
  /** When this process heard of it, by `performance.now()`. */
  readonly heardAtMs: number;
  /** A sensor's floor until then. Rows below that were not this edit's to end. */
  floorBefore(sensor: string): number;
}

interface Floors {
  readonly device: number;
  sensors?: Map<string, number>;
}

const floorIn = (floors: Floors | undefined, sensor?: string): number =>
  (sensor === undefined ? undefined : floors?.sensors?.get(sensor)) ?? floors?.device ?? 0;

export const isMove = (edit: Edit): edit is Move => edit.action !== 'delete';

export const devicesOf = (edit: Edit): string[] =>
  isMove(edit) ? [edit.device, edit.heir] : [edit.device];

export class Generations {
  /** The number of the last entry. */
  last = 0;
  readonly open = new Map<number, OpenEdit>();
  readonly #floors = new Map<string, Floors>();
  /** Generations that were staged and not switched on, each with the id of its edit. */
  readonly #staged = new Map<number, number>();

  /** The generation that a new device, or a new sensor, of this name has. */
  floor(device: string, sensor?: string): number {
    return floorIn(this.#floors.get(device), sensor);
  }

  isStaged(generation: number): boolean {
    return this.#staged.has(generation);
  }

  /** Of a name's rows that count, the one with the highest generation is in force. */
  counts(generation: number, device: string, sensor?: string): boolean {
    return generation >= this.floor(device, sensor) && !this.isStaged(generation);
  }

  /** Whether entries that have not been read yet may switch a row of this generation on. */
  isUndecided(generation: number): boolean {
    if (generation > this.last) return true;
    const open = this.open.get(this.#staged.get(generation) ?? 0);
    return open !== undefined && open.effect === undefined;
  }

  /** Gives the edit that takes effect with this entry, if one does. */
  apply(number: number, entry: Entry): Edit | undefined {
    this.last = number;
    if (entry.step === 'open') {
      const open = { id: number, edit: entry.edit };
      this.open.set(number, open);
      return isMove(entry.edit) ? undefined : this.#vacate(open, entry);
    }
    if (entry.step === 'stage') this.#staged.set(number, entry.of);
    if (entry.step === 'close') this.open.delete(entry.of);
    if (entry.step !== 'switch') return undefined;
    this.#staged.delete(entry.staged);
    const open = this.open.get(entry.of);
    return open && this.#vacate(open, entry);
  }

  #vacate(open: OpenEdit, { stampMs }: Entry): Edit {
    const { edit } = open;
    const generation = this.last;
    const floors = this.#floors.get(edit.device);
    let floorBefore = (sensor: string): number => floorIn(floors, sensor);
    if (isMove(edit) || edit.sensor === undefined) {
      this.#floors.set(edit.device, { device: generation });
    } else {
      const before = floorBefore(edit.sensor);
      floorBefore = () => before;
      const kept = floors ?? { device: 0 };
      (kept.sensors ??= new Map()).set(edit.sensor, generation);
      this.#floors.set(edit.device, kept);
    }
    open.effect = { generation, stampMs, heardAtMs: performance.now(), floorBefore };
    return edit;
  }
}
