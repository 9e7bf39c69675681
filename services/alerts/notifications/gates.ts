/**
 * Keeps one receiver from taking every job slot. A few notifications may be on their way to it at
 * once. The others wait their turn while it answers, and are sent back to be retried when it does not.
 */
import { setTimeout as sleep } from 'node:timers/promises';

const SENDS_AT_ONCE_MAX = 4;
const PATIENCE_MS = 1000;
const POLL_MS = 10;

interface Gate {
  sending: number;
  /** When a send last ended in good time, or the first of those under way began. */
  movedMs: number;
}

export class Gates {
  readonly #gates = new Map<string, Gate>();

  async pass(receiver: string, send: () => Promise<void>): Promise<void> {
    let gate: Gate | undefined;
    while ((gate = this.#gates.get(receiver)) && gate.sending >= SENDS_AT_ONCE_MAX) {
      if (performance.now() - gate.movedMs > PATIENCE_MS) {
        throw new Error('the receiver has yet to answer earlier notifications');
      }
      await sleep(POLL_MS);
    }
    const startMs = performance.now();
    this.#gates.set(receiver, (gate ??= { sending: 0, movedMs: startMs }));
    gate.sending++;
    try {
      await send();
    } finally {
      if (performance.now() - startMs <= PATIENCE_MS) gate.movedMs = performance.now();
      if (--gate.sending === 0) this.#gates.delete(receiver);
    }
  }
}
