/**
 * Publishes on every MQTT broker that Tidewell takes messages from. A job may run in any process, so
 * it asks one that has the broker, which may be its own.
 */
import type { LiveFeed } from '../../live/feed.ts';
import { isDoubted } from '../../live/peers.ts';
import { SEND_MS_MAX } from './message.ts';

const ASKS = 'publish';

export interface MqttMessage {
  readonly topic: string;
  readonly payload: string;
  readonly retain: boolean;
}

/** At QoS 1. Resolves once the broker has taken the message. */
export type Publish = (message: MqttMessage) => Promise<void> | void;

export class Brokers {
  readonly #feed: LiveFeed;
  readonly #own = new Map<string, Publish>();

  constructor(feed: LiveFeed) {
    this.#feed = feed;
    feed.notices.serve(ASKS, async ([name, message]: [string, MqttMessage]) => {
      const publish = this.#own.get(name);
      if (!publish) throw new Error('it is shutting down');
      await publish(message);
    });
  }

  /** Each broker's name, with a process that has it. */
  get all(): Map<string, string> {
    const { id, own, others } = this.#feed.peers;
    const peers = [...others.values()].sort((a, b) => +isDoubted(b) - +isDoubted(a));
    // Of several processes that read one outside broker, the last here is asked.
    const pairs = [...peers, { id, state: own }].flatMap((peer) =>
      peer.state.brokers.map((name): [string, string] => [name, peer.id]),
    );
    return new Map(pairs);
  }

  /** Makes a broker of this process known to all. Processes that share one give it the same name. */
  offer(name: string, publish: Publish): void {
    const { peers } = this.#feed;
    this.#own.set(name, publish);
    peers.own.brokers = [...this.#own.keys()];
    // If the store is away, the next heartbeat says it.
    peers.announce().catch(() => {});
  }

  /** Call before the brokers close, so that nothing counts as published to one that is going. */
  withdraw(): void {
    this.#own.clear();
  }

  async publish(name: string, peer: string, message: MqttMessage): Promise<void> {
    await this.#feed.notices.ask(peer, ASKS, [name, message], SEND_MS_MAX).catch((cause: Error) => {
      throw new Error(`cannot publish on ${name}: ${cause.message}`);
    });
  }
}
