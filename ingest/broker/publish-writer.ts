/** Encodes the PUBLISH packets for a subscriber, and gathers small ones into one write. */
import { ByteQueue } from './byte-queue.ts';
import type { Message } from './message.ts';
import { Property } from './properties.ts';
import { PacketType, type Qos, type Version } from './protocol.ts';

const KEPT_CAPACITY = 128 * 1024;
const SECONDS_MAX = 0xffff_ffff;

/** A message as one subscriber is to get it. */
export interface Copy {
  readonly message: Message;
  readonly qos: Qos;
  readonly retain: boolean;
  /** Those of the subscriptions that it matched. */
  readonly identifiers: readonly number[];
  /** Zero until it has been sent, and always at QoS 0. */
  readonly packetId: number;
}

function varintBytes(value: number): number {
  return value < 0x80 ? 1 : value < 0x4000 ? 2 : value < 0x20_0000 ? 3 : 4;
}

function writeVarint(bytes: Buffer, value: number, at: number): number {
  for (; value >= 0x80; value >>= 7) bytes[at++] = (value & 0x7f) | 0x80;
  bytes[at] = value;
  return at + 1;
}

function propertiesBytes({ message, identifiers }: Copy): number {
  let bytes = message.properties.length + (message.expiresMs === undefined ? 0 : 5);
  for (const identifier of identifiers) bytes += 1 + varintBytes(identifier);
  return bytes;
}

function bodyBytes(copy: Copy, version: Version, topicBytes: number): number {
  const bytes = 2 + topicBytes + (copy.qos > 0 ? 2 : 0) + copy.message.payload.length;
  if (version < 5) return bytes;
  const properties = propertiesBytes(copy);
  return bytes + varintBytes(properties) + properties;
}

export function packetBytes(copy: Copy, version: Version): number {
  const body = bodyBytes(copy, version, Buffer.byteLength(copy.message.topic));
  return 1 + varintBytes(body) + body;
}

function writeProperties(bytes: Buffer, copy: Copy, start: number): number {
  const { properties, expiresMs } = copy.message;
  let at = writeVarint(bytes, propertiesBytes(copy), start);
  if (expiresMs !== undefined) {
    const seconds = Math.ceil((expiresMs - performance.now()) / 1000);
    bytes[at] = Property.messageExpiry;
    at = bytes.writeUInt32BE(Math.min(Math.max(1, seconds), SECONDS_MAX), at + 1);
  }
  for (const identifier of copy.identifiers) {
    bytes[at] = Property.subscriptionIdentifier;
    at = writeVarint(bytes, identifier, at + 1);
  }
  return properties === '' ? at : at + bytes.write(properties, at, 'latin1');
}

export class PublishWriter {
  private readonly queue = new ByteQueue(KEPT_CAPACITY);

  get length(): number {
    return this.queue.length;
  }

  /** Leaves out a payload that is a Buffer, which every subscriber's socket can share. */
  add(copy: Copy, version: Version, dup: boolean): void {
    const { topic, payload } = copy.message;
    const topicBytes = Buffer.byteLength(topic);
    const body = bodyBytes(copy, version, topicBytes);
    const leftOut = typeof payload === 'string' ? 0 : payload.length;
    let at = this.queue.extend(1 + varintBytes(body) + body - leftOut);
    const { bytes } = this.queue;
    bytes[at] = (PacketType.publish << 4) | (dup ? 8 : 0) | (copy.qos << 1) | Number(copy.retain);
    at = bytes.writeUInt16BE(topicBytes, writeVarint(bytes, body, at + 1));
    at += bytes.write(topic, at);
    if (copy.qos > 0) at = bytes.writeUInt16BE(copy.packetId, at);
    if (version === 5) at = writeProperties(bytes, copy, at);
    if (typeof payload === 'string') bytes.write(payload, at, 'latin1');
  }

  append(packet: Buffer): void {
    this.queue.append(packet);
  }

  take(): Buffer {
    const { queue } = this;
    const taken = Buffer.from(queue.bytes.subarray(0, queue.length));
    queue.drop(queue.length);
    return taken;
  }
}
