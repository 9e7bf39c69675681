/** What each MQTT packet means for one client. The socket and its flow are the connection's job. */
import { crc32 } from 'node:zlib';
import type { IConnectPacket } from 'mqtt-packet';
import { excerpt } from '../decode/sample.ts';
import type { Pipeline } from '../pipeline.ts';
import type { AckQueue } from './ack-queue.ts';
import * as control from './control-packets.ts';
import { malformed, type Frame } from './frame.ts';
import { PacketType, Reason, Refusal } from './protocol.ts';
import type { Session, SessionHolder, Sessions } from './sessions.ts';

const PUBREL_FLAGS = 0b0010;

/** What all the clients of one broker share. */
export interface Services {
  readonly pipeline: Pipeline;
  readonly sessions: Sessions;
  /** Whether so much is held back for the store that no more clients should be let in. */
  isOverloaded(): boolean;
}

/** What a client needs of its connection. */
export interface Link extends SessionHolder {
  readonly acks: AckQueue;
  reply(packet: Buffer): void;
  /** The client has said DISCONNECT. */
  endInput(): void;
}

export class Client {
  dialect: control.Dialect = { version: 4, packetBytesMax: Infinity };
  /** Zero for none. */
  keepAliveMs = 0;
  /** Set by an accepted CONNECT. */
  session: Session | undefined = undefined;
  private readonly services: Services;
  private readonly link: Link;

  constructor(services: Services, link: Link) {
    this.services = services;
    this.link = link;
  }

  publish(frame: Frame, bytes: Buffer): void {
    const { pipeline } = this.services;
    const { acks } = this.link;
    const topic = pipeline.topics.find(bytes, frame.topicStart, frame.topicEnd);
    if (!topic.publishable) {
      throw new Refusal(
        Reason.topicNameInvalid,
        `the topic ${excerpt(topic.name)} is empty, is not UTF-8, or holds "#", "+" or NUL`,
      );
    }
    // The ack of a retry waits too, since the first copy may not be on disk yet.
    const queued =
      (frame.qos === 2 && this.isRetry(frame, bytes)) ||
      pipeline.accept(topic, bytes, frame.payloadStart, frame.end);
    if (frame.qos === 0) return;
    if (queued) acks.awaitCommit();
    acks.add(frame.qos === 1 ? PacketType.puback : PacketType.pubrec, frame.packetId);
  }

  /** Handles any whole packet but PUBLISH and PINGREQ. */
  control(frame: Frame, bytes: Buffer): void {
    if (this.session === undefined) return this.connect(frame, bytes);
    if (frame.type === PacketType.pubrel) return this.release(this.session, frame, bytes);

    const { version } = this.dialect;
    const packet = control.parsePacket(bytes.subarray(frame.start, frame.end), version);
    switch (packet.cmd) {
      case 'subscribe':
        return this.link.reply(control.suback(packet, version));
      case 'unsubscribe':
        return this.link.reply(control.unsuback(packet, version));
      case 'disconnect': {
        const expiry = packet.properties?.sessionExpiryInterval;
        // A session that was to end with its connection cannot be extended.
        if (expiry !== undefined && this.session.expiryMs > 0) {
          this.session.expiryMs = control.secondsToMs(expiry);
        }
        return this.link.endInput();
      }
      default:
        throw new Refusal(Reason.protocolError, `an unexpected ${packet.cmd.toUpperCase()} packet`);
    }
  }

  farewell(refusal: Refusal): Buffer | undefined {
    return control.farewell(this.dialect, this.session !== undefined, refusal);
  }

  gone(): void {
    if (this.session !== undefined) this.services.sessions.close(this.session, this.link);
  }

  private connect(frame: Frame, bytes: Buffer): void {
    const version = control.versionOf(bytes.subarray(frame.bodyStart, frame.end));
    this.dialect = { version, packetBytesMax: Infinity };
    const packet = control.parsePacket(bytes.subarray(frame.start, frame.end), version);
    const connect = packet as IConnectPacket;
    this.dialect = { version, packetBytesMax: connect.properties?.maximumPacketSize ?? Infinity };
    const greeting = control.greetingOf(connect, version);
    if (this.services.isOverloaded()) {
      throw new Refusal(Reason.serverBusy, 'the store is slow or down, and too many clients wait');
    }
    const { session, resumed } = this.services.sessions.open(
      greeting.clientId,
      this.link,
      greeting,
    );
    this.session = session;
    this.keepAliveMs = greeting.keepAliveMs;
    this.link.reply(control.connack(this.dialect, greeting, resumed));
  }

  private isRetry(frame: Frame, bytes: Buffer): boolean {
    const ofTopic = crc32(bytes.subarray(frame.topicStart, frame.topicEnd));
    const payload = bytes.subarray(frame.payloadStart, frame.end);
    return !this.session!.receive(frame.packetId, crc32(payload, ofTopic));
  }

  private release(session: Session, frame: Frame, bytes: Buffer): void {
    // MQTT 3.1 may set the DUP bit on a PUBREL.
    const flags = this.dialect.version === 3 ? frame.flags & 0b0111 : frame.flags;
    if (flags !== PUBREL_FLAGS || frame.end - frame.bodyStart < 2) throw malformed('a bad PUBREL');
    const packetId = bytes.readUInt16BE(frame.bodyStart);
    const fine = session.release(packetId) || this.dialect.version < 5;
    const reason = fine ? Reason.success : Reason.packetIdentifierNotFound;
    this.link.acks.add(PacketType.pubcomp, packetId, reason);
  }
}
