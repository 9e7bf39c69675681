/**
 * Keeps new connections coming in while the process is saturated.
 *
 * Node accepts one connection for each listening handle in each turn of its event loop. Under
 * overload a turn is long, so a health check would wait seconds behind a few hundred others. Once
 * that begins, the server gets more handles on its one socket. Node has no `dup`, so a short-lived
 * child is sent the handle and sends it back again and again.
 */
import { spawn, type ChildProcess, type SendHandle } from 'node:child_process';
import type { FastifyInstance } from 'fastify';
import { LISTEN_BACKLOG } from '../services/ingestion.ts';

export const EXTRA_HANDLES = 63;
/** For how long every turn must have found a connection waiting. */
const BACKED_UP_MS = 250;
const ECHO = `process.once('message', (count, handle) => {
  for (let left = count; left > 0; left--) process.send(left, handle);
  process.on('disconnect', () => process.exit());
});`;

/** What Node's own cluster module passes between processes. */
interface Handle {
  onconnection(status: number, client: unknown): void;
  listen(backlog: number): number;
  close(): void;
}

export function acceptUnderLoad(app: FastifyInstance): void {
  const server = app.server as unknown as { _handle: Handle | null };
  const extras: Handle[] = [];
  let child: ChildProcess | undefined;
  let [isClosed, isWatching, hasAccepted] = [false, false, false];

  function adopt(left: unknown, handle: Handle | undefined): void {
    const original = server._handle;
    if (left === 1) child?.kill();
    if (handle === undefined) return;
    if (isClosed || original === null) return handle.close();
    handle.onconnection = (status, client) => original.onconnection(status, client);
    handle.listen(LISTEN_BACKLOG);
    extras.push(handle);
  }

  function multiply(): void {
    const warn = ({ message }: Error): void =>
      app.log.warn(`cannot speed up the accepting of connections: ${message}`);
    try {
      child = spawn(process.execPath, ['-e', ECHO], {
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
        env: {},
      });
      child
        .on('error', warn)
        .on('message', (left, handle) => adopt(left, handle as unknown as Handle));
      child.send(EXTRA_HANDLES, server._handle as unknown as SendHandle);
    } catch (error) {
      warn(error as Error);
    }
  }

  /** It stays on watch after `multiply`, which therefore runs only once. */
  function watch(sinceMs: number): void {
    if (!hasAccepted || isClosed) return void (isWatching = false);
    hasAccepted = false;
    if (performance.now() - sinceMs > BACKED_UP_MS) multiply();
    else setImmediate(watch, sinceMs);
  }

  app.server.on('connection', () => {
    hasAccepted = true;
    if (!isWatching) setImmediate(watch, performance.now());
    isWatching = true;
  });
  app.addHook('preClose', (done) => {
    isClosed = true;
    child?.kill();
    for (const handle of extras) handle.close();
    done();
  });
}
