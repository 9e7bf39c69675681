/**
 * How long readings, or rollups, are kept. The database has that on record, and every process follows
 * the record, so that none shows or accepts what another has expired.
 *
 * On the engine the record is the table's own option. That is a change of schema, which a full disk
 * still takes, and shortening it is one way out of a full disk.
 */
import type { DatabaseClock } from './database-clock.ts';
import { readFact, writeFact, type FactKey } from './facts.ts';
import type { Server } from './server.ts';
import { WRITE_OPTIONS, type Session } from './session.ts';

const KEEP_ALL = 0;
const NO_HOLD = 2n ** 63n - 1n;

/** As it would be on record, which is in whole seconds. Undefined keeps everything. */
export function recordedAs(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : 1000 * Math.ceil(ms / 1000);
}

export class Retention {
  /** On the engine: expired rows from this time on are hidden from users, but not yet let go. */
  heldFromMs: number | undefined;
  readonly #session: Session;
  readonly #server: Server;
  readonly #clock: DatabaseClock;
  readonly #table: string;
  readonly #fact: FactKey;
  readonly #ownMs: number | undefined;
  #recordedMs: number | undefined;
  #changes = 0;

  /** `ownMs` replaces the record, for this process only. */
  constructor(
    session: Session,
    server: Server,
    clock: DatabaseClock,
    table: 'readings' | 'rollups',
    ownMs?: number,
  ) {
    this.#session = session;
    this.#server = server;
    this.#clock = clock;
    this.#table = session.table(table);
    this.#fact = ['retention', `${table}_ms`];
    this.#ownMs = ownMs;
  }

  /** Undefined keeps everything. */
  get ms(): number | undefined {
    return this.#ownMs ?? this.#recordedMs;
  }

  /** Rows before this have expired. */
  get fromMs(): number {
    return this.fromMsUnder(this.ms);
  }

  fromMsUnder(retentionMs: number | undefined): number {
    return retentionMs === undefined ? -Infinity : this.#clock.nowMs - retentionMs;
  }

  async refresh(): Promise<void> {
    const changes = this.#changes;
    const [ms, heldFromMs] = this.#server.isEngine
      ? await this.#readOptions()
      : [await readFact(this.#session, this.#fact)];
    if (changes !== this.#changes) return;
    this.#recordedMs = ms === KEEP_ALL ? undefined : ms;
    this.heldFromMs = heldFromMs;
  }

  /** Changes it for every process, and for the rows that are already stored. */
  async record(retentionMs: number | undefined, heldFromMs?: number): Promise<void> {
    const ms = recordedAs(retentionMs) ?? KEEP_ALL;
    if (this.#server.isEngine) {
      await this.#alter(
        `retention_seconds = ${ms / 1000} AND retain_from_ms = ${heldFromMs ?? NO_HOLD}`,
      );
      this.heldFromMs = heldFromMs;
    } else {
      await writeFact(this.#session, this.#fact, ms);
    }
    this.#changes++;
    this.#recordedMs = recordedAs(retentionMs);
  }

  async holdFrom(ms: number): Promise<void> {
    await this.#alter(`retain_from_ms = ${ms}`);
    this.#changes++;
    this.heldFromMs = ms;
  }

  async #alter(options: string): Promise<void> {
    const query = `ALTER TABLE ${this.#table} WITH ${options}`;
    await this.#session.execute(query, [], { ...WRITE_OPTIONS, prepare: false });
  }

  async #readOptions(): Promise<[ms: number, heldFromMs: number | undefined]> {
    const { rows } = await this.#session.execute(`DESCRIBE TABLE ${this.#table}`, [], {
      prepare: false,
    });
    const statement = rows[0]!.create_statement as string;
    const seconds = /\bretention_seconds = (\d+)/.exec(statement)?.[1];
    const held = /\bretain_from_ms = (-?\d+)/.exec(statement)?.[1];
    return [1000 * Number(seconds ?? KEEP_ALL), held === undefined ? undefined : Number(held)];
  }
}
