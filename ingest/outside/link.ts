/** Keeps one persistent session at an outside broker connected and subscribed, until it is closed. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { IConnackPacket } from 'mqtt';
import type { Logger } from '../../services/log.ts';
import { isShared, type OutsideBroker } from '../../services/outside-settings.ts';
import { finishesWithin } from '../../services/waiting.ts';
import type { Pipeline } from '../pipeline.ts';
import { Connection } from './connection.ts';
import { fetchRetained } from './retained.ts';

const RETRY_MS_MIN = 250;
const RETRY_MS_MAX = 10_000;
/** A connection that ends sooner does not reset the back-off. */
const STEADY_MS = 10_000;
const RESUBSCRIBE_MS = 10_000;

/** What all sessions of one store at one broker have in common. */
export interface Subscription {
  readonly broker: OutsideBroker;
  /** Names the share group, and begins every client id. */
  readonly group: string;
  readonly topics: readonly string[];
  /** Filters of earlier settings, which a session may still have. */
  readonly formerTopics: readonly string[];
  readonly pipeline: Pipeline;
  readonly logger: Logger;
  /** False while another process may have taken the session. */
  mayConnect(): boolean;
  countFailure(): void;
}

export function retryDelayMs(failures: number, random = Math.random()): number {
  // The spread keeps workers from coming back all at once.
  return Math.min(RETRY_MS_MAX, RETRY_MS_MIN * 2 ** failures) * (0.5 + random / 2);
}

export class Link {
  /** What keeps messages from coming, or undefined while they do. */
  fault: string | undefined = 'not connected yet';
  /** Resolves when the first attempt has succeeded or failed. */
  readonly tried: Promise<void>;
  private noteTried!: () => void;
  private connection: Connection | undefined;
  private everSubscribed = false;
  private spoke5 = false;
  private hasCompany = false;
  private onCompany: (() => void) | undefined;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private readonly subscription: Subscription;
  private readonly seat: number;
  private readonly clientId: string;
  private readonly logger: Logger;

  constructor(subscription: Subscription, seat: number) {
    const { broker, group, logger } = subscription;
    this.subscription = subscription;
    this.seat = seat;
    this.clientId = seat === 0 ? group : `${group}-${seat}`;
    this.logger = logger.child({ broker: broker.name, clientId: this.clientId });
    this.tried = new Promise((resolve) => (this.noteTried = resolve));
    this.running = this.run();
  }

  get stalled(): boolean {
    return this.connection?.intake.stalled ?? false;
  }

  /** Tells it that there are other sessions, with which it must share from now on. */
  noteCompany(): void {
    this.hasCompany = true;
    this.onCompany?.();
  }

  /** At QoS 0. False if there is no connection. */
  publish(topic: string, payload: Buffer): boolean {
    const client = this.connection?.client;
    if (!client?.connected || client.disconnecting) return false;
    client.publish(topic, payload);
    return true;
  }

  /** The session stays at the broker, which queues for it. */
  async close(): Promise<void> {
    this.stopping.abort();
    await this.connection?.close();
    await this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    for (let failures = 0; !signal.aborted; failures++) {
      const startMs = performance.now();
      if (this.subscription.mayConnect()) {
        const cause = await this.attempt().catch((error: Error) => error.message);
        if (signal.aborted) break;
        this.subscription.countFailure();
        this.fail(cause);
      } else failures = 0;
      if (performance.now() - startMs > STEADY_MS) failures = 0;
      await sleep(retryDelayMs(failures), undefined, { signal }).catch(() => {});
    }
    this.noteTried();
  }

  private fail(cause: string): void {
    const level = cause === this.fault ? 'debug' : 'warn';
    this.logger[level](`no messages from the outside broker, and trying again: ${cause}`);
    this.fault = cause;
    this.noteTried();
  }

  /** Lasts as long as one connection, and gives the cause of its end. */
  private async attempt(): Promise<string> {
    const { broker, pipeline } = this.subscription;
    const options = { broker, clientId: this.clientId, retainedOnly: false, pipeline };
    let connection = (this.connection = new Connection(options, broker.version ?? 5));
    let connack = await connection.accepted;
    const mayFallBack = broker.version === undefined && !this.stopping.signal.aborted;
    // A proxy hangs up too, while the broker behind it restarts.
    const isOld = connection.refusedVersion || (connection.hungUp && !this.spoke5);
    if (!connack && mayFallBack && isOld) {
      connection = this.connection = new Connection(options, 4);
      connack = await connection.accepted;
    }
    if (connack) {
      this.spoke5 = connection.version === 5;
      await Promise.race([this.follow(connection, connack), connection.ended]);
    }
    await connection.ended;
    return connection.cause;
  }

