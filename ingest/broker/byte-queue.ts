/**
 * Bytes that are added at the back and taken from the front. It grows by doubling, and only as
 * bytes really arrive, so a large packet is copied a constant number of times and a mere claim of
 * one costs nothing.
 */

const NO_BYTES = Buffer.alloc(0);
const CAPACITY_MIN = 64;

export class ByteQueue {
  /** The queue is `bytes` from 0 to `length`. */
  bytes: Buffer = NO_BYTES;
  length = 0;
  private readonly keptCapacity: number;

  /** When it runs low it frees a buffer that is larger than `keptCapacity`. */
  constructor(keptCapacity: number) {
    this.keptCapacity = keptCapacity;
  }

  /** Makes the queue `count` bytes longer, and returns where to write them. */
  extend(count: number): number {
    const at = this.length;
    if (at + count > this.bytes.length) {
      // Not from Node's pool, where a few bytes that are kept for long would pin a whole slab.
      const grown = Buffer.allocUnsafeSlow(Math.max(at + count, 2 * at, CAPACITY_MIN));
      this.bytes.copy(grown, 0, 0, at);
      this.bytes = grown;
    }
    this.length = at + count;
    return at;
  }

  append(source: Buffer, start = 0, end = source.length): void {
    const at = this.extend(end - start);
    source.copy(this.bytes, at, start, end);
  }

  drop(count: number): void {
    if (count > 0 && count < this.length) this.bytes.copyWithin(0, count, this.length);
    this.length -= count;
    if (this.bytes.length <= this.keptCapacity || 4 * this.length > this.bytes.length) return;
    const { bytes, length } = this;
    this.bytes = NO_BYTES;
    this.length = 0;
    if (length > 0) this.append(bytes, 0, length);
  }
}
