/**
 * Small messages between processes: news for all, which may be lost, and questions for one, which
 * are answered or fail. Each also works within a process, without the store.
 */
import type { PeerTable } from '../store/peers.ts';
import { LATE, within } from '../waiting.ts';
import type { Peers } from './peers.ts';
import { Ring } from './ring.ts';

const FRAME_NOTICES_MAX = 500;
const WAITING_NOTICES_MAX = 10_000;

type Notice =
  | { readonly news: string; readonly body: unknown }
  | { readonly to: string; readonly call: number; readonly asks: string; readonly body: unknown }
  | { readonly to: string; readonly call: number; readonly fault: string | null };

export class Notices {
  readonly ring: Ring<Notice>;
  readonly #peers: Peers;
  readonly #outbox: Notice[] = [];
  readonly #listeners = new Map<string, Set<(body: never) => void>>();
  readonly #servants = new Map<string, (body: never) => Promise<void>>();
  readonly #calls = new Map<number, (fault: string | null) => void>();
  #lastCall = 0;

  constructor(table: PeerTable, peers: Peers) {
    this.#peers = peers;
    this.ring = new Ring<Notice>('notices', table, peers, {
      collect: () => this.#outbox.splice(0, FRAME_NOTICES_MAX),
      isWanted: () => true,
      receive: (notices, from) => notices.forEach((notice) => this.#receive(notice, from)),
    });
  }

  /** Gives the way to stop listening. */
  on(news: string, listener: (body: never) => void): () => void {
    const listeners = this.#listeners.get(news) ?? new Set();
    this.#listeners.set(news, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  tell(news: string, body: unknown = null): void {
    this.#receive({ news, body }, this.#peers.id);
    if (this.#peers.others.size > 0) this.#send({ news, body });
  }

  serve(asks: string, servant: (body: never) => Promise<void>): void {
    this.#servants.set(asks, servant);
  }

  /** Resolves once that process has done it, and rejects with its reason if it could not. */
  async ask(peer: string, asks: string, body: unknown, timeoutMs: number): Promise<void> {
    const call = ++this.#lastCall;
    const answer = new Promise<string | null>((resolve) => this.#calls.set(call, resolve));
    this.#sendTo({ to: peer, call, asks, body });
    const fault = await within(timeoutMs, answer);
    this.#calls.delete(call);
    if (fault === LATE) throw new Error(`no answer within ${timeoutMs / 1000} s`);
    if (fault !== null) throw new Error(fault);
  }

  #sendTo(notice: Notice & { to: string }): void {
    if (notice.to === this.#peers.id) this.#receive(notice, notice.to);
    else this.#send(notice);
  }

  #send(notice: Notice): void {
    if (this.#outbox.length < WAITING_NOTICES_MAX) this.#outbox.push(notice);
    this.ring.wake();
  }

  #receive(notice: Notice, from: string): void {
    if ('news' in notice) {
      for (const listener of this.#listeners.get(notice.news) ?? []) listener(notice.body as never);
      return;
    }
    if (notice.to !== this.#peers.id) return;
    if ('fault' in notice) return this.#calls.get(notice.call)?.(notice.fault);
    const answer = (fault: string | null): void =>
      this.#sendTo({ to: from, call: notice.call, fault });
    const servant = this.#servants.get(notice.asks);
    if (!servant) return answer(`that process does not serve ${notice.asks}`);
    servant(notice.body as never).then(
      () => answer(null),
      (error: Error) => answer(error.message),
    );
  }
}