  /** The filters of this session, and those that it must not keep from other settings or another broker. */
  private filters(shares: boolean): { wanted: string[]; unwanted: string[] } {
    const { group, topics, formerTopics } = this.subscription;
    const shared = (filter: string) => (isShared(filter) ? filter : `$share/${group}/${filter}`);
    // Without sharing, every session would get every message, so all but the first stand by.
    const wanted = shares
      ? topics.map(shared)
      : topics.filter((filter) => this.seat === 0 || isShared(filter));
    const all = new Set([...topics, ...formerTopics].flatMap((filter) => [filter, shared(filter)]));
    return { wanted, unwanted: [...all].filter((filter) => !wanted.includes(filter)) };
  }

  /**
   * A lone session does not share, since brokers keep less for a shared subscription: Mosquitto
   * forgets it at a restart, and others queue nothing for it while every member is away.
   */
  private async follow(connection: Connection, connack: IConnackPacket): Promise<void> {
    const { share } = this.subscription.broker;
    const { sessionPresent, properties } = connack;
    const canShare = connection.version === 5 && properties?.sharedSubscriptionAvailable !== false;
    const shares = share ?? (canShare && this.hasCompany);
    await this.subscribe(connection, shares, sessionPresent);
    if (shares || share === false || !canShare) return;
    if (!this.hasCompany) await new Promise<void>((resolve) => (this.onCompany = resolve));
    if (connection.client.connected) await this.subscribe(connection, true, true);
  }

  private async subscribe(
    connection: Connection,
    shares: boolean,
    resumed: boolean,
  ): Promise<void> {
    const { client, version, ended } = connection;
    const { wanted, unwanted } = this.filters(shares);
    for (;;) {
      const refusal = await this.request(connection, wanted);
      if (!client.connected) return;
      if (refusal === undefined) break;
      this.fail(refusal);
      if (await finishesWithin(RESUBSCRIBE_MS, ended)) return;
    }
    if (resumed) {
      await client.unsubscribeAsync(unwanted).catch((error: Error) => {
        this.logger.debug(`could not remove former subscriptions: ${error.message}`);
      });
      if (!client.connected) return;
    } else if (this.everSubscribed) {
      this.logger.warn(
        'the outside broker has forgotten the session, so what was published meanwhile is lost; ' +
          'turn its persistence on (see docs/outside-brokers.md)',
      );
    }
    this.logger.info(
      { mqtt: version === 5 ? '5' : '3.1.1', resumed, filters: wanted },
      wanted.length > 0
        ? 'subscribed to the outside broker'
        : 'standing by, since subscriptions at the outside broker are not shared',
    );
    if (!this.everSubscribed || !resumed) this.fetchRetained(version, wanted);
    this.everSubscribed = true;
    this.fault = undefined;
    this.noteTried();
  }

  /** Gives the broker's refusal, if any. */
  private async request({ client }: Connection, filters: string[]): Promise<string | undefined> {
    let refusal: string | undefined;
    // One at a time, so that a refusal can be put down to its filter.
    const ask = (filter: string) =>
      new Promise<void>((resolve) => {
        // QoS 1 at most: mqtt.js would confirm QoS 2 while the message is only in its memory.
        client.subscribe(filter, { qos: 1 }, (error, _granted, suback) => {
          if (error) refusal ??= `the broker refused the filter ${filter}: ${error.message}`;
          else if (suback?.granted[0] === 0) {
            this.logger.warn(
              `the broker grants only QoS 0 for ${filter}, so a crash loses messages`,
            );
          }
          resolve();
        });
      });
    await Promise.all(filters.map(ask));
    return refusal;
  }

  private fetchRetained(version: 4 | 5, wanted: readonly string[]): void {
    const { broker, pipeline } = this.subscription;
    const filters = wanted.filter(isShared).map((filter) => filter.split('/').slice(2).join('/'));
    if (filters.length === 0) return;
    const { signal } = this.stopping;
    const options = { broker, pipeline, clientId: `${this.clientId}-r` };
    fetchRetained(options, version, filters, signal).catch((error: Error) => {
      if (!signal.aborted) this.logger.warn(`could not fetch retained messages: ${error.message}`);
    });
  }
}
