/** What each MQTT packet means for one client. The socket and its flow are the connection's job. */
import { randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { excerpt } from '../decode/sample.ts';
import type { Topic } from '../topic-table.ts';
import type { Permit } from './access.ts';
import type { AckQueue } from './ack-queue.ts';
import { NO_ALIAS, type Frame } from './frame.ts';
import type { Hub } from './hub.ts';
import { Sender } from './intake.ts';
import { TOPIC_ALIASES_MAX } from './limits.ts';
import { malformed, PacketType, protocolError, Reason, Refusal } from './protocol.ts';
import { connack, farewell, type Dialect } from './replies.ts';
import { readAck, readConnect, readDisconnect, versionOf } from './requests.ts';
import type { Receipt, Session, SessionHolder } from './session.ts';
import { noRoom } from './sessions.ts';
import { subscribe, unsubscribe } from './subscribing.ts';
import { nameOf } from './tally.ts';

const ALIAS_BYTES = 300;
const UNGREETED: Dialect = { version: 4, packetBytesMax: Infinity, receiveMax: Infinity };
const FLAGGED_TYPES: readonly number[] = [
  PacketType.pubrel,
  PacketType.subscribe,
  PacketType.unsubscribe,
];

/** What a client needs of its connection. */
export interface Link extends SessionHolder {
  readonly acks: AckQueue;
  readonly address: string | undefined;
  readonly reply: (packet: Buffer) => void;
  /** Whether a message for which there is no room is to be given up, rather than waited with. */
  mayShed(qos: number): boolean;
  /** The client has said DISCONNECT. */
  endInput(): void;
}

export class Client {
  dialect = UNGREETED;
  /** Zero for none. */
  keepAliveMs = 0;
  /** How long it has been held since a message of its own last found room. */
  heldMs = 0;
  // These are set by an accepted CONNECT.
  session: Session | undefined = undefined;
  sender: Sender | undefined = undefined;
  private permit: Permit | undefined = undefined;
  private isBridge = false;
  /** Each topic's bytes, by its alias. */
  private aliases: Map<number, Buffer> | undefined = undefined;
  private aliasBytes = 0;
  private readonly hub: Hub;
  private readonly link: Link;

  constructor(hub: Hub, link: Link) {
    this.hub = hub;
    this.link = link;
  }

  /** Takes a whole PUBLISH. Returns false, having done nothing, if it must wait for room. */
  publish(frame: Frame, bytes: Buffer): boolean {
    const { pipeline, intake, router } = this.hub;
    const topic =
      frame.alias === NO_ALIAS
        ? pipeline.topics.find(bytes, frame.topicStart, frame.topicEnd)
        : this.resolveAlias(frame, bytes);
    if (!topic.publishable) {
      throw new Refusal(
        Reason.topicNameInvalid,
        `the topic ${excerpt(topic.name)} is empty, is not UTF-8, or holds "#", "+" or NUL`,
      );
    }
    if (!this.permit!.mayPublish(topic.name)) return this.deny(topic, frame);
    const sender = this.sender!;
    const deferred = intake.mustDefer(topic);
    if (deferred && !intake.hasRoom(sender, frame.qos)) return this.overflow(topic, frame, bytes);
    if (this.heldMs > 0 && pipeline.isStorable(topic)) this.heldMs = 0;

    const receipt = frame.qos === 2 ? this.receive(topic, frame, bytes) : undefined;
    if (frame.qos < 2 || receipt !== undefined) {
      router.routeFrame(topic, frame, bytes, sender.session.outbox);
    }
    const { payloadStart, end } = frame;
    if (deferred) intake.defer(sender, topic, bytes.subarray(payloadStart, end), frame, receipt);
    else intake.take(sender, topic, bytes, payloadStart, end, frame, receipt);
    return true;
  }

  /** Handles any whole packet but PUBLISH and PINGREQ. */
  control({ type, flags, bodyStart, end }: Frame, bytes: Buffer): void {
    const { session } = this;
    // MQTT 3.1 sets the DUP bit when it repeats any packet.
    const strictFlags = this.dialect.version === 3 ? flags & 0b0111 : flags;
    if (strictFlags !== (FLAGGED_TYPES.includes(type) ? 0b0010 : 0) || type === 0) {
      throw malformed(`it has the type ${type} and the flags ${flags}`);
    }
    const body = bytes.subarray(bodyStart, end);
    if (session === undefined) return this.connect(body);
    if (type === PacketType.disconnect) return this.disconnect(session, body);
    // Of a client that was taken over, only the messages count.
    if (session.holder !== this.link) return;

    const { version } = this.dialect;
    switch (type) {
      case PacketType.pubrel:
        return this.release(session, readAck(body, version).packetId);
      case PacketType.puback:
      case PacketType.pubrec:
      case PacketType.pubcomp: {
        const { packetId, reason } = readAck(body, version);
        const pubrel = session.outbox?.acknowledge(type, packetId, reason);
        return pubrel && this.link.reply(pubrel);
      }
      case PacketType.subscribe:
      case PacketType.unsubscribe: {
        const { isBridge, link } = this;
        const subscriber = { session, permit: this.permit!, version, isBridge, reply: link.reply };
        return (type === PacketType.subscribe ? subscribe : unsubscribe)(
          this.hub,
          subscriber,
          body,
        );
      }
      default:
        throw protocolError(`a connected client cannot send a packet of type ${type}`);
    }
  }

  farewell(refusal: Refusal): Buffer | undefined {
    return farewell(this.dialect, this.session !== undefined, refusal);
  }

  /** No more packets will come. May be called again. */
  leave(): void {
    if (this.session === undefined) return;
    this.hub.sessions.reserve(this.session, -this.aliasBytes);
    this.aliases = undefined;
    this.aliasBytes = 0;
    this.hub.sessions.leave(this.session, this.link);
  }

  private connect(body: Buffer): void {
    const { link, hub } = this;
    const version = versionOf(body);
    this.dialect = { ...UNGREETED, version };
    const connect = readConnect(body, version);
    const { packetBytesMax, receiveMax, username, password, will } = connect;
    this.dialect = { version, packetBytesMax, receiveMax };
    const assignedId = connect.clientId === '' ? `tidewell-${randomUUID()}` : undefined;
    const clientId = assignedId ?? connect.clientId;

    const permit = hub.access({ clientId, username, password, address: link.address });
    if (permit === undefined) throw new Refusal(Reason.notAuthorized, 'it may not connect');
    if (will !== undefined && !permit.mayPublish(will.topic)) {
      throw new Refusal(Reason.notAuthorized, `it may not leave a will on ${excerpt(will.topic)}`);
    }
    const { session, resumed } = hub.sessions.open(clientId, link, connect);
    session.isAnonymous ||= assignedId !== undefined;
    this.session = session;
    this.sender = new Sender(session, link.acks);
    this.permit = permit;
    this.isBridge = connect.isBridge;
    this.keepAliveMs = connect.keepAliveMs;
    link.reply(connack(version, resumed, assignedId));
    session.outbox?.connect(link);
  }

  private disconnect(session: Session, body: Buffer): void {
    const { sessions } = this.hub;
    const { reason, expiryMs } = readDisconnect(body, this.dialect.version);
    if (session.holder === this.link) {
      if (expiryMs !== undefined && expiryMs > 0 && session.expiryMs === 0) {
        throw protocolError('a session that was to end with its connection cannot be extended');
      }
      if (expiryMs !== undefined) sessions.setExpiry(session, expiryMs);
      if (reason === Reason.success) sessions.dropWill(session);
    }
    this.link.endInput();
  }

  private resolveAlias({ alias, topicStart, topicEnd }: Frame, bytes: Buffer): Topic {
    if (alias === 0 || alias > TOPIC_ALIASES_MAX) {
      const cause = `the topic alias ${alias} is not from 1 to ${TOPIC_ALIASES_MAX}`;
      throw new Refusal(Reason.topicAliasInvalid, cause);
    }
    let name = this.aliases?.get(alias);
    if (topicEnd > topicStart && name?.compare(bytes, topicStart, topicEnd) !== 0) {
      const growth = topicEnd - topicStart - (name?.length ?? -ALIAS_BYTES);
      if (!this.hub.sessions.reserve(this.session!, growth)) throw noRoom('another topic alias');
      this.aliasBytes += growth;
      name = Buffer.allocUnsafeSlow(topicEnd - topicStart);
      bytes.copy(name, 0, topicStart, topicEnd);
      (this.aliases ??= new Map()).set(alias, name);
    }
    if (name === undefined) throw protocolError(`the topic alias ${alias} has not been set`);
    return this.hub.pipeline.topics.find(name, 0, name.length);
  }

  private deny({ name }: Topic, { qos, packetId }: Frame): true {
    const cause = `may not publish to ${excerpt(name)}`;
    this.hub.tally.lose('messages_denied', () => `${nameOf(this.session!.clientId)} ${cause}`);
    if (qos === 0) return true;
    // MQTT 3 has no ack that says no, and one that says yes would claim that it is stored.
    if (this.dialect.version < 5) throw new Refusal(Reason.notAuthorized, `it ${cause}`);
    const type = qos === 1 ? PacketType.puback : PacketType.pubrec;
    this.link.acks.addLoose(type, packetId, Reason.notAuthorized, false);
    return true;
  }

  private overflow(topic: Topic, frame: Frame, bytes: Buffer): boolean {
    if (!this.link.mayShed(frame.qos)) return false;
    // Any other is not acknowledged, and reaches subscribers when it is sent again.
    if (frame.qos === 0) this.hub.router.routeFrame(topic, frame, bytes, this.session!.outbox);
    this.hub.intake.shed(topic.name);
    return true;
  }

  private receive({ name }: Topic, frame: Frame, bytes: Buffer): Receipt | undefined {
    const checksum = crc32(bytes.subarray(frame.payloadStart, frame.end), crc32(name));
    return this.hub.sessions.receive(this.session!, frame.packetId, checksum);
  }

  /**
   * After PUBCOMP the client may use the identifier for an equal message, which a receipt that is
   * still on disk would take for a retry. So PUBCOMP waits until that is gone.
   */
  private release(session: Session, packetId: number): void {
    const { acks } = this.link;
    const receipt = this.hub.sessions.release(session, packetId);
    const isFine = receipt !== undefined || this.dialect.version < 5;
    const reason = isFine ? Reason.success : Reason.packetIdentifierNotFound;
    const wasSaved = receipt?.batch !== undefined;
    if (wasSaved) this.hub.saver.receiptsChanged(session);
    // A repeated PUBREL finds no receipt, though its removal may not be on disk yet.
    const mayBeSaved = receipt === undefined && session.isKept && session.receipts !== undefined;
    if (!wasSaved && !mayBeSaved) return acks.addLoose(PacketType.pubcomp, packetId, reason, false);
    acks.awaitCommit();
    acks.add(PacketType.pubcomp, packetId, reason);
  }
}
