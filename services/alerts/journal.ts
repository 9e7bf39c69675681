/**
 * Makes what happens to alerts durable, exactly once. One conditional write records the watches'
 * new states together with an outbox of their events, and only while this process holds the lease.
 * The history and the notification jobs are then made from the outbox, in ways that are safe to
 * repeat, and whoever takes the lease next repeats that first.
 */
import type { JobQueue } from '../jobs/job.ts';
import type { Notices } from '../live/notices.ts';
import type { AlertTables } from '../store/alerts/tables.ts';
import type { StateRow } from '../store/alerts/states.ts';
import { concurrently } from '../store/concurrently.ts';
import { toAlert, type AlertRecord } from './alert.ts';
import { deliveryId, type Delivery } from './notifications/message.ts';
import { destinationsOf, mutedUntilMs, type RuleBook } from './rule.ts';
import type { Stateful, WatchSink } from './watch.ts';

const ROWS_PER_WRITE = 100;
/** With so many waiting for the disk, readings have to wait too. */
const WAITING_EVENTS_MAX = 20_000;
const JOBS_ADDED_AT_ONCE = 16;

interface AlertEvent extends AlertRecord {
  /** The kind of job and the destination's key, for each notification. */
  readonly notify: readonly (readonly [kind: string, key: string])[];
}

/** What one holder of the lease leaves to the next. */
export interface Handover {
  /** What the readings stored before this time led to is on record. */
  readonly checkpointMs: number;
  readonly outbox: readonly AlertEvent[];
}

export interface JournalParts {
  readonly tables: AlertTables;
  readonly jobs: JobQueue;
  readonly notices: Notices;
  readonly holder: string;
  book(): RuleBook;
  /** There is something to flush. */
  wake(): void;
  recorded(records: readonly AlertRecord[]): void;
}

export class LeaseLostError extends Error {}

function toRow({ edition, device, state }: Stateful): StateRow {
  return { edition, device, alert: state.firing?.id ?? '', json: JSON.stringify(state) };
}

export class Journal implements WatchSink {
  checkpointMs: number;
  /** Whether the outbox on record has events, which a checkpoint would clear. */
  hasOutbox = false;
  readonly #parts: JournalParts;
  /** Each with its watch's state of that moment, since a later one must not be recorded before it. */
  readonly #events: [AlertEvent, StateRow][] = [];
  readonly #changed = new Set<Stateful>();

  constructor(parts: JournalParts, checkpointMs: number) {
    this.#parts = parts;
    this.checkpointMs = checkpointMs;
  }

  get isFull(): boolean {
    return this.#events.length >= WAITING_EVENTS_MAX;
  }

  happened(watch: Stateful, record: AlertRecord): void {
    const { state } = watch;
    const rule = this.#parts.book().rules.get(record.firing.rule);
    // Whoever has heard of an alert hears of its end, muted or not.
    if (!record.ending) state.isAnnounced = !this.#isMuted(record);
    const destinations = rule && state.isAnnounced ? destinationsOf(rule) : [];
    const notify = destinations.map(({ channel, key }) => [channel.type, key] as const);
    this.#events.push([{ ...record, notify }, toRow(watch)]);
    this.#changed.delete(watch);
    this.#parts.wake();
  }

  changed(watch: Stateful): void {
    this.#changed.add(watch);
  }

  /** Announces an alert that fired under a mute, if that has ended. */
  announceLate(watch: Stateful): void {
    const { firing, isAnnounced } = watch.state;
    if (firing && !isAnnounced && !this.#isMuted({ firing })) this.happened(watch, { firing });
  }

  /** Records what is waiting now. After a failure the journal is of no more use. */
  async flush(signal: AbortSignal): Promise<void> {
    let left = this.#events.length + this.#changed.size;
    for (; left > 0 && !signal.aborted; left -= ROWS_PER_WRITE) {
      const taken = this.#events.splice(0, ROWS_PER_WRITE);
      const rows = taken.map(([, row]) => row);
      // Unless the write is full, it holds every event, and so none is left behind these states.
      for (const watch of this.#changed) {
        if (rows.length === ROWS_PER_WRITE) break;
        this.#changed.delete(watch);
        rows.push(toRow(watch));
      }
      const outbox = taken.map(([event]) => event);
      await this.#write(rows, outbox);
      this.#parts.recorded(outbox);
      await this.publish(outbox);
    }
  }

  async checkpoint(ms: number): Promise<void> {
    this.checkpointMs = ms;
    await this.#write([], []);
  }

  async publish(outbox: readonly AlertEvent[]): Promise<void> {
    if (outbox.length === 0) return;
    const { tables, jobs, notices } = this.#parts;
    this.hasOutbox = true;
    await tables.history.add(outbox);
    const stored = await tables.history.find(outbox.map(({ firing }) => firing.id));
    const deliveries: [string, Delivery][] = [];
    for (const event of outbox) {
      const acknowledgement = stored.get(event.firing.id)?.acknowledgement;
      const alert = toAlert({ ...event, acknowledgement }, this.#parts.book());
      notices.tell('alert', alert);
      for (const [kind, key] of event.notify) deliveries.push([kind, { key, alert }]);
    }
    // A resolution waits for its firing's job, and so must find that on record.
    for (const state of ['firing', 'resolved']) {
      const ofState = deliveries.filter(([, { alert }]) => alert.state === state);
      await concurrently(ofState, JOBS_ADDED_AT_ONCE, ([kind, delivery]) =>
        jobs.add(kind, deliveryId(delivery), delivery),
      );
    }
  }

  #isMuted({ firing }: AlertRecord): boolean {
    return mutedUntilMs(this.#parts.book(), firing.rule, firing.device) !== undefined;
  }

  async #write(rows: readonly StateRow[], outbox: readonly AlertEvent[]): Promise<void> {
    const { tables, holder } = this.#parts;
    const handover: Handover = { checkpointMs: this.checkpointMs, outbox };
    if (!(await tables.states.write(holder, JSON.stringify(handover), rows))) {
      throw new LeaseLostError('another process has taken over');
    }
    this.hasOutbox = outbox.length > 0;
  }
}
