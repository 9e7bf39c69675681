/** What the engine says of its files and of its clients' habits, and a record of its past sizes. */
import { readEngineMetrics } from './engine-metrics.ts';
import type { Session } from './session.ts';

/** Only the engine has this table: a cluster's disks are its operator's to watch. */
export const DISK_SAMPLES_COLUMNS =
  'scope int, slot int, ts timestamp, bytes bigint, PRIMARY KEY (scope, slot)';

export interface DiskSample {
  readonly ms: number;
  readonly bytes: number;
}

export interface Finding {
  readonly finding: string;
  readonly statements: number;
  readonly sample: string | null;
  readonly advice: string;
}

const UNLABELLED_SAMPLE = /^tidewell_engine_(\w+) (\S+)$/gm;

export class EngineStatus {
  readonly #session: Session;
  readonly #table: string;

  constructor(session: Session) {
    this.#session = session;
    this.#table = session.table('disk_samples');
  }

  /** The metrics that have no labels, without their prefix. */
  async figures(): Promise<Map<string, number>> {
    const samples = (await readEngineMetrics(this.#session)).matchAll(UNLABELLED_SAMPLE);
    return new Map([...samples].map(([, name, value]) => [name!, Number(value)]));
  }

  async findings(): Promise<Finding[]> {
    const query = 'SELECT finding, statements, sample, advice FROM system.advisor';
    return (await this.#session.rows(query, [])).map((row) => ({
      finding: row.finding as string,
      statements: Number(row.statements),
      sample: row.sample as string | null,
      advice: row.advice as string,
    }));
  }

  async diskSamples(): Promise<DiskSample[]> {
    const query = `SELECT ts, bytes FROM ${this.#table} WHERE scope = ?`;
    const rows = await this.#session.rows(query, [0]);
    return rows.map((row) => ({ ms: Number(row.ts), bytes: Number(row.bytes) }));
  }

  /** Slots are written again and again, which bounds the table without a delete. */
  recordDiskSample(slot: number, { ms, bytes }: DiskSample): Promise<void> {
    const query = `INSERT INTO ${this.#table} (scope, slot, ts, bytes) VALUES (?, ?, ?, ?)`;
    return this.#session.write([{ query, params: [0, slot, new Date(ms), BigInt(bytes)] }]);
  }
}
