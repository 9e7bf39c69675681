/**
 * One socket: cuts its bytes into packets, holds it back when there is no room, and closes it
 * without losing what it has sent.
 *
 * A connection that meets a PUBLISH which cannot be taken is held. It reads a little further, only
 * to answer pings, and then pauses its socket. What it holds is stored even if the socket closes.
 */
import type { Socket } from 'node:net';
import type { Logger } from '../../services/log.ts';
import type { Commits } from '../pipeline.ts';
import { AckQueue } from './ack-queue.ts';
import { ByteQueue } from './byte-queue.ts';
import { Client, type Link, type Services } from './client.ts';
import { PINGRESP } from './control-packets.ts';
import { Frame, malformed } from './frame.ts';
import { PacketType, Reason, Refusal } from './protocol.ts';

const LOOK_AHEAD_BYTES_MAX = 32 * 1024;
const CONNECTION_OVERHEAD_BYTES = 4096;
/** How long a closing connection waits for the commit that its last acks need. */
export const LAST_ACKS_WAIT_MS = 5000;
/** How long the client then has to close its side. Closing on unread bytes could reset the acks. */
const LINGER_MS = 1000;

export interface Host extends Services {
  readonly logger: Logger;
  readonly connectTimeoutMs: number;
  /** How much further a paused connection may read, once, to find out if its client has left. */
  readonly spareBytes: number;
  /** Tells the operator why a client was dropped. */
  report(refusal: Refusal, client: { clientId?: string; address?: string }): void;
  /** The socket is closed, and all that it sent has been taken. */
  forget(connection: Connection): void;
}

/** What a held connection waits for: room in the pipeline, a commit, or the client to read. */
type Hold = 'room' | 'commit' | 'client';

/** Packets are handled one at a time and never across a wait, so all connections share a view. */
const frame = new Frame();

export class Connection implements Link {
  readonly acks: AckQueue;
  /** Bytes not yet handled: the start of a packet or, while held, whole ones. */
  private readonly inbox = new ByteQueue(0);
  private readonly client: Client;
  private hold: Hold | undefined = undefined;
  /** How much of the inbox has been searched for pings, and how many of those are still in it. */
  private lookedAhead = 0;
  private pingsAnswered = 0;
  /** How long this hold has lasted, since its start or the last ping answered in advance. */
  private heldMs = 0;
  /** The spare bytes that this hold has been given, once it has asked. */
  private borrowedBytes: number | undefined = undefined;
  private inputEnded = false;
  private closed = false;
  private lastWords: Buffer | undefined = undefined;
  private silentMs = 0;
  /** Counts down to when the socket is destroyed. */
  private remainingMs: number;
  private readonly socket: Socket;
  private readonly host: Host;
  private readonly commits: Commits;

  constructor(socket: Socket, host: Host) {
    this.socket = socket;
    this.host = host;
    this.commits = host.pipeline.commits;
    this.client = new Client(host, this);
    this.acks = new AckQueue(this.commits, () => this.onCommit());
    this.remainingMs = host.connectTimeoutMs;
    socket.on('data', (chunk: Buffer) => this.onData(chunk));
    socket.on('drain', () => this.hold === 'client' && this.resume());
    socket.on('end', () => this.close(undefined));
    // A reset is how many devices say goodbye, and 'close' follows every error.
    socket.on('error', () => {});
    socket.on('close', () => this.onClose());
  }

  /** The memory that is tied up until the store catches up. */
  get heldBytes(): number {
    if (!this.waitsForStore) return 0;
    return CONNECTION_OVERHEAD_BYTES + this.inbox.bytes.length + this.socket.readableLength;
  }

  get connected(): boolean {
    return this.client.session !== undefined && !this.closed;
  }

  get paused(): boolean {
    return this.waitsForStore && this.socket.isPaused();
  }

  private get waitsForStore(): boolean {
    return this.hold === 'room' || this.hold === 'commit';
  }

