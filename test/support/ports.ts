/** Loopback ports for tests. */
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

/** Occupies a port, as another program would: it accepts connections and never answers. */
export async function holdPort(): Promise<{ port: number; release(): Promise<void> }> {
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .resume()
      .unref(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    release: async () => void server.close(),
  };
}

/** A port that was free a moment ago. Where a server can take port 0, prefer that. */
export async function freePort(): Promise<number> {
  const { port, release } = await holdPort();
  await release();
  return port;
}
