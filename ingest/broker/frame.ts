/**
 * A view of one packet in a socket's buffer. It finds where any packet ends and takes a PUBLISH
 * apart, as offsets and without allocating. Limits are checked on the headers alone, so a packet
 * that is too large is refused before its body arrives.
 */
import { MESSAGE_BYTES_MAX } from '../../services/ingestion.ts';
import { Properties, PUBLISH_PROPERTIES, Property } from './properties.ts';
import { malformed, Reason, Refusal, type Qos, type Version } from './protocol.ts';

/** The largest payload, with room for the longest topic and as much again in properties. */
export const PACKET_BYTES_MAX = MESSAGE_BYTES_MAX + 128 * 1024;

const INCOMPLETE = -1;
export const NO_ALIAS = -1;

export class Frame {
  type = 0;
  flags = 0;
  start = 0;
  bodyStart = 0;
  /** May lie past the bytes that have arrived. */
  end = 0;

  // Of a PUBLISH, whose payload runs to `end`.
  qos: Qos = 0;
  retain = false;
  packetId = 0;
  topicStart = 0;
  topicEnd = 0;
  payloadStart = 0;
  alias = NO_ALIAS;
  /** They end where the payload starts. */
  propertiesStart = 0;
  /** Read only if there are any. */
  readonly properties = new Properties();

  /** Where the last variable-length integer ended. */
  private integerEnd = 0;

  /** Reads the fixed header of the packet at `start`. Returns false until that has arrived. */
  readHeader(bytes: Buffer, start: number, available: number): boolean {
    const length = this.integer(bytes, start + 1, available);
    if (length === INCOMPLETE) return false;
    this.type = bytes[start]! >> 4;
    this.flags = bytes[start]! & 0x0f;
    this.start = start;
    this.bodyStart = this.integerEnd;
    this.end = this.bodyStart + length;
    if (this.end - start > PACKET_BYTES_MAX) throw tooLarge();
    return true;
  }

  /** Reads as much of a PUBLISH as has arrived, and returns whether that is all of it. */
  readPublish(bytes: Buffer, available: number, version: Version): boolean {
    const { bodyStart, end } = this;
    const known = Math.min(available, end);
    const qos = (this.flags >> 1) & 3;
    if (qos === 3) throw malformed('a PUBLISH has QoS 3');
    this.qos = qos as Qos;
    this.retain = (this.flags & 1) === 1;
    if (bodyStart + 2 > known) return this.notYet(available);

    this.topicStart = bodyStart + 2;
    this.topicEnd = this.topicStart + uint16(bytes, bodyStart);
    let at = this.qos > 0 ? this.topicEnd + 2 : this.topicEnd;
    this.propertiesStart = at;
    if (version === 5) {
      const length = this.integer(bytes, at, known);
      if (length === INCOMPLETE) return this.notYet(available);
      this.propertiesStart = this.integerEnd;
      at = this.integerEnd + length;
    }
    this.payloadStart = at;
    if (end - at > MESSAGE_BYTES_MAX) throw tooLarge();
    if (at > end || end > available) return this.notYet(available);

    if (this.qos > 0) {
      this.packetId = uint16(bytes, this.topicEnd);
      if (this.packetId === 0) throw malformed('a PUBLISH has the packet identifier 0');
    }
    this.alias = NO_ALIAS;
    if (this.propertiesStart < at) {
      this.properties.read(bytes, this.propertiesStart, at, PUBLISH_PROPERTIES);
      this.alias = this.properties.get(Property.topicAlias) ?? NO_ALIAS;
    }
    return true;
  }

  private notYet(available: number): false {
    if (this.end <= available) throw malformed('a PUBLISH is shorter than its headers');
    return false;
  }

  private integer(bytes: Buffer, start: number, available: number): number {
    let value = 0;
    for (let index = 0; index < 4; index++) {
      if (start + index >= available) return INCOMPLETE;
      const byte = bytes[start + index]!;
      value |= (byte & 0x7f) << (7 * index);
      if (byte < 0x80) {
        this.integerEnd = start + index + 1;
        return value;
      }
    }
    throw malformed('a length takes more than four bytes');
  }
}

function uint16(bytes: Buffer, at: number): number {
  return (bytes[at]! << 8) | bytes[at + 1]!;
}

function tooLarge(): Refusal {
  return new Refusal(Reason.packetTooLarge, `a message is larger than ${MESSAGE_BYTES_MAX} bytes`);
}