  reply(packet: Buffer): void {
    if (this.socket.writable) this.socket.write(packet);
  }

  /** Takes no more bytes. What is held is still stored, and the last acks go before the socket. */
  close(refusal: Refusal | undefined): void {
    if (refusal !== undefined) this.lastWords ??= this.client.farewell(refusal);
    this.endInput();
    this.settle();
  }

  endInput(): void {
    if (this.inputEnded) return;
    this.inputEnded = true;
    this.remainingMs = this.socket.writable ? LAST_ACKS_WAIT_MS : LINGER_MS;
    this.socket.resume();
  }

  /** The client's last publishes may still be on their way, so only the writing side closes. */
  takenOver(): void {
    if (this.inputEnded) return;
    const refusal = new Refusal(Reason.sessionTakenOver, 'another client took this identifier');
    this.report(refusal);
    this.lastWords = this.client.farewell(refusal);
    this.acks.abandon();
    this.endOutput();
  }

  destroy(): void {
    this.socket.destroy();
  }

  /** Time is counted in these calls, so that a stalled process does not take clients for silent. */
  tick(elapsedMs: number): void {
    const { keepAliveMs } = this.client;
    this.silentMs += elapsedMs;
    if (this.waitsForStore) this.heldMs += elapsedMs;
    if (this.paused) {
      this.silentMs = 0;
      if (keepAliveMs > 0) this.keepPausedAlive(keepAliveMs);
    } else if ((this.remainingMs -= elapsedMs) < 0) {
      this.destroy();
    } else if (keepAliveMs > 0 && this.silentMs > 1.5 * keepAliveMs && !this.inputEnded) {
      const cause = `nothing came for 1.5 times the keep-alive of ${keepAliveMs / 1000} s`;
      const refusal = new Refusal(Reason.keepAliveTimeout, cause);
      this.report(refusal);
      this.close(refusal);
    }
  }

  /**
   * Its pings are stuck behind its publishes, and an answer in advance keeps it from giving up. But
   * a client that has sent its last and closed would answer with a reset, which discards all that
   * is unread. So first it is read further, in case its end is near.
   */
  private keepPausedAlive(keepAliveMs: number): void {
    if (this.borrowedBytes === undefined) {
      if (this.heldMs < keepAliveMs / 4) return;
      this.borrowedBytes = this.host.spareBytes;
      if (!this.isInboxFull()) this.socket.resume();
    } else if (this.heldMs >= keepAliveMs / 2) {
      this.heldMs = 0;
      if (!this.socket.writableNeedDrain) this.reply(PINGRESP);
    }
  }

  private isInboxFull(): boolean {
    return this.inbox.length >= LOOK_AHEAD_BYTES_MAX + (this.borrowedBytes ?? 0);
  }

  private onData(chunk: Buffer): void {
    if (this.inputEnded) return;
    this.silentMs = 0;
    if (this.inbox.length === 0) {
      const handled = this.handle(chunk, chunk.length);
      if (handled < chunk.length) this.inbox.append(chunk, handled);
    } else {
      this.inbox.append(chunk, 0);
      if (this.hold === undefined) this.handleInbox();
    }
    this.settle();
  }

  private onCommit(): void {
    this.sendAcks();
    if (this.hold === 'commit') this.resume();
    else if (this.inputEnded) this.settle();
  }

  private onClose(): void {
    this.socket.removeAllListeners('data');
    const unread = this.inputEnded ? null : (this.socket.read() as Buffer | null);
    if (unread !== null) this.inbox.append(unread, 0);
    this.closed = this.inputEnded = true;
    this.acks.abandon();
    if (this.hold !== 'room') this.resume();
  }

  private readonly resume = (): void => {
    this.hold = this.borrowedBytes = undefined;
    this.heldMs = 0;
    this.handleInbox();
    if (this.hold === undefined) this.socket.resume();
    this.settle();
  };

