/**
 * The table of alert rules and their mutes: one partition, so that an edit and the revision that
 * announces it to other processes are written together or not at all.
 */
import { randomUUID } from 'node:crypto';
import { WHOLE_RULE, type Rule, type RuleBook } from '../../alerts/rule.ts';
import type { Session, Statement } from '../session.ts';

export const RULES_COLUMNS = `scope int, id text, device text, definition text,
  muted_until timestamp, PRIMARY KEY (scope, id, device)`;

/** No rule may have this id. Its row's `definition` changes with every edit. */
const REVISION_ID = '#revision';
const ROWS_PER_PAGE = 200;

export class RuleTable {
  readonly #session: Session;
  readonly #table: string;
  #book: RuleBook = { revision: '', rules: new Map(), mutes: new Map() };

  constructor(session: Session) {
    this.#session = session;
    this.#table = session.table('alert_rules');
  }

  /** As it is on record now. While nothing has changed it is the same object, for one small read. */
  async book(): Promise<RuleBook> {
    const select = `SELECT id, device, definition, muted_until FROM ${this.#table} WHERE scope = 0`;
    const [mark] = await this.#session.rows(`${select} AND id = ?`, [REVISION_ID]);
    const revision = (mark?.definition as string | undefined) ?? '';
    if (revision === this.#book.revision) return this.#book;
    const rules = new Map<string, Rule>();
    const mutes = new Map<string, Map<string, number>>();
    for await (const rows of this.#session.pages(select, [], ROWS_PER_PAGE)) {
      for (const row of rows.filter(({ id }) => id !== REVISION_ID)) {
        const id = row.id as string;
        if (row.definition) rules.set(id, JSON.parse(row.definition as string) as Rule);
        if (!row.muted_until) continue;
        const ofRule = mutes.get(id) ?? new Map<string, number>();
        mutes.set(id, ofRule.set(row.device as string, Number(row.muted_until)));
      }
    }
    return (this.#book = { revision, rules, mutes });
  }

  put(rule: Rule): Promise<void> {
    return this.#edit(this.#define(rule.id, JSON.stringify(rule)));
  }

  /** A time in the past unmutes. */
  mute(id: string, device: string, untilMs: number): Promise<void> {
    const query = `INSERT INTO ${this.#table} (scope, id, device, muted_until) VALUES (0, ?, ?, ?)`;
    return this.#edit({ query, params: [id, device, new Date(untilMs)] });
  }

  remove(id: string): Promise<void> {
    const query = `DELETE FROM ${this.#table} WHERE scope = 0 AND id = ?`;
    return this.#edit({ query, params: [id] });
  }

  #edit(statement: Statement): Promise<void> {
    return this.#session.write([statement, this.#define(REVISION_ID, randomUUID())]);
  }

  #define(id: string, definition: string): Statement {
    const query = `INSERT INTO ${this.#table} (scope, id, device, definition) VALUES (0, ?, ?, ?)`;
    return { query, params: [id, WHOLE_RULE, definition] };
  }
}
