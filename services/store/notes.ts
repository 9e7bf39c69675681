/**
 * What device formats must know across messages and restarts, such as Sparkplug's births: JSON under
 * a key. Decoding never waits, so all notes are read at the start and then kept in memory.
 */
import type { StoreContext } from './context.ts';
import { untilDamage } from './damage.ts';
import { shelfOf } from './keys.ts';
import type { Insert, Rows } from './paths.ts';
import type { Notes } from './writer.ts';

export const NOTES_COLUMNS = 'shelf int, name text, json text, PRIMARY KEY (shelf, name)';

const INSERT_NOTE: Insert = {
  table: 'format_notes',
  columns: { shelf: 'int', name: 'text', json: 'text' },
};
/** Few enough that a page of large births stays small. */
const NOTES_PER_PAGE = 200;
const NOTE_OVERHEAD_BYTES = 120;
/** A forgotten note is overwritten with this, so that it is forgotten in the commit's own batch. */
const FORGOTTEN = '';

const toJson = (value: unknown): string =>
  value === undefined ? FORGOTTEN : JSON.stringify(value);
const sizeOf = (key: string, json: string): number =>
  json === FORGOTTEN ? 0 : NOTE_OVERHEAD_BYTES + key.length + json.length;

export class NoteBook implements Notes {
  bytes = 0;
  readonly #notes = new Map<string, { value: unknown; bytes: number }>();

  get(key: string): unknown {
    return this.#notes.get(key)?.value;
  }

  growth(key: string, value: unknown): number {
    return sizeOf(key, toJson(value)) - (this.#notes.get(key)?.bytes ?? 0);
  }

  /** Returns what to write to the table. */
  set(key: string, value: unknown): string {
    const json = toJson(value);
    const bytes = sizeOf(key, json);
    this.bytes += bytes - (this.#notes.get(key)?.bytes ?? 0);
    if (value === undefined) this.#notes.delete(key);
    else this.#notes.set(key, { value, bytes });
    return json;
  }
}

export async function loadNotes(context: StoreContext): Promise<NoteBook> {
  const { session, layout } = context;
  const notes = new NoteBook();
  const query = `SELECT name, json FROM ${session.table('format_notes')} WHERE shelf = ?`;
  for (let shelf = 0; shelf < layout.shelves; shelf++) {
    const pages = session.pages(query, [shelf], NOTES_PER_PAGE);
    for await (const rows of untilDamage(context, "the formats' notes", pages)) {
      for (const { name, json } of rows) {
        if (json) notes.set(name as string, JSON.parse(json as string));
      }
    }
  }
  return notes;
}

export function noteRows(notes: ReadonlyMap<string, string>, shelves: number): Rows {
  const rows = [...notes].map(([key, json]) => [shelfOf(key, shelves), key, json]);
  return { insert: INSERT_NOTE, rows };
}
