/**
 * Deals a broker's persistent sessions, the seats, among the processes on one store. A broker goes on
 * queuing a share of the messages for a session whose process is dead, so no seat may stay empty: a
 * newcomer takes an old seat before it adds one, and a survivor adopts what nobody holds.
 *
 * Two holders for a moment do no harm, since the broker lets only one of them stay and sends it what
 * was not acknowledged. No clocks are compared: a lease has lapsed when it has not been seen to change.
 */
import { randomUUID } from 'node:crypto';
import type { Lease, OutsideSessionTable } from '../../services/store/outside-sessions.ts';

export const BEAT_MS = 2000;
export const LEASE_MS = 7000;
/** For the others to learn of a newcomer, and to leave the seat that it wants or begin to share. */
const HANDOVER_MS = 1.5 * BEAT_MS;

interface Watch {
  readonly beat: number;
  readonly stillMs: number;
  readonly seenAlive: boolean;
}

export class Seats {
  /** The seat that is this process's own. */
  home: number | undefined;
  /** How many seats there are. It never falls. */
  count = 0;
  /** Each seat that it holds, with the time from which it may use it. */
  private readonly held = new Map<number, number>();
  private readonly watches = new Map<number, Watch>();
  private lastMs = 0;
  private readonly me = randomUUID();
  private readonly table: OutsideSessionTable;
  private readonly broker: string;

  constructor(table: OutsideSessionTable, broker: string) {
    this.table = table;
    this.broker = broker;
  }

  usable(nowMs: number): number[] {
    return [...this.held].filter(([, fromMs]) => nowMs >= fromMs).map(([seat]) => seat);
  }

  /** Renews what it holds and takes what it should. Call at least every `BEAT_MS`, on a monotonic clock. */
  async beat(nowMs: number): Promise<void> {
    try {
      const leases = await this.table.leases(this.broker);
      this.count = leases.length;
      this.watch(leases, nowMs);
      for (const lease of leases) {
        if (lease.holder !== this.me) this.held.delete(lease.seat);
        else if (!this.held.has(lease.seat)) this.held.set(lease.seat, nowMs + HANDOVER_MS);
      }
      if (this.home === undefined || !this.held.has(this.home)) [this.home] = this.held.keys();
      if (this.home === undefined) return await this.findHome(leases, nowMs);
      for (const lease of leases) {
        if (lease.holder !== this.me && !this.isVacant(lease)) continue;
        const kept = await this.change(lease, this.me, lease.seat !== this.home);
        if (kept && !this.held.has(lease.seat)) this.held.set(lease.seat, nowMs);
      }
    } catch (error) {
      // What has kept this process from the store may have kept the others from it too.
      this.watches.clear();
      throw error;
    }
  }

  /** Lets others have the seats without waiting for the leases to lapse. */
  async leave(): Promise<void> {
    for (const lease of await this.table.leases(this.broker)) {
      if (lease.holder === this.me) await this.change(lease, '', false);
    }
  }

  private watch(leases: readonly Lease[], nowMs: number): void {
    // A long wait for the store says nothing about the others.
    const elapsedMs = Math.min(nowMs - this.lastMs, BEAT_MS);
    this.lastMs = nowMs;
    for (const { seat, beat } of leases) {
      const before = this.watches.get(seat);
      if (before?.beat !== beat) this.watches.set(seat, { beat, stillMs: 0, seenAlive: !!before });
      else this.watches.set(seat, { ...before, stillMs: before.stillMs + elapsedMs });
    }
  }

  private isVacant({ seat, holder }: Lease): boolean {
    return holder === '' || this.watches.get(seat)!.stillMs >= LEASE_MS;
  }

  private async findHome(leases: readonly Lease[], nowMs: number): Promise<void> {
    const vacant = leases.find((lease) => this.isVacant(lease));
    const old = vacant ?? leases.find(({ adopted }) => adopted);
    const seat = old?.seat ?? leases.length;
    const taken = old
      ? await this.change(old, this.me, false)
      : leases.every((lease) => this.watches.get(lease.seat)!.seenAlive) &&
        (await this.table.addLease(this.broker, seat, this.me));
    if (!taken) return;
    this.home = seat;
    this.held.set(seat, vacant || leases.length === 0 ? nowMs : nowMs + HANDOVER_MS);
  }

  private change(lease: Lease, holder: string, adopted: boolean): Promise<boolean> {
    return this.table.changeLease(this.broker, lease, holder, adopted);
  }
}
