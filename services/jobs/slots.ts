/**
 * Keeps the processes on one store from running more jobs of a kind than its concurrency, and tells a
 * job that is running from one that a dead process left. A job runs only under the lease of a slot.
 *
 * No clocks are compared. A lease has lapsed when its beat has not been seen to change, and a holder
 * that cannot renew its own gives up well before that.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobRecords, Slot } from './job.ts';
import { isKnownDead, PROCESS_NAME } from './process-name.ts';

const BEATS_A_LEASE = 7;
const GIVE_UP_SHARE = 2 / 3;
const FREE_SLOT_POLL_MS = 200;

export class Lease {
  readonly holder: string;
  /** Aborts at a shutdown, and when others may soon take the slot for free. */
  readonly signal: AbortSignal;
  readonly #lost = new AbortController();
  readonly #terms: Terms;
  readonly #stop: AbortSignal;
  readonly #beating: NodeJS.Timeout;
  readonly #lose = (): void => this.#lost.abort();
  #slot: Slot;
  #expiry: NodeJS.Timeout | undefined;
  #renewing: Promise<void> | undefined;

  constructor(terms: Terms, slot: Slot, askedMs: number, stop: AbortSignal) {
    this.holder = slot.holder;
    this.signal = this.#lost.signal;
    this.#terms = terms;
    this.#slot = slot;
    this.#stop = stop;
    if (stop.aborted) this.#lose();
    stop.addEventListener('abort', this.#lose);
    this.#holdFrom(askedMs);
    this.#beating = setInterval(() => {
      this.#renewing ??= this.#renew().finally(() => (this.#renewing = undefined));
    }, terms.leaseMs / BEATS_A_LEASE).unref();
  }

  /** If the store does not take it, the lease lapses by itself. */
  async release(): Promise<void> {
    const { records, kind } = this.#terms;
    clearInterval(this.#beating);
    await this.#renewing;
    clearTimeout(this.#expiry);
    this.#stop.removeEventListener('abort', this.#lose);
    await records.changeSlot(kind, this.holder, { ...this.#slot, holder: '' }).catch(() => false);
  }

  #holdFrom(askedMs: number): void {
    clearTimeout(this.#expiry);
    const leftMs = askedMs + this.#terms.leaseMs * GIVE_UP_SHARE - performance.now();
    this.#expiry = setTimeout(this.#lose, Math.max(leftMs, 0)).unref();
  }

  /** It goes on after the signal has aborted, since the handler may take a while to notice. */
  async #renew(): Promise<void> {
    const { records, kind } = this.#terms;
    const askedMs = performance.now();
    this.#slot = { ...this.#slot, beat: (this.#slot.beat + 1) | 0 };
    const isKept = await records.changeSlot(kind, this.holder, this.#slot).catch(() => undefined);
    if (isKept) this.#holdFrom(askedMs);
    else if (isKept === false) this.#lose();
  }
}

interface Terms {
  readonly records: JobRecords;
  readonly kind: string;
  readonly concurrency: number;
  readonly leaseMs: number;
}

export class Slots {
  readonly #terms: Terms;
  readonly #name = `${PROCESS_NAME}.${randomUUID()}`;
  /** The holders of this process's slots, from before it asks for one until it has given it back. */
  readonly #mine = new Map<number, string>();
  readonly #watches = new Map<number, Slot & { readonly sinceMs: number }>();
  #leases = 0;

  constructor(terms: Terms) {
    this.#terms = terms;
  }

  /** Waits for a slot, and holds it while `work` lasts. */
  async within<T>(stop: AbortSignal, work: (lease: Lease) => Promise<T>): Promise<T> {
    for (;;) {
      stop.throwIfAborted();
      const { slots, live } = await this.#look();
      const isFree = (number: number) =>
        !this.#mine.has(number) && !live.has(slots.get(number)?.holder ?? '');
      const number = [...Array(this.#terms.concurrency).keys()].find(isFree);
      if (number === undefined) {
        await sleep(FREE_SLOT_POLL_MS * (0.5 + Math.random()), undefined, { signal: stop });
        continue;
      }
      const holder = `${this.#name}.${++this.#leases}`;
      let lease: Lease | undefined;
      this.#mine.set(number, holder);
      try {
        lease = await this.#take(slots.get(number), { number, holder, beat: 0 }, stop);
        if (lease) return await work(lease);
      } finally {
        await lease?.release();
        this.#mine.delete(number);
      }
    }
  }

  /** The holders whose leases have not lapsed. */
  async liveHolders(): Promise<Set<string>> {
    return (await this.#look()).live;
  }

  async #take(seen: Slot | undefined, slot: Slot, stop: AbortSignal): Promise<Lease | undefined> {
    const askedMs = performance.now();
    const isTaken = await this.#terms.records.takeSlot(this.#terms.kind, seen, slot);
    return isTaken ? new Lease(this.#terms, slot, askedMs, stop) : undefined;
  }

  async #look(): Promise<{ slots: Map<number, Slot>; live: Set<string> }> {
    const askedMs = performance.now();
    const slots = await this.#terms.records.slots(this.#terms.kind);
    const live = slots.filter((slot) => this.#isLive(slot, askedMs)).map(({ holder }) => holder);
    return { slots: new Map(slots.map((slot) => [slot.number, slot])), live: new Set(live) };
  }

  #isLive(slot: Slot, askedMs: number): boolean {
    const { number, holder, beat } = slot;
    if (holder.startsWith(this.#name)) return this.#mine.get(number) === holder;
    if (holder === '' || isKnownDead(holder)) return false;
    const watch = this.#watches.get(number);
    if (watch?.holder === holder && watch.beat === beat) {
      return askedMs - watch.sinceMs < this.#terms.leaseMs;
    }
    this.#watches.set(number, { ...slot, sinceMs: performance.now() });
    return true;
  }
}
