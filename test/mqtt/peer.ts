/**
 * An MQTT client of any library, as the conformance cases drive it. It reaches its broker through a
 * relay, so that a case can silence or cut any library's connection in the same way.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { vi } from 'vitest';

/** Properties go by the names that mqtt.js gives them. Payloads and correlation data are latin1. */
export type Properties = Record<string, unknown>;

export interface Received {
  topic: string;
  payload: string;
  qos: number;
  retain: boolean;
  dup: boolean;
  properties: Properties;
}

export interface ConnectOptions {
  version: 3 | 4 | 5;
  webSocket: boolean;
  clientId: string;
  clean: boolean;
  keepalive: number;
  properties?: Properties;
  will?: { topic: string; payload: string; qos: number; retain: boolean; properties?: Properties };
}

export interface PublishOptions {
  qos?: number;
  retain?: boolean;
  properties?: Properties;
}

export interface SubscribeOptions {
  qos?: number;
  nl?: boolean;
  rap?: boolean;
  rh?: number;
  identifier?: number;
}

/** Each call resolves with the broker's answer, where there is one. */
export interface Session {
  readonly connack: { sessionPresent: boolean; properties: Properties };
  publish(topic: string, payload: string, options: Required<PublishOptions>): Promise<number>;
  subscribe(filter: string, options: SubscribeOptions): Promise<number>;
  unsubscribe(filter: string): Promise<number | undefined>;
  disconnect(reasonCode: number, properties?: Properties): Promise<void>;
}

/** Connects to a port on loopback, and never reconnects. */
export type Library = (
  port: number,
  options: ConnectOptions,
  onMessage: (message: Received) => void,
) => Promise<Session>;

const PATIENCE = { timeout: 30_000, interval: 5 };

export class Peer {
  readonly messages: Received[] = [];
  /** Resolves when the broker's side of the connection has closed. */
  closed: Promise<unknown>;
  session: Session;
  private near: Socket;
  private far: Socket;
  private fence: string | undefined;

  static async open(library: Library, port: number, options: ConnectOptions): Promise<Peer> {
    const peer = new Peer();
    const relay = createServer({ noDelay: true }, (near) => {
      relay.close();
      const far = connect({ host: '127.0.0.1', port, noDelay: true });
      for (const socket of [near, far]) socket.on('error', () => {});
      near.pipe(far).pipe(near);
      // Left unread, the broker's last bytes would hide its close.
      near.on('close', () => setImmediate(() => far.resume()));
      Object.assign(peer, { near, far, closed: new Promise((done) => far.on('close', done)) });
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    const relayPort = (relay.address() as AddressInfo).port;
    peer.session = await library(relayPort, options, (message) => peer.messages.push(message));
    return peer;
  }

  get connack() {
    return this.session.connack;
  }

  publish(topic: string, payload: string, options: PublishOptions = {}): Promise<number> {
    return this.session.publish(topic, payload, {
      qos: 1,
      retain: false,
      properties: {},
      ...options,
    });
  }

  subscribe(filter: string, options: SubscribeOptions = {}): Promise<number> {
    return this.session.subscribe(filter, { qos: 1, ...options });
  }

  async disconnect(reasonCode = 0, properties?: Properties): Promise<void> {
    await Promise.all([this.session.disconnect(reasonCode, properties), this.closed]);
  }

  /** From now on the broker hears nothing of it, not even acks or a close. */
  silence(): void {
    this.near.unpipe(this.far).pause();
  }

  speak(): void {
    this.near.pipe(this.far);
  }

  /** Ends the connection without a DISCONNECT. */
  async cut(): Promise<void> {
    this.near.destroy();
    this.far.end();
    await this.closed;
  }

  destroy(): void {
    this.near.destroy();
    this.far.destroy();
  }

  async take(count: number): Promise<Received[]> {
    await vi.waitUntil(() => this.messages.length >= count, PATIENCE);
    return this.messages.splice(0, count);
  }

  async next(): Promise<Received> {
    return (await this.take(1))[0];
  }

  /** All that the broker has for it by now, known by a message to itself that comes behind. */
  async rest(): Promise<Received[]> {
    if (!this.fence) await this.subscribe((this.fence = `fence/${randomUUID()}`), { qos: 2 });
    await this.publish(this.fence, '', { qos: 2 });
    const before = [];
    for (let message; (message = await this.next()).topic !== this.fence;) before.push(message);
    return before;
  }
}
