/**
 * One connection's acknowledgements, encoded and in arrival order. Each is held until the batch
 * with its message is on disk and all before it have gone; what a commit frees goes as one write.
 * Only a loose ack, which stands for no reading, leaves its place, and only if the store is behind.
 */
import type { BatchNumber, CommitListener } from '../batcher.ts';
import type { Commits } from '../pipeline.ts';
import { ByteQueue } from './byte-queue.ts';
import type { Patience } from './patience.ts';
import type { Tally } from './tally.ts';

/** An ack for every packet identifier; only a client that reuses them in flight gets this far. */
const QUEUE_BYTES_MAX = 65_536 * 4;
const KEPT_CAPACITY = 4096;

/** Marks in the flags of a queued ack, which are zero on the wire. */
const LOOSE = 0b01;
const WRITES = 0b10;
const MARKS = LOOSE | WRITES;

/** The acks from `start` on wait for `batch`. */
interface Wait {
  readonly batch: BatchNumber;
  start: number;
}

export interface AckServices {
  readonly commits: Commits;
  readonly patience: Patience;
  readonly tally: Tally;
}

/** Success needs no reason code, in any version. */
function encode(queue: ByteQueue, first: number, packetId: number, reason: number): void {
  const at = queue.extend(reason === 0 ? 4 : 5);
  const { bytes } = queue;
  bytes[at] = first;
  bytes[at + 1] = reason === 0 ? 2 : 3;
  bytes[at + 2] = packetId >> 8;
  bytes[at + 3] = packetId & 0xff;
  if (reason !== 0) bytes[at + 4] = reason;
}

export class AckQueue implements CommitListener {
  private readonly queue = new ByteQueue(KEPT_CAPACITY);
  private readonly waits: Wait[] = [];
  private lastAwaited: BatchNumber = 0;
  /** Loose acks that have left the queue. */
  private overtakers: ByteQueue | undefined = undefined;
  private looseCount = 0;
  private lastLoose: BatchNumber = 0;
  private readonly services: AckServices;
  private onReady: (() => void) | undefined;

  /** `onReady` is called when acks may have become free, other than by a call from outside. */
  constructor(services: AckServices, onReady: () => void) {
    this.services = services;
    this.onReady = onReady;
  }

  get empty(): boolean {
    return this.queue.length === 0;
  }

  get full(): boolean {
    return this.queue.length >= QUEUE_BYTES_MAX;
  }

  get bytes(): number {
    return this.queue.length;
  }

  /** Holds every ack that is added from now on until all that the pipeline has taken is on disk. */
  awaitCommit(): void {
    const { commits } = this.services;
    const batch = commits.newest;
    if (batch === this.lastAwaited || this.onReady === undefined) return;
    this.lastAwaited = batch;
    if (commits.listen(this)) this.waits.push({ batch, start: this.queue.length });
  }

  /** Adds a PUBACK, PUBREC or PUBCOMP. */
  add(type: number, packetId: number, reason = 0): void {
    if (this.onReady !== undefined) encode(this.queue, type << 4, packetId, reason);
  }

  /** Adds an ack that a stalled store must not hold up. If it `writes`, a sound one does. */
  addLoose(type: number, packetId: number, reason: number, writes: boolean): void {
    if (this.onReady === undefined) return;
    const { patience, tally } = this.services;
    if (patience.exhausted) {
      if (writes) tally.earlyAcks++;
      return encode((this.overtakers ??= new ByteQueue(0)), type << 4, packetId, reason);
    }
    if (writes) this.awaitCommit();
    if (this.waits.length === 0) return this.add(type, packetId, reason);
    encode(this.queue, (type << 4) | LOOSE | (writes ? WRITES : 0), packetId, reason);
    this.looseCount++;
    if (this.lastLoose === this.lastAwaited) return;
    this.lastLoose = this.lastAwaited;
    // In a later turn, since the connection may be in the middle of a packet.
    patience.wait((late) => late && this.overtake() && queueMicrotask(() => this.wake()));
  }

  committed(batch: BatchNumber): void {
    while (this.waits.length > 0 && this.waits[0]!.batch <= batch) this.waits.shift();
    this.onReady?.();
  }

  /** For whoever adds acks while the connection is not looking. */
  wake(): void {
    this.onReady?.();
  }

  /** Removes and returns the acks that may be sent. */
  takeReady(): Buffer | undefined {
    const ready = this.takeInOrder();
    const { overtakers } = this;
    if (overtakers === undefined) return ready;
    this.overtakers = undefined;
    const early = overtakers.bytes.subarray(0, overtakers.length);
    return ready === undefined ? early : Buffer.concat([ready, early]);
  }

  /** For a connection that can no longer be written to; a stalled batch then holds none of it. */
  abandon(): void {
    this.onReady = this.overtakers = undefined;
    this.waits.length = this.looseCount = 0;
    this.queue.drop(this.queue.length);
  }

  private takeInOrder(): Buffer | undefined {
    const { queue, waits } = this;
    const length = waits.length > 0 ? waits[0]!.start : queue.length;
    if (length === 0) return undefined;
    const ready = Buffer.allocUnsafe(length);
    const { bytes } = queue;
    // Most writes are a few bytes, for which a loop beats the set-up of a copy.
    for (let at = 0; at < length; at++) ready[at] = bytes[at]!;
    for (let at = 0; this.looseCount > 0 && at < length; at += 2 + ready[at + 1]!) {
      this.looseCount -= ready[at]! & LOOSE;
      ready[at]! &= ~MARKS;
    }
    queue.drop(length);
    for (const wait of waits) wait.start -= length;
    return ready;
  }

  /** Takes the loose acks out of the queue, and returns whether there were any. */
  private overtake(): boolean {
    if (this.looseCount === 0) return false;
    const { queue, waits } = this;
    const { bytes, length } = queue;
    const overtakers = (this.overtakers ??= new ByteQueue(0));
    let kept = 0;
    let wait = 0;
    for (let at = 0, end: number; at < length; at = end) {
      end = at + 2 + bytes[at + 1]!;
      while (wait < waits.length && waits[wait]!.start <= at) waits[wait++]!.start = kept;
      const marks = bytes[at]! & MARKS;
      bytes[at]! &= ~MARKS;
      if (marks === 0) kept += bytes.copy(bytes, kept, at, end);
      else overtakers.append(bytes, at, end);
      if (marks === MARKS) this.services.tally.earlyAcks++;
    }
    while (wait < waits.length) waits[wait++]!.start = kept;
    queue.length = kept;
    this.looseCount = 0;
    return true;
  }
}
