/**
 * How long readings are kept. The database has that on record, and every process follows the
 * record, so that none shows or accepts what another has expired.
 *
 * On the engine the record is the table's own option. That is a change of schema, which a full disk
 * still takes, and shortening it is one way out of a full disk.
 */
import type { DatabaseClock } from './database-clock.ts';
import type { Server } from './server.ts';
import { WRITE_OPTIONS, type Session } from './session.ts';

const FACT_KEY = ['retention', 'readings_ms'];
const KEEP_ALL = 0;

/** As it would be on record, which is in whole seconds. Undefined keeps everything. */
export function recordedAs(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : 1000 * Math.ceil(ms / 1000);
}

export class Retention {
  readonly #session: Session;
  readonly #server: Server;
  readonly #clock: DatabaseClock;
  readonly #ownMs: number | undefined;
  #recordedMs: number | undefined;
  #changes = 0;

  /** `ownMs` replaces the record, for this process only. */
  constructor(session: Session, server: Server, clock: DatabaseClock, ownMs?: number) {
    this.#session = session;
    this.#server = server;
    this.#clock = clock;
    this.#ownMs = ownMs;
  }

  /** Undefined keeps everything. */
  get ms(): number | undefined {
    return this.#ownMs ?? this.#recordedMs;
  }

  /** Readings before this have expired. */
  get fromMs(): number {
    return this.fromMsUnder(this.ms);
  }

  fromMsUnder(retentionMs: number | undefined): number {
    return retentionMs === undefined ? -Infinity : this.#clock.nowMs - retentionMs;
  }

  async refresh(): Promise<void> {
    const changes = this.#changes;
    const ms = await (this.#server.isEngine ? this.#readOption() : this.#readFact());
    if (changes === this.#changes) this.#recordedMs = ms === KEEP_ALL ? undefined : ms;
  }

  /** Changes it for every process, and for the readings that are already stored. */
  async record(retentionMs: number | undefined): Promise<void> {
    const session = this.#session;
    const ms = recordedAs(retentionMs) ?? KEEP_ALL;
    if (this.#server.isEngine) {
      const query = `ALTER TABLE ${session.table('readings')} WITH retention_seconds = ${ms / 1000}`;
      await session.execute(query, [], { ...WRITE_OPTIONS, prepare: false });
    } else {
      const query = `INSERT INTO ${session.table('schema_facts')} (scope, name, value) VALUES (?, ?, ?)`;
      await session.write([{ query, params: [...FACT_KEY, BigInt(ms)] }]);
    }
    this.#changes++;
    this.#recordedMs = recordedAs(retentionMs);
  }

  async #readOption(): Promise<number> {
    const query = `DESCRIBE TABLE ${this.#session.table('readings')}`;
    const { rows } = await this.#session.execute(query, [], { prepare: false });
    const seconds = /\bretention_seconds = (\d+)/.exec(rows[0]!.create_statement as string)?.[1];
    return 1000 * Number(seconds ?? KEEP_ALL);
  }

  async #readFact(): Promise<number> {
    const query = `SELECT value FROM ${this.#session.table('schema_facts')} WHERE scope = ? AND name = ?`;
    const { rows } = await this.#session.execute(query, FACT_KEY);
    return Number(rows[0]?.value ?? KEEP_ALL);
  }
}
