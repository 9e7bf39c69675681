/** The queue that needs no Redis: tickets of one kind in memory, taken in order once they are due. */
import type { Ticket } from './job.ts';

/** Those that do not fit are offered again by a later look at the records. */
const TICKETS_MAX = 10_000;
const TIMER_MS_MAX = 2 ** 31 - 1;

export class LocalQueue {
  readonly #concurrency: number;
  readonly #work: (ticket: Ticket) => Promise<void>;
  /** Both by turn. */
  readonly #waiting = new Map<string, { ticket: Ticket; readyMs: number }>();
  readonly #active = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `work` must not reject. */
  constructor(concurrency: number, work: (ticket: Ticket) => Promise<void>) {
    this.#concurrency = concurrency;
    this.#work = work;
  }

  offer(tickets: readonly Ticket[], extraDelayMs = 0): void {
    for (const ticket of tickets) {
      if (this.#waiting.has(ticket.turn) || this.#active.has(ticket.turn)) continue;
      if (this.#waiting.size >= TICKETS_MAX && ticket.delayMs > 0) continue;
      if (this.#waiting.size >= 2 * TICKETS_MAX) break;
      const readyMs = performance.now() + ticket.delayMs + extraDelayMs;
      this.#waiting.set(ticket.turn, { ticket, readyMs });
    }
    this.#pump();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  #pump(): void {
    clearTimeout(this.#timer);
    const nowMs = performance.now();
    let nextMs = Infinity;
    for (const [turn, { ticket, readyMs }] of this.#waiting) {
      if (this.#isClosed || this.#active.size >= this.#concurrency) return;
      if (readyMs > nowMs) {
        nextMs = Math.min(nextMs, readyMs);
        continue;
      }
      this.#waiting.delete(turn);
      this.#active.add(turn);
      void this.#work(ticket).finally(() => {
        this.#active.delete(turn);
        this.#pump();
      });
    }
    if (nextMs === Infinity) return;
    this.#timer = setTimeout(() => this.#pump(), Math.min(nextMs - nowMs, TIMER_MS_MAX)).unref();
  }
}