  private handleInbox(): void {
    const handled = this.handle(this.inbox.bytes, this.inbox.length);
    this.inbox.drop(handled);
    this.lookedAhead = Math.max(0, this.lookedAhead - handled);
  }

  /** Handles packets until one is incomplete or must wait, and returns how many bytes it used. */
  private handle(bytes: Buffer, length: number): number {
    this.host.pipeline.noteArrival();
    let at = 0;
    try {
      while (at < length && frame.readHeader(bytes, at, length)) {
        const { type, end } = frame;
        const isPublish = type === PacketType.publish && this.client.session !== undefined;
        if (!(isPublish ? this.publish(bytes, length) : this.control(bytes, length))) break;
        at = type === PacketType.disconnect ? length : end;
      }
      return at;
    } catch (error) {
      this.refuse(error);
      return length;
    }
  }

  private publish(bytes: Buffer, length: number): boolean {
    const whole = frame.readPublish(bytes, length, this.client.dialect.version);
    if (this.commits.full) {
      this.hold = 'room';
      this.commits.waitForRoom(this.resume);
      return false;
    }
    if (!whole || (frame.qos > 0 && this.mustWaitToReply())) return false;
    this.client.publish(frame, bytes);
    return true;
  }

  private control(bytes: Buffer, length: number): boolean {
    const isFirst = this.client.session === undefined;
    if (isFirst && frame.type !== PacketType.connect) {
      throw new Refusal(Reason.protocolError, 'the first packet is not an MQTT CONNECT');
    }
    if (frame.end > length || this.mustWaitToReply()) return false;
    if (frame.type !== PacketType.pingreq) {
      this.client.control(frame, bytes);
      if (isFirst) this.remainingMs = Infinity;
    } else if (frame.flags !== 0 || frame.end > frame.bodyStart) throw malformed('a bad PINGREQ');
    else if (this.pingsAnswered > 0) this.pingsAnswered--;
    else this.reply(PINGRESP);
    return true;
  }

  private mustWaitToReply(): boolean {
    if (this.acks.full) this.sendAcks();
    if (this.acks.full) this.hold = 'commit';
    else if (this.socket.writableNeedDrain) this.hold = 'client';
    return this.hold !== undefined;
  }

  /** Does what is due after any packets were handled. */
  private settle(): void {
    this.sendAcks();
    if (this.hold !== undefined) {
      if (this.inputEnded) return;
      this.answerPingsAhead();
      if (this.isInboxFull()) this.socket.pause();
    } else if (this.closed) {
      this.client.gone();
      this.host.forget(this);
    } else if (this.inputEnded && this.acks.empty) {
      this.endOutput();
    }
  }

  private sendAcks(): void {
    const ready = this.acks.takeReady();
    if (ready !== undefined) this.reply(ready);
  }

  private endOutput(): void {
    if (!this.socket.writable) return;
    if (this.lastWords !== undefined) this.socket.write(this.lastWords);
    this.socket.end();
    this.remainingMs = LINGER_MS;
  }

  private answerPingsAhead(): void {
    const { bytes, length } = this.inbox;
    try {
      while (frame.readHeader(bytes, this.lookedAhead, length) && frame.end <= length) {
        this.lookedAhead = frame.end;
        if (frame.type !== PacketType.pingreq) continue;
        this.pingsAnswered++;
        this.reply(PINGRESP);
      }
    } catch {
      // The bad packet is refused in its turn, after the good ones before it.
    }
  }

  private refuse(error: unknown): void {
    if (error instanceof Refusal) this.report(error);
    else this.host.logger.error({ err: error }, 'an MQTT client is dropped by an internal error');
    const refusal =
      error instanceof Refusal
        ? error
        : new Refusal(Reason.implementationSpecificError, 'internal error');
    this.lastWords = this.client.farewell(refusal);
    this.endInput();
  }

  private report(refusal: Refusal): void {
    const clientId = this.client.session?.clientId;
    this.host.report(refusal, { clientId, address: this.socket.remoteAddress });
  }
}
