/** Asks devices for what is missing to read their messages, but never so often as to flood them. */
import type { MissingContextError } from './formats/format.ts';

export type Publisher = (topic: string, payload: Buffer) => void;

/** A large Sparkplug node takes seconds to send its births again. */
export const REQUEST_INTERVAL_MS = 30_000;
const REQUESTS_IN_INTERVAL_MAX = 1000;

export class Requests {
  readonly publishers: Publisher[] = [];
  /** When each topic was asked, the earliest first. */
  private readonly askedAtMs = new Map<string, number>();

  send({ topic, payload }: MissingContextError['request']): void {
    const { publishers, askedAtMs } = this;
    if (publishers.length === 0) return;
    const nowMs = performance.now();
    for (const [asked, atMs] of askedAtMs) {
      if (nowMs - atMs < REQUEST_INTERVAL_MS) break;
      askedAtMs.delete(asked);
    }
    if (askedAtMs.has(topic) || askedAtMs.size === REQUESTS_IN_INTERVAL_MAX) return;
    askedAtMs.set(topic, nowMs);
    // One of them is a broker that is in the middle of handing us a message.
    for (const publish of publishers) setImmediate(publish, topic, payload());
  }
}
