/** The HTTP request and response that turn a socket into a WebSocket for MQTT. */
import { createHash } from 'node:crypto';
import { excerpt } from '../decode/sample.ts';

/** From RFC 6455. */
const ACCEPT_SUFFIX = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const SUBPROTOCOLS = ['mqtt', 'mqttv3.1'];
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** By names in lower case. */
export type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface Handshake {
  readonly response: string;
  /** Why the request is refused, if it is. */
  readonly fault: string | undefined;
}

/** `head` is a request up to its empty line. */
export function headersOf(head: string): Headers {
  const headers = new Map<string, string>();
  for (const line of head.split('\r\n').slice(1)) {
    const colon = line.indexOf(':');
    if (colon < 0) continue;
    const name = line.slice(0, colon).toLowerCase();
    const earlier = headers.has(name) ? `${headers.get(name)},` : '';
    headers.set(name, earlier + line.slice(colon + 1).trim());
  }
  return Object.fromEntries(headers);
}

function hostnameOf(url: string): string | undefined {
  return URL.canParse(url) ? new URL(url).hostname : undefined;
}

/**
 * Browsers let any page open a WebSocket to any address, so without this a site that the user visits
 * could read every message and send commands. Programs send no origin, or one that is not the web's.
 */
function isWelcome(origin: string, host: string, origins: readonly string[]): boolean {
  if (origins.includes('*') || origins.includes(origin.toLowerCase())) return true;
  if (origin === 'null') return false;
  if (!/^https?:/i.test(origin)) return true;
  const hostname = hostnameOf(origin);
  if (hostname === undefined) return false;
  return hostname === hostnameOf(`http://${host}`) || LOOPBACK_HOST.test(hostname);
}

export function refusal(status: string, fault: string, header = ''): Handshake {
  const response =
    `HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8\r\n` +
    `X-Content-Type-Options: nosniff\r\n${header}` +
    `Content-Length: ${Buffer.byteLength(fault) + 1}\r\n\r\n${fault}\n`;
  return { response, fault };
}

export function shakeHands(headers: Headers, origins: readonly string[]): Handshake {
  const header = (name: string): string => String(headers[name] ?? '');
  const key = header('sec-websocket-key');
  if (header('upgrade').toLowerCase() !== 'websocket' || key === '') {
    return refusal(
      '400 Bad Request',
      'this address takes MQTT, and no HTTP but a WebSocket upgrade',
    );
  }
  if (header('sec-websocket-version') !== '13') {
    const fault = 'the WebSocket version is not 13';
    return refusal('426 Upgrade Required', fault, 'Sec-WebSocket-Version: 13\r\n');
  }
  if (!isWelcome(header('origin'), header('host'), origins)) {
    const origin = excerpt(header('origin'));
    const fault = `pages from ${origin} may not connect: add that to TIDEWELL_MQTT_ORIGINS`;
    return refusal('403 Forbidden', fault);
  }
  const offered = header('sec-websocket-protocol')
    .split(/[\s,]+/)
    .filter(Boolean);
  const chosen = offered.find((name) => SUBPROTOCOLS.includes(name));
  if (chosen === undefined && offered.length > 0) {
    return refusal('400 Bad Request', 'the WebSocket subprotocol must be "mqtt"');
  }
  const accept = createHash('sha1').update(key).update(ACCEPT_SUFFIX).digest('base64');
  const response =
    'HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n' +
    `Sec-WebSocket-Accept: ${accept}\r\n` +
    (chosen === undefined ? '\r\n' : `Sec-WebSocket-Protocol: ${chosen}\r\n\r\n`);
  return { response, fault: undefined };
}
