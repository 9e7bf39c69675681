/** The built-in MQTT broker: the listener, and what its connections share. */
import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';
import type { Registry } from 'prom-client';
import type { Logger } from '../../services/log.ts';
import { excerpt } from '../decode/sample.ts';
import { exposeCounter, exposeGauge } from '../metrics.ts';
import type { Pipeline } from '../pipeline.ts';
import { Connection, LAST_ACKS_WAIT_MS, type Host } from './connection.ts';
import { Reason, Refusal } from './protocol.ts';
import { Sessions } from './sessions.ts';

const TICK_MS = 500;
const CONNECT_TIMEOUT_MS = 10_000;
/** A whole fleet reconnects at once after a restart. The kernel may cap this. */
const LISTEN_BACKLOG = 4096;
/** While held connections tie up more than this, new clients are refused as busy. */
const HELD_BYTES_MAX = 32 * 1024 * 1024;
/** Paused connections share what is left of this, so that reading on never makes the broker busy. */
const READ_ON_BYTES_MAX = HELD_BYTES_MAX / 2;
/** Leaves most of that for connections that are paused later. */
const READ_ON_SHARES_MIN = 4;
/** Keeps a fleet with one fault from flooding the log. The metric counts every refusal. */
const REPORTS_PER_TICK_MAX = 5;

export interface BrokerOptions {
  readonly host: string;
  /** Zero for any free port. */
  readonly port: number;
  readonly pipeline: Pipeline;
  readonly registry: Registry;
  readonly logger: Logger;
  /** How long a new connection has to send CONNECT. */
  readonly connectTimeoutMs?: number;
}

export interface Broker {
  readonly port: number;
  /** Stops taking messages, gives the pending acks a few seconds to go out, and disconnects. */
  close(): Promise<void>;
}

/** Rejects with the listener's own error, such as EADDRINUSE. */
export async function startBroker(options: BrokerOptions): Promise<Broker> {
  const server = createServer({ allowHalfOpen: true, noDelay: true, keepAlive: true });
  server.listen({ host: options.host, port: options.port, backlog: LISTEN_BACKLOG });
  await once(server, 'listening');
  return new RunningBroker(server, options);
}

class RunningBroker implements Broker, Host {
  readonly port: number;
  readonly pipeline: Pipeline;
  readonly logger: Logger;
  readonly connectTimeoutMs: number;
  readonly sessions = new Sessions();
  spareBytes = 0;
  private readonly connections = new Set<Connection>();
  private readonly server: Server;
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);
  private heldBytes = 0;
  private refusals = 0;
  private reportsLeft = REPORTS_PER_TICK_MAX;
  private closing: Promise<void> | undefined;
  private onLastGone: (() => void) | undefined;

  constructor(server: Server, { pipeline, registry, logger, connectTimeoutMs }: BrokerOptions) {
    this.server = server;
    this.port = (server.address() as AddressInfo).port;
    this.pipeline = pipeline;
    this.logger = logger;
    this.connectTimeoutMs = connectTimeoutMs ?? CONNECT_TIMEOUT_MS;
    server.on('connection', (socket) => this.connections.add(new Connection(socket, this)));
    server.on('error', (error) => logger.warn(`cannot accept an MQTT client: ${error.message}`));

    exposeGauge(registry, 'tidewell_mqtt_connections', 'Connected MQTT clients', () =>
      [...this.connections].reduce((count, { connected }) => count + Number(connected), 0),
    );
    exposeGauge(
      registry,
      'tidewell_mqtt_held_bytes',
      'Memory of connections that are held back',
      () => this.heldBytes,
    );
    exposeCounter(
      registry,
      'tidewell_mqtt_clients_dropped_total',
      'Clients that the broker refused or disconnected',
      () => this.refusals,
    );
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  isOverloaded(): boolean {
    return this.heldBytes > HELD_BYTES_MAX;
  }

  report(refusal: Refusal, { clientId, address }: { clientId?: string; address?: string }): void {
    this.refusals++;
    if (this.reportsLeft-- <= 0) return;
    const client = clientId === undefined ? 'an MQTT client' : `MQTT client ${excerpt(clientId)}`;
    this.logger.warn({ address }, `disconnected ${client}: ${refusal.message}`);
  }

  forget(connection: Connection): void {
    this.connections.delete(connection);
    if (this.connections.size === 0) this.onLastGone?.();
  }

  private tick(): void {
    this.reportsLeft = REPORTS_PER_TICK_MAX;
    this.heldBytes = 0;
    let paused = 0;
    for (const connection of this.connections) {
      this.heldBytes += connection.heldBytes;
      if (connection.paused) paused++;
    }
    // A buffer that grows by doubling may take twice what it holds.
    const shares = Math.max(READ_ON_SHARES_MIN, 2 * paused);
    this.spareBytes = Math.max(0, READ_ON_BYTES_MAX - this.heldBytes) / shares;
    for (const connection of this.connections) connection.tick(TICK_MS);
  }

  private async shutDown(): Promise<void> {
    const socketsClosed = new Promise((resolve) => this.server.close(resolve));
    const refusal = new Refusal(Reason.serverShuttingDown, 'the broker is shutting down');
    for (const connection of this.connections) connection.close(refusal);
    if (this.connections.size > 0) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.onLastGone = resolve;
        timer = setTimeout(resolve, LAST_ACKS_WAIT_MS);
      });
      clearTimeout(timer);
    }
    for (const connection of this.connections) connection.destroy();
    await socketsClosed;
    clearInterval(this.ticker);
  }
}
