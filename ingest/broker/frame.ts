/**
 * A view of one packet in a socket's buffer. It finds where any packet ends and takes a PUBLISH
 * apart, as offsets and without allocating. Limits are checked on the headers alone, so a packet
 * that is too large is refused before its body arrives.
 */
import { MESSAGE_BYTES_MAX } from '../../services/ingestion.ts';
import { Reason, Refusal, type Version } from './protocol.ts';

/** The largest payload, with room for the longest topic and as much again in properties. */
export const PACKET_BYTES_MAX = MESSAGE_BYTES_MAX + 128 * 1024;

const INCOMPLETE = -1;
const Property = {
  payloadFormat: 0x01,
  messageExpiry: 0x02,
  contentType: 0x03,
  responseTopic: 0x08,
  correlationData: 0x09,
  topicAlias: 0x23,
  userProperty: 0x26,
} as const;

export class Frame {
  type = 0;
  flags = 0;
  start = 0;
  bodyStart = 0;
  /** May lie past the bytes that have arrived. */
  end = 0;

  // Of a PUBLISH, whose payload runs to `end`.
  qos = 0;
  packetId = 0;
  topicStart = 0;
  topicEnd = 0;
  payloadStart = 0;
  private propertiesStart = 0;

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
    this.qos = (this.flags >> 1) & 3;
    if (this.qos === 3) throw malformed('a PUBLISH has QoS 3');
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
    if (this.propertiesStart < at) this.checkProperties(bytes);
    return true;
  }

  private notYet(available: number): false {
    if (this.end <= available) throw malformed('a PUBLISH is shorter than its headers');
    return false;
  }

  /** No property changes what is stored, but an alias would change which topic is meant. */
  private checkProperties(bytes: Buffer): void {
    const end = this.payloadStart;
    let at = this.propertiesStart;
    while (at < end) {
      const property = bytes[at++]!;
      switch (property) {
        case Property.payloadFormat:
          at += 1;
          break;
        case Property.messageExpiry:
          at += 4;
          break;
        case Property.contentType:
        case Property.responseTopic:
        case Property.correlationData:
          at = skipString(bytes, at, end);
          break;
        case Property.userProperty:
          at = skipString(bytes, skipString(bytes, at, end), end);
          break;
        case Property.topicAlias:
          throw new Refusal(Reason.topicAliasInvalid, 'this broker allows no topic aliases');
        default:
          throw malformed(`a PUBLISH from a client cannot have property ${property}`);
      }
    }
    if (at > end) throw malformed('the properties of a PUBLISH overrun their length');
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

function skipString(bytes: Buffer, at: number, end: number): number {
  return at + 2 + (at + 2 <= end ? uint16(bytes, at) : 0);
}

export function malformed(cause: string): Refusal {
  return new Refusal(Reason.malformedPacket, `malformed packet: ${cause}`);
}

function tooLarge(): Refusal {
  return new Refusal(Reason.packetTooLarge, `a message is larger than ${MESSAGE_BYTES_MAX} bytes`);
}
