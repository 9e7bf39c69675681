/**
 * The properties of MQTT 5 packets from clients. They are checked in place, and those that
 * subscribers get are passed on as the bytes that came, which keeps their order.
 */
import { isUtf8 } from 'node:buffer';
import { malformed, protocolError } from './protocol.ts';

export const Property = {
  payloadFormat: 0x01,
  messageExpiry: 0x02,
  contentType: 0x03,
  responseTopic: 0x08,
  correlationData: 0x09,
  subscriptionIdentifier: 0x0b,
  sessionExpiry: 0x11,
  authenticationMethod: 0x15,
  authenticationData: 0x16,
  requestProblemInformation: 0x17,
  willDelay: 0x18,
  requestResponseInformation: 0x19,
  serverReference: 0x1c,
  reasonString: 0x1f,
  receiveMaximum: 0x21,
  topicAliasMaximum: 0x22,
  topicAlias: 0x23,
  userProperty: 0x26,
  maximumPacketSize: 0x27,
} as const;

type Kind = 'flag' | 'uint16' | 'uint32' | 'varint' | 'text' | 'topic' | 'binary' | 'pair';

/** The properties that one type of packet may have. */
export type Allowed = ReadonlyMap<number, Kind>;

const allowed = (...entries: (readonly [number, Kind])[]): Allowed =>
  new Map([...entries, [Property.userProperty, 'pair']]);

const FORWARDED = allowed(
  [Property.payloadFormat, 'flag'],
  [Property.contentType, 'text'],
  [Property.responseTopic, 'topic'],
  [Property.correlationData, 'binary'],
);
const OF_MESSAGE = allowed(...FORWARDED, [Property.messageExpiry, 'uint32']);
export const PUBLISH_PROPERTIES = allowed(...OF_MESSAGE, [Property.topicAlias, 'uint16']);
export const WILL_PROPERTIES = allowed(...OF_MESSAGE, [Property.willDelay, 'uint32']);
export const CONNECT_PROPERTIES = allowed(
  [Property.sessionExpiry, 'uint32'],
  [Property.authenticationMethod, 'text'],
  [Property.authenticationData, 'binary'],
  [Property.requestProblemInformation, 'flag'],
  [Property.requestResponseInformation, 'flag'],
  [Property.receiveMaximum, 'uint16'],
  [Property.topicAliasMaximum, 'uint16'],
  [Property.maximumPacketSize, 'uint32'],
);
export const SUBSCRIBE_PROPERTIES = allowed([Property.subscriptionIdentifier, 'varint']);
export const UNSUBSCRIBE_PROPERTIES = allowed();
export const ACK_PROPERTIES = allowed([Property.reasonString, 'text']);
export const DISCONNECT_PROPERTIES = allowed(
  [Property.sessionExpiry, 'uint32'],
  [Property.reasonString, 'text'],
  [Property.serverReference, 'text'],
);

const ABSENT = -1;

/** Whether MQTT allows these bytes in a string: UTF-8 without NUL. */
export function isText(bytes: Buffer, start: number, end: number): boolean {
  let bits = 0;
  for (let at = start; at < end; at++) {
    if (bytes[at] === 0) return false;
    bits |= bytes[at]!;
  }
  return bits < 0x80 || isUtf8(bytes.subarray(start, end));
}

/** A view of one packet's properties, which may be used again for the next. */
export class Properties {
  private readonly values = new Array<number>(Property.maximumPacketSize + 1).fill(ABSENT);
  /** The start and end of each property that subscribers get, as far as `spansLength`. */
  private readonly spans: number[] = [];
  private spansLength = 0;
  private at = 0;
  private end = 0;

  read(bytes: Buffer, start: number, end: number, kinds: Allowed): this {
    const { values, spans } = this;
    values.fill(ABSENT);
    this.spansLength = 0;
    this.at = start;
    this.end = end;
    while (this.at < end) {
      const from = this.at++;
      const id = bytes[from]!;
      const kind = kinds.get(id);
      if (kind === undefined) throw malformed(`property ${id} does not belong in it`);
      if (values[id] !== ABSENT && kind !== 'pair')
        throw protocolError(`property ${id} is repeated`);
      values[id] = this.value(bytes, kind);
      if (!FORWARDED.has(id)) continue;
      if (this.spansLength === 0 || spans[this.spansLength - 1] !== from) {
        spans[this.spansLength] = from;
        this.spansLength += 2;
      }
      spans[this.spansLength - 1] = this.at;
    }
    return this;
  }

  /** A number's value, or zero for any other property that is there. */
  get(id: number): number | undefined {
    const value = this.values[id];
    return value === ABSENT ? undefined : value;
  }

  /** The properties that subscribers get, one character for each byte. */
  forwarded(bytes: Buffer): string {
    let text = '';
    for (let at = 0; at < this.spansLength; at += 2) {
      text += bytes.toString('latin1', this.spans[at], this.spans[at + 1]);
    }
    return text;
  }

  private value(bytes: Buffer, kind: Kind): number {
    switch (kind) {
      case 'flag': {
        const flag = bytes[this.skip(1)]!;
        if (flag > 1) throw protocolError(`a property that must be 0 or 1 is ${flag}`);
        return flag;
      }
      case 'uint16':
        return bytes.readUInt16BE(this.skip(2));
      case 'uint32':
        return bytes.readUInt32BE(this.skip(4));
      case 'varint':
        return this.varint(bytes);
      case 'pair':
        this.string(bytes, 'text');
        return this.string(bytes, 'text');
      default:
        return this.string(bytes, kind);
    }
  }

  private string(bytes: Buffer, kind: Kind): 0 {
    const start = this.skip(bytes.readUInt16BE(this.skip(2)));
    if (kind === 'binary') return 0;
    if (!isText(bytes, start, this.at)) throw malformed('a property is not UTF-8, or holds NUL');
    if (kind === 'topic' && /[#+]/.test(bytes.toString('latin1', start, this.at))) {
      throw protocolError('a response topic holds a wildcard');
    }
    return 0;
  }

  private varint(bytes: Buffer): number {
    let value = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = bytes[this.skip(1)]!;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw malformed('a number takes more than four bytes');
  }

  /** Returns where the skipped bytes start. */
  private skip(count: number): number {
    if (this.at + count > this.end) throw malformed('its properties overrun their length');
    return (this.at += count) - count;
  }
}
