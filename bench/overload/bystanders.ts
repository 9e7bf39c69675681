/** Clients that take room and do no work: slow readers, slow bodies and idle sockets. */
import type { Socket } from 'node:net';
import { LOOPBACK } from '../program.ts';
import { request } from '../stacks/http.ts';
import type { Tidewell } from '../stacks/tidewell.ts';
import { Crowd } from './senders.ts';

export const SLOW_READERS = 200;
export const SLOW_BODIES = 200;
/** On each of the three ports. */
export const IDLE_SOCKETS = 2500;
const IDLE_RECONNECT_MS = 10_000;
const HISTORY_READINGS = 400_000;
const READINGS_PER_POST = 20_000;
const BODY_BYTES = 1024 * 1024;
const BODY_START = Buffer.alloc(BODY_BYTES - 10_000, ' ');
const TRICKLE_MS = 1000;
const TRICKLE_READ_BYTES = 1024;

/** Gives the slow readers more to read than a socket's buffers take. */
export async function storeHistory({ httpPort }: Tidewell): Promise<void> {
  const startMs = Date.now() - HISTORY_READINGS;
  for (let first = 0; first < HISTORY_READINGS; first += READINGS_PER_POST) {
    const reading = (_: unknown, at: number) => ({ ts: startMs + first + at, v: Math.sin(at) });
    const body = JSON.stringify(Array.from({ length: READINGS_PER_POST }, reading));
    await request(`http://${LOOPBACK}:${httpPort}/api/v1/ingest/history`, { method: 'POST', body });
  }
}

/** Returns the way to send them all away. */
export function startBystanders({ httpPort, mqttPort, cqlPort }: Tidewell): () => void {
  const headers = `HTTP/1.1\r\nHost: ${LOOPBACK}\r\n`;
  const readers = new Crowd(httpPort, SLOW_READERS, (socket, number) => {
    const extent = number % 2 ? 'limit=100000' : 'format=ndjson';
    socket.write(
      `GET /api/v1/readings?device=history&sensor=v&${extent} ${headers}Connection: close\r\n\r\n`,
    );
  });
  const bodies = new Crowd(httpPort, SLOW_BODIES, (socket) => {
    socket.write(`POST /api/v1/ingest/slow ${headers}Content-Length: ${BODY_BYTES}\r\n\r\n`);
    socket.write(BODY_START);
    socket.once('data', () => socket.destroy());
  });
  const idle = [httpPort, mqttPort, cqlPort].map(
    (port) => new Crowd(port, IDLE_SOCKETS, (socket) => socket.resume(), IDLE_RECONNECT_MS),
  );
  const connected = ({ sockets }: Crowd): Socket[] => [...sockets].filter((it) => !it.connecting);
  const trickle = setInterval(() => {
    for (const socket of connected(bodies)) socket.write(' ');
    for (const socket of connected(readers)) {
      socket.read(Math.min(TRICKLE_READ_BYTES, socket.readableLength));
      // Only a write tells at once that the server has reset the connection.
      socket.write('');
    }
  }, TRICKLE_MS);
  return () => {
    clearInterval(trickle);
    for (const crowd of [readers, bodies, ...idle]) crowd.close();
  };
}
