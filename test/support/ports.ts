/** Loopback ports for tests. */
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

export interface HeldPort {
  readonly port: number;
  /** Resolves at the first connection. */
  readonly connected: Promise<unknown>;
  release(): Promise<void>;
}

/** Occupies a port, as another program would: it accepts connections and never answers. */
export async function holdPort(port = 0): Promise<HeldPort> {
  const server = createServer((socket) => socket.on('error', () => {}).resume());
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    connected: once(server, 'connection'),
    release: async () => void server.close(),
  };
}

const PORTS_A_WORKER = 500;
const firstPort = 10_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 16) * PORTS_A_WORKER;
let turn = process.pid;

/**
 * A free port from this test worker's own range, below those that the system hands out, so nothing
 * takes it before it is used. Where a server can take port 0, prefer that.
 */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < PORTS_A_WORKER; tries++) {
    const held = await holdPort(firstPort + (turn++ % PORTS_A_WORKER)).catch(() => undefined);
    await held?.release();
    if (held) return held.port;
  }
  throw new Error(`no port is free from ${firstPort} on`);
}
