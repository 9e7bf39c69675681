/** Hands WebSocket upgrades of `/mqtt` to the broker, and leaves every other request as it is. */
import { IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';

const PATH = /^\/mqtt\/?(\?|$)/;
const asked = new WeakSet<IncomingMessage>();

/**
 * Once a server listens for upgrades, Node gives it every request that offers one. That includes the
 * ordinary requests of Java's client and of `curl --http2`, which offer h2c. Node decides by
 * `upgrade`, so this class denies it for all but the broker's.
 */
export class MqttAwareRequest extends IncomingMessage {
  get upgrade(): boolean {
    if (!asked.has(this)) return false;
    if (this.method === 'CONNECT') return true;
    return PATH.test(this.url ?? '') && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(value: boolean | null) {
    if (value) asked.add(this);
    else asked.delete(this);
  }
}

/** Emitted on a socket that the HTTP server is to leave alone from now on. */
export const HANDED_OVER = 'handed-over';

export interface UpgradeTaker {
  upgrade(headers: IncomingMessage['headers'], socket: Socket, rest: Buffer): void;
}

/** REQUIRES: the server makes its requests with `MqttAwareRequest`. */
export function forwardUpgrades(server: Server, broker: UpgradeTaker): void {
  server.on('upgrade', ({ headers }, socket, rest) => {
    socket.emit(HANDED_OVER);
    broker.upgrade(headers, socket as Socket, rest);
  });
}
