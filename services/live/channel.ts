/** Carries readings between processes: what the others want goes out, and what comes in is routed. */
import type { Value } from '../reading.ts';
import type { PeerTable } from '../store/peers.ts';
import { Backlog, type Entry } from './backlog.ts';
import type { Peers } from './peers.ts';
import { Ring } from './ring.ts';
import { deliver, Router, type Listener, type Selector } from './router.ts';

const FRAME_READINGS_MAX = 4_000;
const FRAME_BYTES_MAX = 1024 * 1024;
const BACKLOG_BYTES_MAX = 32 * 1024 * 1024;
/** Past this many devices, a selector is sent without them, and its owner sorts out what comes. */
const WANTED_DEVICES_MAX = 2_000;

/** JSON keeps neither a 64-bit integer nor the sign of zero, so those go as `[text]`. */
type Sent = Exclude<Value, bigint> | [string];
type Item = [device: string, sensor: string, ms: number, nanos: number, value: Sent, bad: 0 | 1];

function toItem([{ device, sensor }, { ms, nanos, value, bad }]: Entry): Item {
  const sent: Sent =
    typeof value === 'bigint' ? [`${value}`] : Object.is(value, -0) ? ['-0'] : value;
  return [device, sensor, ms, nanos, sent, bad ? 1 : 0];
}

function toValue(sent: Sent): Value {
  if (!Array.isArray(sent)) return sent;
  return sent[0] === '-0' ? -0 : BigInt(sent[0]);
}

export interface Subscriber extends Listener {
  /** Readings from another process may have been lost on their way. They are in the store. */
  missed(): void;
}

export class Channel {
  readonly ring: Ring<Item>;
  /** Takes this process's readings for the others. */
  readonly outbox: Backlog;
  readonly #subscribers = new Map<Subscriber, readonly Selector[]>();
  readonly #router = new Router();

  constructor(name: string, table: PeerTable, peers: Peers) {
    this.outbox = new Backlog({
      bytesMax: () => BACKLOG_BYTES_MAX,
      onFirst: () => this.ring.wake(),
    });
    this.ring = new Ring<Item>(name, table, peers, {
      collect: () => this.outbox.shift(FRAME_READINGS_MAX, FRAME_BYTES_MAX).map(toItem),
      isWanted: () => !this.#router.isEmpty,
      receive: (items) => this.#receive(items),
      onMissed: () => this.missed(),
    });
  }

  /** What the subscribers in this process want, and perhaps more. */
  get wants(): Selector[] {
    let room = WANTED_DEVICES_MAX;
    const selectors = [...this.#subscribers.values()].flat().map(({ devices, sensors }) => {
      if (devices === undefined || devices.length > room) return { sensors };
      room -= devices.length;
      return { devices, sensors };
    });
    return [...new Map(selectors.map((each) => [JSON.stringify(each), each])).values()];
  }

  set(subscriber: Subscriber, selectors: readonly Selector[]): void {
    if (selectors.length > 0) this.#subscribers.set(subscriber, selectors);
    else this.#subscribers.delete(subscriber);
    this.#router.set(subscriber, selectors);
  }

  missed(): void {
    for (const subscriber of this.#subscribers.keys()) subscriber.missed();
  }

  #receive(items: readonly Item[]): void {
    for (const [device, sensor, ms, nanos, sent, bad] of items) {
      const route = this.#router.byName(device, sensor);
      if (route) deliver(route, { ms, nanos, value: toValue(sent), bad: bad === 1 });
    }
  }
}
