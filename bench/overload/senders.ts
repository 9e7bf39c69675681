/** Open-loop load: each sender is offered messages, and sends those that its sockets will take. */
import { connect, type Socket } from 'node:net';
import { generate } from 'mqtt-packet';
import { LOOPBACK } from '../program.ts';

export const FIELDS = 10;
const DEVICES = 1000;
const MQTT_CONNECTIONS = 50;
/** More than the API lets in and queues together. */
const HTTP_CONNECTIONS = 1000;
/** Each MQTT connection goes round its packet ids, as a client with a very wide window does. */
const FRAME_COUNT = 65_000;
const MESSAGES_PER_WRITE_MAX = 500;
const CONNACK_BYTES = 4;
const PUBACK_BYTES = 4;
const RECONNECT_MS = 1000;

export interface Sender {
  /** Messages that were acknowledged as stored, and that were refused. */
  readonly counts: { acknowledged: number; refused: number };
  offer(messages: number): void;
  close(): void;
}

const topicOf = (number: number): string => `load/${String(number % DEVICES).padStart(4, '0')}`;

/** All of one length. */
function payloadOf(number: number): string {
  const field = (_: unknown, at: number): string =>
    `"f${at}":${(10 + ((number * 31 + at * 97) % 8999) / 100).toFixed(2)}`;
  return `{${Array.from({ length: FIELDS }, field).join()}}`;
}

/** Sockets that connect again a moment after they are closed. */
export class Crowd {
  readonly sockets = new Set<Socket>();
  #isClosed = false;

  constructor(
    port: number,
    count: number,
    begin: (socket: Socket, number: number) => void,
    reconnectMs = RECONNECT_MS,
  ) {
    const open = (number: number): void => {
      if (this.#isClosed) return;
      const socket = connect({ host: LOOPBACK, port, noDelay: true }, () => begin(socket, number));
      this.sockets.add(socket.on('error', () => {}));
      socket.on('close', () => {
        this.sockets.delete(socket);
        setTimeout(open, reconnectMs, number).unref();
      });
    };
    // Spread out, so that the listen queue does not overflow.
    for (let number = 0; number < count; number++) setTimeout(open, number, number);
  }

  close(): void {
    this.#isClosed = true;
    // A reset takes back what the kernel still holds, which would take minutes to store.
    for (const socket of this.sockets) {
      if (socket.connecting) socket.destroy();
      else socket.resetAndDestroy();
    }
  }
}

export function mqttSender(port: number, qos: 0 | 1): Sender {
  const frameOf = (_: unknown, number: number): Buffer =>
    generate({
      cmd: 'publish',
      qos,
      dup: false,
      retain: false,
      messageId: number + 1,
      topic: topicOf(number),
      payload: payloadOf(number),
    });
  const frames = Buffer.concat(Array.from({ length: FRAME_COUNT }, frameOf));
  const frameBytes = frames.length / FRAME_COUNT;
  const counts = { acknowledged: 0, refused: 0 };
  /** Each connection's next frame. The one that has sent least lately comes first. */
  const next = new Map<Socket, number>();
  const crowd = new Crowd(port, MQTT_CONNECTIONS, (socket, number) => {
    socket.write(generate({ cmd: 'connect', clientId: `load${number}`, keepalive: 0 }));
    next.set(socket, 0);
    let acks = 0;
    socket.on('close', () => next.delete(socket));
    socket.on('data', () => {
      const before = acks;
      acks = Math.max(0, Math.floor((socket.bytesRead - CONNACK_BYTES) / PUBACK_BYTES));
      counts.acknowledged += acks - before;
    });
  });
  return {
    counts,
    offer(messages) {
      for (const [socket, first] of [...next]) {
        if (socket.writableLength > 0) continue;
        const count = Math.min(messages, MESSAGES_PER_WRITE_MAX, FRAME_COUNT - first);
        if (count === 0) return;
        socket.write(frames.subarray(first * frameBytes, (first + count) * frameBytes));
        next.delete(socket);
        next.set(socket, (first + count) % FRAME_COUNT);
        messages -= count;
      }
    },
    close: () => crowd.close(),
  };
}

export function httpSender(port: number): Sender {
  const requests = Array.from({ length: DEVICES }, (_, number) => {
    const body = payloadOf(number);
    const head = `POST /api/v1/ingest/${topicOf(number)} HTTP/1.1\r\nHost: ${LOOPBACK}\r\n`;
    return Buffer.from(`${head}Content-Length: ${body.length}\r\n\r\n${body}`);
  });
  const counts = { acknowledged: 0, refused: 0 };
  const free = new Set<Socket>();
  const crowd = new Crowd(port, HTTP_CONNECTIONS, (socket) => {
    free.add(socket);
    socket.on('close', () => free.delete(socket));
    // A reply this short comes in one piece.
    socket.on('data', (reply: Buffer) => {
      counts[reply.includes('HTTP/1.1 200') ? 'acknowledged' : 'refused']++;
      free.add(socket);
    });
  });
  let sent = 0;
  return {
    counts,
    offer(messages) {
      for (const socket of free) {
        if (messages-- <= 0) return;
        free.delete(socket);
        socket.write(requests[sent++ % DEVICES]!);
      }
    },
    close: () => crowd.close(),
  };
}
