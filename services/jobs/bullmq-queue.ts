/**
 * The shared queue, on BullMQ: one BullMQ queue for each kind, and one BullMQ job for each ticket.
 * Redis holds nothing that the records do not, so it needs no persistence. After any fault of the
 * connection everything is made anew, which is simpler to trust than each part's own recovery.
 */
import { isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type * as BullMq from 'bullmq';
import type { Logger } from '../log.ts';
import { finishesWithin } from '../waiting.ts';
import type { Ticket } from './job.ts';
import type { SharedQueue } from './lane.ts';
import type { RedisAddress } from './redis-url.ts';

const REPLY_MS_MAX = 5000;
const PING_INTERVAL_MS = 1000;
/** A Redis that is full or read-only answers pings, and its fault is logged only once. */
const STEADY_PINGS = 30;
const RECONNECT_DELAY_MS = 500;
const CLOSE_MS_MAX = 2000;
/** These only decide how soon a ticket comes back that a dead worker had not yet begun on. */
const WORKER_TIMES = { lockDuration: 10_000, stalledInterval: 5000, runRetryDelay: 1000 };
/** A finished ticket must go, or BullMQ would ignore it when it is offered again. */
const TICKET_OPTIONS = { removeOnComplete: true, removeOnFail: true };
const EVENTS_KEPT = { events: { maxLen: 100 } };

interface Consumer {
  readonly concurrency: number;
  work(ticket: Ticket): Promise<void>;
}

/** What lasts as long as one connection. */
interface Link {
  queue(kind: string): BullMq.Queue<Ticket>;
  consume(kind: string, consumer: Consumer): void;
  fail(error: unknown): void;
}

export interface BullMqOptions {
  readonly address: RedisAddress;
  readonly logger: Logger;
  /** A name that keeps apart the queues of stores that share one Redis. */
  site(): Promise<string>;
}

function connectionTo({ host, port, db, username, password, isTls }: RedisAddress) {
  const tls = isTls ? { tls: isIP(host) ? {} : { servername: host } } : {};
  return { host, port, db, username, password, ...tls, connectTimeout: REPLY_MS_MAX };
}

export class BullMqQueue implements SharedQueue {
  readonly #options: BullMqOptions;
  readonly #consumers = new Map<string, Consumer>();
  readonly #stop = new AbortController();
  readonly #ended: Promise<void>;
  /** Resolves once the first try to connect has succeeded or failed. */
  readonly #tried: Promise<void>;
  #onTried = (): void => {};
  #link: Link | undefined;
  #lastFault = '';
  #isAnnounced = false;

  constructor(options: BullMqOptions) {
    this.#options = options;
    this.#tried = new Promise((resolve) => (this.#onTried = resolve));
    this.#ended = this.#keepConnected();
  }

  get isConnected(): boolean {
    return this.#link !== undefined;
  }

  async offer(kind: string, tickets: readonly Ticket[]): Promise<boolean> {
    await this.#tried;
    const link = this.#link;
    const jobs = tickets.map((data) => ({
      ...{ name: kind, data },
      opts: { ...TICKET_OPTIONS, jobId: data.turn, delay: data.delayMs },
    }));
    try {
      await link?.queue(kind).addBulk(jobs);
      return link !== undefined;
    } catch (error) {
      link?.fail(error);
      return false;
    }
  }

  consume(kind: string, concurrency: number, work: Consumer['work']): void {
    this.#consumers.set(kind, { concurrency, work });
    this.#link?.consume(kind, { concurrency, work });
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await finishesWithin(CLOSE_MS_MAX, this.#ended);
  }

  async #keepConnected(): Promise<void> {
    const { address, logger } = this.#options;
    const { signal } = this.#stop;
    while (!signal.aborted) {
      await this.#connect().catch((error: unknown) => {
        const fault = this.#shown(error);
        if (signal.aborted || fault === this.#lastFault) return;
        this.#lastFault = fault;
        this.#isAnnounced = false;
        logger.warn(
          `cannot use Redis at ${address.name}: ${fault}; check it and TIDEWELL_REDIS_URL. ` +
            'Meanwhile workers take their jobs from the store',
        );
      });
      this.#onTried();
      await sleep(RECONNECT_DELAY_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  /** Lasts as long as the connection does, and rejects with what ended it. */
  async #connect(): Promise<never> {
    const { address, logger } = this.#options;
    const [{ Queue, Worker }, { Redis }] = await Promise.all([import('bullmq'), import('ioredis')]);
    const prefix = `tidewell:${await this.#options.site()}`;
    const connection = connectionTo(address);
    const client = new Redis({
      ...connection,
      ...{ lazyConnect: true, retryStrategy: null, commandTimeout: REPLY_MS_MAX },
    });
    const queues = new Map<string, BullMq.Queue<Ticket>>();
    const workers: BullMq.Worker<Ticket>[] = [];
    const faults: unknown[] = [];
    const note = (error: Error): void => logger.debug(`BullMQ: ${this.#shown(error)}`);
    const link: Link = {
      queue(kind) {
        if (queues.has(kind)) return queues.get(kind)!;
        const queue = new Queue<Ticket>(kind, { connection: client, prefix, streams: EVENTS_KEPT });
        queues.set(kind, queue.on('error', note));
        return queue;
      },
      consume(kind, consumer) {
        const options = { connection, prefix, concurrency: consumer.concurrency, ...WORKER_TIMES };
        const worker = new Worker<Ticket>(kind, ({ data }) => consumer.work(data), options);
        workers.push(worker.on('error', note));
      },
      fail: (error) => void faults.push(error),
    };
    client.on('error', (error) => link.fail(error));
    try {
      await client.connect();
      await this.#hold(link, faults, () => client.ping());
    } catch (error) {
      link.fail(error);
    }
    this.#link = undefined;
    // At a shutdown, tickets are handed in. Otherwise their jobs run on, under their leases.
    const isForced = !this.#stop.signal.aborted;
    const parts = [...queues.values(), ...workers];
    await finishesWithin(CLOSE_MS_MAX, Promise.allSettled(parts.map((it) => it.close(isForced))));
    client.disconnect();
    throw faults[0];
  }

  async #hold(link: Link, faults: unknown[], ping: () => Promise<unknown>): Promise<void> {
    const { signal } = this.#stop;
    const { address, logger } = this.#options;
    await ping();
    if (faults.length > 0 || signal.aborted) return;
    this.#link = link;
    for (const [kind, consumer] of this.#consumers) link.consume(kind, consumer);
    this.#onTried();
    if (!this.#isAnnounced) logger.info(`jobs go through Redis at ${address.name}`);
    this.#isAnnounced = true;
    for (let pings = 0; faults.length === 0; pings++) {
      if (pings === STEADY_PINGS) this.#lastFault = '';
      await sleep(PING_INTERVAL_MS, undefined, { signal });
      await ping();
    }
  }

  /** An error itself is never logged: it carries its command, which may be the one with the password. */
  #shown(error: unknown): string {
    const { message, code } = (error ?? {}) as NodeJS.ErrnoException;
    const text = (message || code || 'no cause is known').replace(/, with args beginning.*/s, '');
    const { password } = this.#options.address;
    return password ? text.replaceAll(password, '***') : text;
  }
}
