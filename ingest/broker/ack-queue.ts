/**
 * One connection's acknowledgements, encoded and in arrival order. Each is held until the batch
 * with its message is on disk and all before it have gone; what a commit frees goes as one write.
 */
import type { BatchNumber, CommitListener } from '../batcher.ts';
import type { Commits } from '../pipeline.ts';
import { ByteQueue } from './byte-queue.ts';

/** An ack for every packet identifier; only a client that reuses them in flight gets this far. */
const QUEUE_BYTES_MAX = 65_536 * 4;
const KEPT_CAPACITY = 4096;

/** The acks from `start` on wait for `batch`. */
interface Wait {
  readonly batch: BatchNumber;
  start: number;
}

export class AckQueue implements CommitListener {
  private readonly queue = new ByteQueue(KEPT_CAPACITY);
  private readonly waits: Wait[] = [];
  private lastAwaited: BatchNumber = 0;
  private readonly commits: Commits;
  private onReady: (() => void) | undefined;

  /** `onReady` is called after each commit that frees some acks. */
  constructor(commits: Commits, onReady: () => void) {
    this.commits = commits;
    this.onReady = onReady;
  }

  get empty(): boolean {
    return this.queue.length === 0;
  }

  get full(): boolean {
    return this.queue.length >= QUEUE_BYTES_MAX;
  }

  /** Holds every ack that is added from now on until all that the pipeline has taken is on disk. */
  awaitCommit(): void {
    const batch = this.commits.newest;
    if (batch === this.lastAwaited || this.onReady === undefined) return;
    this.lastAwaited = batch;
    if (this.commits.listen(this)) this.waits.push({ batch, start: this.queue.length });
  }

  /** Adds a PUBACK, PUBREC or PUBCOMP. Success needs no reason code, in any version. */
  add(type: number, packetId: number, reason = 0): void {
    if (this.onReady === undefined) return;
    const at = this.queue.extend(reason === 0 ? 4 : 5);
    const { bytes } = this.queue;
    bytes[at] = type << 4;
    bytes[at + 1] = reason === 0 ? 2 : 3;
    bytes[at + 2] = packetId >> 8;
    bytes[at + 3] = packetId & 0xff;
    if (reason !== 0) bytes[at + 4] = reason;
  }

  committed(batch: BatchNumber): void {
    while (this.waits.length > 0 && this.waits[0]!.batch <= batch) this.waits.shift();
    this.onReady?.();
  }

  /** Removes and returns the acks that may be sent. */
  takeReady(): Buffer | undefined {
    const { queue, waits } = this;
    const length = waits.length > 0 ? waits[0]!.start : queue.length;
    if (length === 0) return undefined;
    const ready = Buffer.allocUnsafe(length);
    const { bytes } = queue;
    // Most writes are a few bytes, for which a loop beats the set-up of a copy.
    for (let at = 0; at < length; at++) ready[at] = bytes[at]!;
    queue.drop(length);
    for (const wait of waits) wait.start -= length;
    return ready;
  }

  /** For a connection that can no longer be written to; a stalled batch then holds none of it. */
  abandon(): void {
    this.onReady = undefined;
    this.waits.length = 0;
    this.queue.drop(this.queue.length);
  }
}
