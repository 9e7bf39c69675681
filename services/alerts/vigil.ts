/** Knows since when Tidewell has been able to hear devices, so that its own absence is not silence. */
import type { LiveFeed } from '../live/feed.ts';
import { isDoubted } from '../live/peers.ts';
import type { Store } from '../store/store.ts';

const CHECK_INTERVAL_MS = 1000;
const STALL_MS_MIN = 3000;
/** A shorter stall only delays messages. In a longer one, devices give up and messages are lost. */
const OUTAGE_MS_MIN = 30_000;
/** After a stall, for what has queued up to be stored and passed on. */
const RECOVERY_MS = 5000;

export class Vigil {
  readonly #store: Store;
  readonly #feed: LiveFeed;
  readonly #timer = setInterval(() => this.#check(), CHECK_INTERVAL_MS).unref();
  #sinceMs = Date.now();
  #checked = { wallMs: Date.now(), steadyMs: performance.now() };
  /** By the steady clock: the last moment at which all was well, and at which it was not. */
  #wellMs = performance.now();
  #stalledMs = -Infinity;
  /** The processes that took messages from a broker, when there last were any. */
  #takers: readonly string[] = [];

  constructor(store: Store, feed: LiveFeed) {
    this.#store = store;
    this.#feed = feed;
  }

  /** Infinity while it cannot tell whether a device is silent. */
  get listeningSinceMs(): number {
    this.#check();
    return performance.now() - this.#stalledMs < RECOVERY_MS ? Infinity : this.#sinceMs;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #check(): void {
    const [wallMs, steadyMs] = [Date.now(), performance.now()];
    const passedMs = steadyMs - this.#checked.steadyMs;
    // The host was suspended, or its clock was set.
    const hasLeapt = Math.abs(wallMs - this.#checked.wallMs - passedMs) > STALL_MS_MIN;
    this.#checked = { wallMs, steadyMs };

    const { id, own, others } = this.#feed.peers;
    const peers = [{ id, state: own, stillMs: 0 }, ...others.values()];
    const takers = peers.filter(({ state }) => state.brokers.length > 0);
    const hasLostTaker = this.#takers.some((was) => was !== id && !others.has(was));
    if (takers.length > 0) this.#takers = takers.map((taker) => taker.id);

    const isStalled =
      Math.max(passedMs, steadyMs - this.#feed.contactMs) > STALL_MS_MIN ||
      !this.#store.connected ||
      this.#store.health.writeFault !== undefined ||
      takers.some(isDoubted);
    if (isStalled) this.#stalledMs = steadyMs;
    if (hasLeapt || hasLostTaker || steadyMs - this.#wellMs > OUTAGE_MS_MIN) this.#sinceMs = wallMs;
    if (!isStalled) this.#wellMs = steadyMs;
  }
}
