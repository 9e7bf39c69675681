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

/** A port that was free a moment ago. Where a server can take port 0, prefer that. */
export async function freePort(): Promise<number> {
  const { port, release } = await holdPort();
  await release();
  return port;
}
