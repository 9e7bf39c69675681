/**
 * Who else is on this store. Each process has a row, which it rewrites as a heartbeat only while it
 * has company, so that one that is alone writes nothing. No clocks are compared: a process is gone
 * when its row has not been seen to change, and whoever sees that removes the row.
 */
import { randomUUID } from 'node:crypto';
import type { PeerTable } from '../store/peers.ts';

const BEAT_MS = 1000;
/** A process that has stood still for this long may well be gone. */
const DOUBTED_AFTER_MS = 3000;
const GONE_AFTER_MS = 7000;

export interface PeerState {
  beat: number;
  /** It runs the bundled engine, which only one process can: any other that says so is gone. */
  readonly ownsEngine: boolean;
  /** The MQTT brokers that it takes messages from, and can publish to. */
  brokers: readonly string[];
  /** Rises whenever it wants other readings than before. */
  wants: number;
  /** For each other process, the `wants` that this one has put into effect. */
  readonly serves: Record<string, number>;
  /** For each of its channels, the number of the latest frame. */
  readonly heads: Record<string, number>;
}

export interface Peer {
  readonly id: string;
  readonly state: PeerState;
  readonly stillMs: number;
}

export const isDoubted = ({ stillMs }: Peer): boolean => stillMs >= DOUBTED_AFTER_MS;

export class Peers {
  readonly id = randomUUID();
  /** Change it, then `announce`. */
  readonly own: PeerState;
  others: ReadonlyMap<string, Peer> = new Map();
  readonly #table: PeerTable;
  #refreshedMs = performance.now();
  #announcedMs = -Infinity;
  #writing: Promise<unknown> = Promise.resolve();
  #waiting: Promise<void> | undefined;

  constructor(table: PeerTable, ownsEngine: boolean) {
    this.#table = table;
    this.own = { beat: 0, ownsEngine, brokers: [], wants: 0, serves: {}, heads: {} };
  }

  /** Resolves once the present state is on record. Writes take turns, so an old one never wins. */
  announce(): Promise<void> {
    if (this.#waiting) return this.#waiting;
    const write = this.#writing.then(() => {
      this.#waiting = undefined;
      this.#announcedMs = performance.now();
      this.own.beat++;
      return this.#table.announce(this.id, JSON.stringify(this.own));
    });
    this.#writing = write.catch(() => {});
    return (this.#waiting = write);
  }

  /** Brings `others` up to date. False if this process is not listed, as after a long pause. */
  async refresh(): Promise<boolean> {
    const roster = await this.#table.roster();
    const nowMs = performance.now();
    // What has kept this process from the store may have kept the others from it too.
    const elapsedMs = Math.min(nowMs - this.#refreshedMs, BEAT_MS);
    this.#refreshedMs = nowMs;
    const isListed = roster.delete(this.id);
    const others = new Map<string, Peer>();
    for (const [id, json] of roster) {
      const state = JSON.parse(json) as PeerState;
      const before = this.others.get(id);
      const stillMs = before?.state.beat === state.beat ? before.stillMs + elapsedMs : 0;
      const isGone = stillMs >= GONE_AFTER_MS || (state.ownsEngine && this.own.ownsEngine);
      if (isGone) await this.#table.remove(id);
      else others.set(id, { id, state, stillMs });
    }
    this.others = others;
    if (isListed && others.size > 0 && nowMs - this.#announcedMs >= BEAT_MS) await this.announce();
    return isListed;
  }

  /** Asks the store, since `others` may not know a newcomer yet. */
  async isPresent(id: string): Promise<boolean> {
    return (await this.#table.roster()).has(id);
  }

  async leave(): Promise<void> {
    await this.#writing;
    await this.#table.remove(this.id);
  }
}
