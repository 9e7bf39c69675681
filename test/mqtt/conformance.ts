/**
 * What users of an MQTT broker rely on, for any pair of broker and client library. Cases run side by
 * side on one broker, each under a topic and a client identifier of its own.
 */
import { randomBytes } from 'node:crypto';
import { test, type ExpectStatic } from 'vitest';
import { MESSAGE_CASES } from './message-cases.ts';
import { Peer, type ConnectOptions, type Library } from './peer.ts';
import { SESSION_CASES } from './session-cases.ts';

export interface Target {
  readonly port: number;
  readonly webSocketPort: number;
}

export interface Stage {
  readonly expect: ExpectStatic;
  readonly version: 3 | 4 | 5;
  /** The first level of the case's topics. */
  readonly top: string;
  /** Options for a session that is kept, under the case's own identifier. */
  readonly kept: Partial<ConnectOptions>;
  open(options?: Partial<ConnectOptions>): Promise<Peer>;
}

export interface Case {
  readonly name: string;
  readonly versions: readonly (3 | 4 | 5)[];
  /** Whether it runs over WebSocket too. */
  readonly webSocket?: boolean;
  run(stage: Stage): Promise<void>;
}

const VERSION_NAMES = { 3: '3.1', 4: '3.1.1', 5: '5' };

/** Short enough for MQTT 3.1. */
const newName = () => `t${randomBytes(8).toString('hex')}`;

export function stageOf(
  { expect, onTestFinished },
  library: Library,
  target: () => Target,
  { version, webSocket }: Pick<ConnectOptions, 'version' | 'webSocket'>,
): Stage {
  const top = newName();
  const expiry = version === 5 && { properties: { sessionExpiryInterval: 600 } };
  return {
    expect,
    version,
    top,
    kept: { clientId: top, clean: false, ...expiry },
    async open(options = {}) {
      const all = {
        version,
        webSocket,
        clientId: newName(),
        clean: true,
        keepalive: 60,
        ...options,
      };
      const { port, webSocketPort } = target();
      const peer = await Peer.open(library, all.webSocket ? webSocketPort : port, all);
      onTestFinished(() => peer.destroy());
      return peer;
    },
  };
}

export function conformance(library: Library, target: () => Target): void {
  for (const { name, versions, webSocket: both, run } of [...SESSION_CASES, ...MESSAGE_CASES]) {
    for (const version of versions) {
      for (const webSocket of both ? [false, true] : [false]) {
        const title = `${name} (${VERSION_NAMES[version]}${webSocket ? ', WebSocket' : ''})`;
        test.concurrent(title, (context) =>
          run(stageOf(context, library, target, { version, webSocket })),
        );
      }
    }
  }
}
