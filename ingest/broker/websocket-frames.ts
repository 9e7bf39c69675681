/**
 * WebSocket frames (RFC 6455), as a stream of bytes. MQTT ignores where frames and messages end, so
 * nothing is gathered here. A library would hold each whole message, outside the broker's limits.
 */
import { malformed, type Refusal } from './protocol.ts';

export const Opcode = { continuation: 0, binary: 2, close: 8, ping: 9, pong: 10 } as const;

const FINAL = 0x80;
const MASKED = 0x80;
const RESERVED_BITS = 0x70;
const SHORT_LENGTH_MAX = 125;
const LENGTH_IN_2_BYTES = 126;
const LENGTH_IN_8_BYTES = 127;
const MASK_BYTES = 4;

export function frameHeader(opcode: number, length: number): Buffer {
  const first = FINAL | opcode;
  if (length <= SHORT_LENGTH_MAX) return Buffer.from([first, length]);
  if (length <= 0xffff) return Buffer.from([first, LENGTH_IN_2_BYTES, length >> 8, length & 0xff]);
  const header = Buffer.from([first, LENGTH_IN_8_BYTES, 0, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(length, 6);
  return header;
}

export class FrameReader {
  /** Set by a close frame or a fault, after which nothing more is read. */
  ended = false;
  fault: Refusal | undefined = undefined;
  /** The payload of the latest ping, for the caller to answer and clear. */
  ping: Buffer | undefined = undefined;
  private header: number[] = [];
  private mask: number[] = [];
  private opcode = 0;
  /** Of the present frame's payload. */
  private left = 0;
  private done = 0;
  private control: number[] = [];
  private inMessage = false;

  /** Unmasks the data in `chunk`, moves it to the front, and returns it. */
  read(chunk: Buffer): Buffer {
    let length = 0;
    for (let at = 0; at < chunk.length && !this.ended;) {
      if (this.left === 0) {
        this.header.push(chunk[at++]!);
        if (!this.readHeader()) continue;
      }
      const { mask } = this;
      const end = Math.min(chunk.length, at + this.left);
      let { done } = this;
      this.left -= end - at;
      if (this.opcode < Opcode.close) {
        while (at < end) chunk[length++] = chunk[at++]! ^ mask[done++ & 3]!;
      } else {
        while (at < end) this.control.push(chunk[at++]! ^ mask[done++ & 3]!);
        if (this.left === 0) this.endControl();
      }
      this.done = done & 3;
    }
    return chunk.subarray(0, length);
  }

  /** Returns whether the header is whole and valid. */
  private readHeader(): boolean {
    const { header } = this;
    if (header.length < 2) return false;
    const [first, second] = header as [number, number];
    const short = second & ~MASKED;
    if (header.length === 2) return this.begin(first, second);
    const lengthBytes = short === LENGTH_IN_8_BYTES ? 8 : short === LENGTH_IN_2_BYTES ? 2 : 0;
    if (header.length < 2 + lengthBytes + MASK_BYTES) return false;
    const digits = header.slice(2, 2 + lengthBytes);
    this.left = lengthBytes === 0 ? short : digits.reduce((sum, byte) => sum * 256 + byte, 0);
    this.mask = header.slice(-MASK_BYTES);
    this.done = 0;
    this.header = [];
    return this.left <= Number.MAX_SAFE_INTEGER || this.fail('is too long');
  }

  private begin(first: number, second: number): false {
    const opcode = (this.opcode = first & 0x0f);
    const isFinal = (first & FINAL) !== 0;
    if ((first & RESERVED_BITS) !== 0) return this.fail('has reserved bits');
    if ((second & MASKED) === 0) return this.fail('is not masked');
    if (opcode >= Opcode.close && opcode <= Opcode.pong) {
      const isShort = isFinal && (second & ~MASKED) <= SHORT_LENGTH_MAX;
      return isShort ? false : this.fail('for control is long or in fragments');
    }
    if (opcode !== (this.inMessage ? Opcode.continuation : Opcode.binary)) {
      return this.fail(`has the opcode ${opcode}, where MQTT needs binary messages`);
    }
    this.inMessage = !isFinal;
    return false;
  }

  private endControl(): void {
    if (this.opcode === Opcode.ping) this.ping = Buffer.from(this.control);
    if (this.opcode === Opcode.close) this.ended = true;
    this.control = [];
  }

  private fail(cause: string): false {
    this.ended = true;
    this.fault = malformed(`a WebSocket frame ${cause}`);
    return false;
  }
}
