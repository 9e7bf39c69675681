/** A message that the broker keeps for a while: for subscribers, as retained, or as a will. */
import type { Qos } from './protocol.ts';

const MESSAGE_OVERHEAD_BYTES = 160;
const STRING_BYTES_MAX = 4096;

/**
 * Short payloads are strings of one character for each byte. A Buffer of its own costs several
 * hundred bytes, and one from Node's pool pins the whole slab for as long as it is kept.
 */
export type Bytes = string | Buffer;

export function compact(bytes: Buffer, start: number, end: number): Bytes {
  if (end - start <= STRING_BYTES_MAX) return bytes.toString('latin1', start, end);
  const copy = Buffer.allocUnsafeSlow(end - start);
  bytes.copy(copy, 0, start, end);
  return copy;
}

export function bufferOf(bytes: Bytes): Buffer {
  return typeof bytes === 'string' ? Buffer.from(bytes, 'latin1') : bytes;
}

export interface Content {
  readonly topic: string;
  readonly payload: Bytes;
  /** The MQTT 5 properties that subscribers get, encoded, one character for each byte. */
  readonly properties: string;
  readonly qos: Qos;
  readonly retain: boolean;
  /** Infinity if it never expires. */
  readonly lifetimeMs: number;
}

/** The memory that a message takes. */
export function bytesOf({ topic, payload, properties }: Omit<Content, 'lifetimeMs'>): number {
  return MESSAGE_OVERHEAD_BYTES + 2 * topic.length + payload.length + properties.length;
}

let lastSerial = 0;

/** Every message made from now on has a higher serial number than this. */
export function serialNow(): number {
  return lastSerial;
}

export class Message {
  readonly topic: string;
  readonly payload: Bytes;
  readonly properties: string;
  readonly qos: Qos;
  readonly retain: boolean;
  /** By `performance.now()`, which a change of the system clock does not move. */
  readonly expiresMs: number | undefined;
  readonly serial = ++lastSerial;
  /** How many outboxes and sockets hold it. Its memory is counted once for all of them. */
  holders = 0;

  constructor({ topic, payload, properties, qos, retain, lifetimeMs }: Content) {
    this.topic = topic;
    this.payload = payload;
    this.properties = properties;
    this.qos = qos;
    this.retain = retain;
    this.expiresMs = lifetimeMs === Infinity ? undefined : performance.now() + lifetimeMs;
  }

  get expired(): boolean {
    return this.expiresMs !== undefined && this.expiresMs <= performance.now();
  }

  /** Whether a subscriber could not tell the two apart. */
  equals(other: Message): boolean {
    const { payload } = other;
    return (
      this.qos === other.qos &&
      this.expiresMs === other.expiresMs &&
      this.properties === other.properties &&
      (typeof this.payload === 'string' || typeof payload === 'string'
        ? this.payload === payload
        : this.payload.equals(payload))
    );
  }
}
