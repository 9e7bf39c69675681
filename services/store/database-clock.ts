/**
 * The database's time, which retention counts back from: the engine's retention clock, which follows
 * no leap ahead, or a cluster's own. Between readings it runs on this host's steady timer, so
 * nothing that happens to the host's clock moves it.
 */
import type { Server } from './server.ts';
import type { Session } from './session.ts';

const ENGINE_QUERY = "SELECT value AS ms FROM system.storage WHERE name = 'retention_clock_ms'";
const CLUSTER_QUERY = "SELECT toUnixTimestamp(now()) AS ms FROM system.local WHERE key = 'local'";

export class DatabaseClock {
  readonly #session: Session;
  readonly #query: string;
  #offsetMs = NaN;

  constructor(session: Session, server: Server) {
    this.#session = session;
    this.#query = server.isEngine ? ENGINE_QUERY : CLUSTER_QUERY;
  }

  get nowMs(): number {
    return Math.floor(performance.now() + this.#offsetMs);
  }

  async refresh(): Promise<void> {
    const askedMs = performance.now();
    const { rows } = await this.#session.execute(this.#query);
    const ms = Number(rows[0]!.ms);
    // It was read at some moment of the request. A slow reply is no reason to set the clock back.
    const [least, most] = [ms - performance.now(), ms + 1 - askedMs];
    if (!(this.#offsetMs >= least && this.#offsetMs <= most)) this.#offsetMs = least;
  }
}
