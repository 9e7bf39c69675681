/** The built-in MQTT broker: its listener, its start and its stop. docs/broker.md describes it. */
import { once } from 'node:events';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LISTEN_BACKLOG, MESSAGE_BYTES_MAX } from '../../services/ingestion.ts';
import { excerpt } from '../decode/sample.ts';
import { LAST_ACKS_WAIT_MS } from './connection.ts';
import { Connections } from './connections.ts';
import { createHub, type Hub, type HubOptions } from './hub.ts';
import { compact, Message } from './message.ts';
import { Reason, Refusal, type Qos } from './protocol.ts';
import { restore } from './restore.ts';
import { exposeGauges, SystemTopics } from './status.ts';
import { isTopicName } from './topic-tree.ts';
import type { Headers } from './websocket-handshake.ts';

const TICK_MS = 500;
/** How often `$SYS` is brought up to date, and expired retained messages are removed. */
const TICKS_PER_ROUND = 20;
const STOP_POLL_MS = 5;
const TOPIC_BYTES_MAX = 65_535;

export interface BrokerOptions extends HubOptions {
  readonly host: string;
  /** Zero for any free port. */
  readonly port: number;
  /** Is given the port's server before it listens, to put TLS in front of it. */
  readonly guard?: ((server: Server) => void) | undefined;
  /** Tidewell's, for `$SYS`. */
  readonly version?: string | undefined;
}

export interface PublishOptions {
  readonly qos?: Qos;
  readonly retain?: boolean;
}

export interface Broker {
  readonly port: number;
  /** Opens one more port, which is plain, and gives its number. */
  listen(host: string, port: number): Promise<number>;
  /** Sends a message of Tidewell's own to subscribers. It is not ingested. */
  publish(topic: string, payload: string | Uint8Array, options?: PublishOptions): void;
  /** Takes a socket from an HTTP server, which has read a request to upgrade it and then `rest`. */
  upgrade(headers: Headers, socket: Socket, rest: Buffer): void;
  /**
   * Stops taking messages, gives the pending acks a few seconds to go out, and disconnects. What it
   * leaves to be saved is on disk once the pipeline has drained.
   */
  close(): Promise<void>;
}

async function openPort({ host, port, guard }: Pick<BrokerOptions, 'host' | 'port' | 'guard'>) {
  const server = createServer({ allowHalfOpen: true, noDelay: true, keepAlive: true });
  guard?.(server);
  await once(server.listen({ host, port, backlog: LISTEN_BACKLOG }), 'listening');
  return server;
}

/** Rejects with the listener's own error, such as EADDRINUSE. */
export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const saved = await options.state?.load();
  const server = await openPort(options);
  const hub = createHub(options);
  if (saved !== undefined) restore(hub, saved);
  const broker = new RunningBroker(server, hub, options);
  options.pipeline.setPublisher((topic, payload) => broker.publish(topic, payload));
  return broker;
}

class RunningBroker implements Broker {
  readonly port: number;
  private readonly servers: Server[] = [];
  private readonly hub: Hub;
  private readonly connections: Connections;
  private readonly systemTopics: SystemTopics;
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);
  private ticks = 0;
  private closing: Promise<void> | undefined;

  constructor(server: Server, hub: Hub, { registry, version = '' }: BrokerOptions) {
    this.hub = hub;
    this.port = this.serve(server);
    this.connections = new Connections(hub);
    this.systemTopics = new SystemTopics(hub, `tidewell ${version}`.trim());
    this.systemTopics.publish();
    exposeGauges(registry, hub, this.connections);
  }

  async listen(host: string, port: number): Promise<number> {
    return this.serve(await openPort({ host, port }));
  }

  publish(topic: string, payload: string | Uint8Array, options: PublishOptions = {}): void {
    const { qos = 0, retain = false } = options;
    const bytes = Buffer.from(payload);
    if (!isTopicName(topic) || Buffer.byteLength(topic) > TOPIC_BYTES_MAX) {
      throw new RangeError(`${excerpt(topic)} is empty, is too long, or holds "#", "+" or NUL`);
    }
    if (bytes.length > MESSAGE_BYTES_MAX) {
      throw new RangeError(`a message is larger than ${MESSAGE_BYTES_MAX} bytes`);
    }
    const content = { topic, payload: compact(bytes, 0, bytes.length), properties: '' };
    this.hub.router.route(new Message({ ...content, qos, retain, lifetimeMs: Infinity }));
  }

  upgrade(headers: Headers, socket: Socket, rest: Buffer): void {
    if (this.closing !== undefined) return void socket.destroy();
    socket.setTimeout(0).setNoDelay().setKeepAlive(true);
    this.connections.add(socket).upgrade(headers, rest);
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private serve(server: Server): number {
    const { logger } = this.hub;
    this.servers.push(server);
    server.on('connection', (socket) => this.connections.add(socket));
    server.on('error', (error) => logger.warn(`cannot accept an MQTT client: ${error.message}`));
    return (server.address() as AddressInfo).port;
  }

  private tick(): void {
    const { tally, intake, sessions, router } = this.hub;
    tally.tick();
    intake.tick(TICK_MS);
    for (const connection of this.connections) connection.tick(TICK_MS);
    sessions.tick();
    if (++this.ticks % TICKS_PER_ROUND !== 0) return;
    router.retained.removeExpired();
    this.systemTopics.publish();
  }

  private async shutDown(): Promise<void> {
    const { sessions, outboxes, intake, saver } = this.hub;
    const socketsClosed = Promise.all(this.servers.map((server) => once(server.close(), 'close')));
    sessions.publishAllWills();
    outboxes.pumpAll();
    const refusal = new Refusal(Reason.serverShuttingDown, 'the broker is shutting down');
    for (const connection of this.connections) connection.close(refusal);
    const deadlineMs = performance.now() + LAST_ACKS_WAIT_MS;
    const isBusy = (): boolean => this.connections.size > 0 || intake.backlogBytes > 0;
    while (isBusy() && performance.now() < deadlineMs) await sleep(STOP_POLL_MS);
    for (const connection of this.connections) connection.abort();
    intake.shedBacklog();
    clearInterval(this.ticker);
    this.connections.stopWatching();
    saver.saveQueues(sessions.values());
    await socketsClosed;
  }
}
