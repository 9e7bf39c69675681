/** This process's part in reading one outside broker: a link for each seat that it holds. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../../services/log.ts';
import type { OutsideBroker } from '../../services/outside-settings.ts';
import type { OutsideSessionTable } from '../../services/store/outside-sessions.ts';
import type { Pipeline } from '../pipeline.ts';
import { Link, type Subscription } from './link.ts';
import { BEAT_MS, Seats } from './seats.ts';

/** How often it looks while it has no session. */
const SEARCH_MS = 250;

export interface ReaderOptions {
  readonly broker: OutsideBroker;
  readonly topics: readonly string[];
  readonly table: OutsideSessionTable;
  readonly logger: Logger;
}

export class BrokerReader {
  readonly name: string;
  failures = 0;
  /** The first seat, or undefined if the store failed before there was one. */
  readonly seated: Promise<number | undefined>;
  /** Resolves when the first attempt to subscribe has succeeded or failed. */
  readonly tried: Promise<void>;
  private noteSeated!: (seat: number | undefined) => void;
  private noteTried!: () => void;
  private readonly links = new Map<number, Link>();
  private readonly leaving = new Set<Promise<void>>();
  private record: Pick<Subscription, 'group' | 'formerTopics'> | undefined;
  private pipeline: Pipeline | undefined;
  private storeFault: string | undefined;
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  /** Processes agree on seats if they agree on this. */
  private readonly key: string;
  private readonly seats: Seats;
  private readonly options: ReaderOptions;

  /** Starts to look for a seat, but connects only after `start`. */
  constructor(options: ReaderOptions) {
    const { name, clientId = '' } = options.broker;
    this.name = name;
    this.options = options;
    this.key = `${name} ${clientId}`.trim();
    this.seats = new Seats(options.table, this.key);
    this.seated = new Promise((resolve) => (this.noteSeated = resolve));
    this.tried = new Promise((resolve) => (this.noteTried = resolve));
    this.running = this.run();
  }

  get sessions(): number {
    return this.links.size;
  }

  get stalled(): boolean {
    return [...this.links.values()].some((link) => link.stalled);
  }

  /** What keeps messages from coming, or undefined while they do. */
  get fault(): string | undefined {
    if (this.links.size === 0) return this.storeFault ?? 'waiting for a session';
    return [...this.links.values()].find((link) => link.fault !== undefined)?.fault;
  }

  start(pipeline: Pipeline): void {
    this.pipeline = pipeline;
    this.followSeats();
  }

  publish(topic: string, payload: Buffer): void {
    for (const link of this.links.values()) if (link.publish(topic, payload)) return;
  }

  async close(): Promise<void> {
    this.stopping.abort();
    const closing = [...this.links.values()].map((link) => link.close());
    await Promise.all([...closing, ...this.leaving, this.running]);
    // If the store is away, the leases lapse by themselves.
    await this.seats.leave().catch(() => {});
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      await this.beat();
      if (signal.aborted) break;
      this.followSeats();
      const isSearching = this.links.size === 0 && this.storeFault === undefined;
      await sleep(isSearching ? SEARCH_MS : BEAT_MS, undefined, { signal }).catch(() => {});
    }
  }

  private async beat(): Promise<void> {
    const { broker, table, topics, logger } = this.options;
    try {
      this.record ??= {
        group: broker.clientId ?? `tidewell-${await table.site()}`,
        formerTopics: await table.recordFilters(this.key, topics),
      };
      await this.seats.beat(performance.now());
      this.storeFault = undefined;
      if (this.seats.home !== undefined) this.noteSeated(this.seats.home);
    } catch (error) {
      const fault = `cannot note in the store who holds which session: ${(error as Error).message}`;
      if (this.storeFault === undefined) logger.warn({ broker: broker.name }, fault);
      this.storeFault = fault;
      this.noteSeated(undefined);
      this.noteTried();
    }
  }

  private followSeats(): void {
    const { pipeline, record, links } = this;
    if (pipeline === undefined || record === undefined) return;
    const seats = this.seats.usable(performance.now());
    for (const [seat, link] of links) {
      if (seats.includes(seat)) continue;
      links.delete(seat);
      const closed = link.close().finally(() => this.leaving.delete(closed));
      this.leaving.add(closed);
    }
    const subscription: Subscription = {
      ...this.options,
      ...record,
      pipeline,
      mayConnect: () => this.storeFault === undefined,
      countFailure: () => this.failures++,
    };
    for (const seat of seats.filter((each) => !links.has(each))) {
      const link = new Link(subscription, seat);
      links.set(seat, link);
      void link.tried.then(this.noteTried);
    }
    if (this.seats.count > 1) for (const link of links.values()) link.noteCompany();
  }
}
