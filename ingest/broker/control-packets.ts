/** The packets that are too rare to need speed, read and written with mqtt-packet. */
import { randomUUID } from 'node:crypto';
import mqttPacket from 'mqtt-packet';
import type { IConnectPacket, ISubscribePacket, IUnsubscribePacket, Packet } from 'mqtt-packet';
import { malformed, PACKET_BYTES_MAX } from './frame.ts';
import { PacketType, Reason, Refusal, type Version } from './protocol.ts';

// Left on, the first packet written fills a cache of 65,536 Buffers, some 7 MB.
(mqttPacket.writeToStream as unknown as { cacheNumbers: boolean }).cacheNumbers = false;

export const PINGRESP = Buffer.from([PacketType.pingresp << 4, 0]);

const SUBSCRIBE_FAILURE_V3 = 0x80;
const BRIDGE_BIT = 0x80;
/** The CONNACK return codes of MQTT 3. For any other refusal it only closes the connection. */
const RETURN_CODES_V3 = new Map<Reason, number>([
  [Reason.unsupportedProtocolVersion, 1],
  [Reason.clientIdentifierNotValid, 2],
  [Reason.serverBusy, 3],
  [Reason.serverShuttingDown, 3],
]);

/** How a client wants to be spoken to. */
export interface Dialect {
  readonly version: Version;
  readonly packetBytesMax: number;
}

/** What a CONNECT asks for. */
export interface Greeting {
  readonly clientId: string;
  readonly clientIdAssigned: boolean;
  readonly clean: boolean;
  readonly expiryMs: number;
  readonly keepAliveMs: number;
}

/** `frame` must be exactly one packet. */
export function parsePacket(frame: Buffer, version: Version): Packet {
  const parser = mqttPacket.parser({ protocolVersion: version });
  let parsed: Packet | undefined;
  parser.on('packet', (packet) => (parsed = packet));
  try {
    // With no listener for it, the parser's error is thrown.
    parser.parse(frame);
  } catch (error) {
    throw malformed((error as Error).message);
  }
  if (parsed === undefined) throw malformed('it is cut short');
  return parsed;
}

/** Reads the version ahead of the rest of a CONNECT, so that even a refusal is in its dialect. */
export function versionOf(body: Buffer): Version {
  const nameEnd = body.length < 2 ? 0 : 2 + body.readUInt16BE(0);
  if (!['MQTT', 'MQIsdp'].includes(body.toString('latin1', 2, nameEnd))) {
    throw malformed('the protocol is not MQTT');
  }
  const level = (body[nameEnd] ?? 0) & ~BRIDGE_BIT;
  if (level === 3 || level === 4 || level === 5) return level;
  throw new Refusal(Reason.unsupportedProtocolVersion, `MQTT level ${level} is not 3, 4 or 5`);
}

export function greetingOf(connect: IConnectPacket, version: Version): Greeting {
  const { clientId, clean = true, keepalive = 0, properties } = connect;
  if (properties?.authenticationMethod !== undefined) {
    throw new Refusal(Reason.badAuthenticationMethod, 'enhanced authentication is not supported');
  }
  if (clientId === '' && !clean && version < 5) {
    throw new Refusal(Reason.clientIdentifierNotValid, 'a kept session needs a client identifier');
  }
  const expiryMsV3 = clean ? 0 : Infinity;
  return {
    clientId: clientId === '' ? `tidewell-${randomUUID()}` : clientId,
    clientIdAssigned: clientId === '',
    clean,
    expiryMs: version < 5 ? expiryMsV3 : secondsToMs(properties?.sessionExpiryInterval ?? 0),
    keepAliveMs: keepalive * 1000,
  };
}

export function secondsToMs(seconds: number): number {
  // mqtt-packet gives a property that was sent twice as an array.
  if (typeof seconds !== 'number') throw malformed('a property is repeated');
  return seconds * 1000;
}

export function connack({ version }: Dialect, greeting: Greeting, resumed: boolean): Buffer {
  const properties = {
    maximumPacketSize: PACKET_BYTES_MAX,
    ...(greeting.clientIdAssigned && { assignedClientIdentifier: greeting.clientId }),
  };
  // MQTT 3.1 has no such flag.
  const sessionPresent = resumed && version > 3;
  return write(
    { cmd: 'connack', sessionPresent, returnCode: 0, reasonCode: 0, properties },
    version,
  );
}

/** What to tell a client that is refused: a CONNACK, a DISCONNECT, or in MQTT 3 often nothing. */
export function farewell(
  { version, packetBytesMax }: Dialect,
  connected: boolean,
  { reason: reasonCode, message }: Refusal,
): Buffer | undefined {
  if (version < 5) {
    const returnCode = RETURN_CODES_V3.get(reasonCode);
    if (connected || returnCode === undefined) return undefined;
    return write({ cmd: 'connack', sessionPresent: false, returnCode }, version);
  }
  const packet = connected
    ? ({ cmd: 'disconnect', reasonCode } as const)
    : ({ cmd: 'connack', sessionPresent: false, reasonCode } as const);
  const explained = write({ ...packet, properties: { reasonString: message } }, version);
  return explained.length <= packetBytesMax ? explained : write(packet, version);
}

/** This broker delivers nothing, so every subscription fails. */
export function suback({ messageId, subscriptions }: ISubscribePacket, version: Version): Buffer {
  if (subscriptions.length === 0) throw malformed('a SUBSCRIBE has no topic filter');
  const failure = version === 5 ? Reason.implementationSpecificError : SUBSCRIBE_FAILURE_V3;
  return write({ cmd: 'suback', messageId, granted: subscriptions.map(() => failure) }, version);
}

export function unsuback(packet: IUnsubscribePacket, version: Version): Buffer {
  const granted = packet.unsubscriptions.map(() => Reason.noSubscriptionExisted);
  if (granted.length === 0) throw malformed('an UNSUBSCRIBE has no topic filter');
  return write({ cmd: 'unsuback', messageId: packet.messageId, granted }, version);
}

function write(packet: Packet, version: Version): Buffer {
  return mqttPacket.generate(packet, { protocolVersion: version });
}
