/**
 * The table of mappings: one partition, so that an edit and the revision that announces it to other
 * processes are written together or not at all.
 */
import { randomUUID } from 'node:crypto';
import type { MappingDefinition, SavedMapping } from '../mappings.ts';
import type { Session, Statement } from './session.ts';

export const MAPPINGS_COLUMNS =
  'scope int, id text, definition text, updated timestamp, PRIMARY KEY (scope, id)';

/** No mapping may have this id. Its row's `definition` changes with every edit. */
const REVISION_ID = '#revision';
const MAPPINGS_PER_PAGE = 50;

export class MappingTable {
  readonly #session: Session;
  readonly #table: string;

  constructor(session: Session) {
    this.#session = session;
    this.#table = session.table('mappings');
  }

  /** Empty before the first edit. */
  async revision(): Promise<string> {
    const query = `SELECT definition FROM ${this.#table} WHERE scope = ? AND id = ?`;
    const [row] = await this.#session.rows(query, [0, REVISION_ID]);
    return (row?.definition as string | undefined) ?? '';
  }

  async all(): Promise<SavedMapping[]> {
    const query = `SELECT id, definition, updated FROM ${this.#table} WHERE scope = ?`;
    const mappings: SavedMapping[] = [];
    for await (const rows of this.#session.pages(query, [0], MAPPINGS_PER_PAGE)) {
      for (const row of rows.filter(({ id }) => id !== REVISION_ID)) {
        const definition = JSON.parse(row.definition as string) as MappingDefinition;
        mappings.push({ id: row.id as string, definition, updatedMs: Number(row.updated) });
      }
    }
    return mappings;
  }

  put({ id, definition, updatedMs }: SavedMapping): Promise<void> {
    return this.#edit(this.#insert(id, JSON.stringify(definition), updatedMs));
  }

  remove(id: string): Promise<void> {
    const query = `DELETE FROM ${this.#table} WHERE scope = ? AND id = ?`;
    return this.#edit({ query, params: [0, id] });
  }

  #edit(statement: Statement): Promise<void> {
    return this.#session.write([statement, this.#insert(REVISION_ID, randomUUID(), Date.now())]);
  }

  #insert(id: string, definition: string, updatedMs: number): Statement {
    const query = `INSERT INTO ${this.#table} (scope, id, definition, updated) VALUES (?, ?, ?, ?)`;
    return { query, params: [0, id, definition, new Date(updatedMs)] };
  }
}
