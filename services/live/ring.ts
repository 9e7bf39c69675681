/**
 * One channel from each process to all the others, through the store: numbered frames in a ring of
 * rows. A frame is on record before its number is announced. A reader that falls a whole ring behind
 * is told that it has missed some.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerTable } from '../store/peers.ts';
import type { Peer, Peers } from './peers.ts';

const SLOTS = 64;
/** What comes meanwhile shares the next frame. */
const FRAME_INTERVAL_MS = 100;

type Frame<Item> = [number: number, items: Item[]];

export interface RingEnds<Item> {
  /** Removes and gives a frame's worth of what waits to be sent. The items must survive JSON. */
  collect(): Item[];
  /** Whether the others' frames are of any use at present. */
  isWanted(): boolean;
  receive(items: Item[], from: string): void;
  onMissed?(): void;
}

export class Ring<Item> {
  readonly #name: string;
  readonly #table: PeerTable;
  readonly #peers: Peers;
  readonly #ends: RingEnds<Item>;
  /** For each other process, its last frame that has been dealt with. */
  readonly #positions = new Map<string, number>();
  #sending: Promise<void> | undefined;
  #isClosing = false;

  constructor(name: string, table: PeerTable, peers: Peers, ends: RingEnds<Item>) {
    this.#name = name;
    this.#table = table;
    this.#peers = peers;
    this.#ends = ends;
  }

  /** Call when there is something to collect. */
  wake(): void {
    if (!this.#isClosing) this.#sending ??= this.#sendAll();
  }

  /** `isOld` is for a process that was there before this one, whose frames so far are history. */
  async read({ id, state }: Peer, isOld: boolean): Promise<void> {
    const head = state.heads[this.#name] ?? 0;
    if (isOld || !this.#ends.isWanted()) return void this.#positions.set(id, head);
    const position = this.#positions.get(id) ?? 0;
    if (head - position > SLOTS) this.#ends.onMissed?.();
    for (let next = Math.max(position, head - SLOTS) + 1; next <= head; next++) {
      const json = await this.#table.get(id, this.#slot(next));
      const [number, items = []] = JSON.parse(json ?? '[]') as Partial<Frame<Item>>;
      this.#positions.set(id, next);
      if (number === next) this.#ends.receive(items, id);
      else this.#ends.onMissed?.();
    }
  }

  forget(id: string): void {
    this.#positions.delete(id);
  }

  /** Ends with the frame that is under way. */
  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#sending;
  }

  #slot(number: number): string {
    return `${this.#name} ${number % SLOTS}`;
  }

  async #sendAll(): Promise<void> {
    // The rest of the commit that woke it joins the first frame.
    await Promise.resolve();
    const { id, own } = this.#peers;
    for (let items; !this.#isClosing && (items = this.#ends.collect()).length > 0;) {
      const number = (own.heads[this.#name] ?? 0) + 1;
      const json = JSON.stringify([number, items] satisfies Frame<Item>);
      for (let isSent = false; !isSent && !this.#isClosing;) {
        const paced = sleep(FRAME_INTERVAL_MS);
        try {
          await this.#table.put(id, this.#slot(number), json);
          own.heads[this.#name] = number;
          await this.#peers.announce();
          isSent = true;
        } catch {
          // The session reports a store that is away, and what waits meanwhile is bounded.
        }
        await paced;
      }
    }
    this.#sending = undefined;
  }
}
