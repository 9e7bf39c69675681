/**
 * The timestamps by which a cluster decides which of two writes wins. The driver's own follow this
 * host's clock, so after a step back or a boot in 1970 new writes would lose to old ones, and one
 * write made during a leap ahead would beat all others for years.
 *
 * There is one sequence for the process, so that it keeps rising from one connection to the next.
 */
import cassandra from 'cassandra-driver';

/** Hosts that keep good time agree more closely than the cluster's clock can be read over a network. */
const HOST_TRUSTED_WITHIN_MS = 1000;

class WriteTimestamps extends cassandra.policies.timestampGeneration.MonotonicTimestampGenerator {
  #clusterMs: (() => number) | undefined;
  #floorMs = -Infinity;

  constructor() {
    super(Infinity, 0);
  }

  follow(clusterMs: () => number): void {
    this.#clusterMs = clusterMs;
  }

  /** For a stored timestamp that is ahead of the cluster's own clock. */
  stayAfter(ms: number): void {
    this.#floorMs = Math.max(this.#floorMs, Math.floor(ms) + 1);
  }

  override getDate(): number {
    const [hostMs, clusterMs] = [Date.now(), this.#clusterMs!()];
    const ms = Math.abs(hostMs - clusterMs) <= HOST_TRUSTED_WITHIN_MS ? hostMs : clusterMs;
    return Math.max(ms, this.#floorMs);
  }

  /** Reads draw one too. Until the cluster's clock is known, null leaves it to the server. */
  override next(client: cassandra.Client): number | cassandra.types.Long {
    return this.#clusterMs ? super.next(client) : (null as never);
  }
}

export const writeTimestamps = new WriteTimestamps();
