/**
 * Where the processes on one store find each other and pass on live readings. One partition lists
 * them, and each has a partition of its own whose few rows it overwrites, which makes no tombstones.
 */
import { WRITE_OPTIONS, type Session } from './session.ts';

export const PEERS_COLUMNS = 'scope text, name text, value text, PRIMARY KEY (scope, name)';

const ROSTER = 'roster';

export class PeerTable {
  readonly #session: Session;
  readonly #table: string;

  constructor(session: Session) {
    this.#session = session;
    this.#table = session.table('peers');
  }

  /** Each process's id, with what it last said of itself. */
  async roster(): Promise<Map<string, string>> {
    const query = `SELECT name, value FROM ${this.#table} WHERE scope = ?`;
    const rows = await this.#session.rows(query, [ROSTER]);
    return new Map(rows.map((row) => [row.name as string, row.value as string]));
  }

  announce(peer: string, state: string): Promise<void> {
    return this.put(ROSTER, peer, state);
  }

  async put(peer: string, name: string, value: string): Promise<void> {
    const query = `INSERT INTO ${this.#table} (scope, name, value) VALUES (?, ?, ?)`;
    await this.#session.execute(query, [peer, name, value], WRITE_OPTIONS);
  }

  async get(peer: string, name: string): Promise<string | undefined> {
    const query = `SELECT value FROM ${this.#table} WHERE scope = ? AND name = ?`;
    const [row] = await this.#session.rows(query, [peer, name]);
    return row?.value as string | undefined;
  }

  remove(peer: string): Promise<void> {
    return this.#session.write([
      { query: `DELETE FROM ${this.#table} WHERE scope = ?`, params: [peer] },
      { query: `DELETE FROM ${this.#table} WHERE scope = ? AND name = ?`, params: [ROSTER, peer] },
    ]);
  }
}
