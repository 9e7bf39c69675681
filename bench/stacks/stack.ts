/** What the ingest benchmark needs of Tidewell and of its peer. */
import type { Walk } from '../load/walk.ts';
import type { Points, SeriesName } from '../series.ts';

export interface Stack {
  readonly mqttPort: number;
  /** Its processes; their descendants belong to it too. */
  readonly pids: readonly number[];
  /**
   * Waits until acknowledged messages have left its queues. Resolves to the time at which they
   * had, on the clock of `performance.now()`, or to 0 if an ack already means that.
   */
  drained(messages: number): Promise<number>;
  /** How many of the walk's readings a query finds. */
  count(walk: Walk): Promise<number>;
  read(name: SeriesName): Promise<Points>;
  stop(): Promise<void>;
}
