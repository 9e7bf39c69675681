/** How the demo calls the public API. It has no other way to the data. */
import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 1000;

export class DemoApi {
  readonly #origin: string;

  constructor(origin: string) {
    this.#origin = origin;
  }

  /** The first page of a list. It is empty for a device that does not exist. */
  async list<T>(route: string, query: Record<string, string>): Promise<T[]> {
    const reply = (await this.send('GET', route, query)) as { data: T[] } | undefined;
    return reply?.data ?? [];
  }

  /**
   * Waits out a store that is down. Gives undefined if what it names is gone or is there already,
   * since either may be the user's doing.
   */
  async send(method: string, route: string, query = {}, body?: object): Promise<unknown> {
    const url = `${this.#origin}/api/v1/${route}?${new URLSearchParams(query).toString()}`;
    const json = body && {
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    };
    for (;;) {
      const response = await fetch(url, { method, ...json }).catch(() => undefined);
      const text = await response?.text();
      if (response?.ok) return JSON.parse(text!);
      if (response?.status === 404 || response?.status === 409) return undefined;
      if (response && response.status !== 503) throw new Error(`${method} ${route} gave ${text}`);
      await sleep(RETRY_MS);
    }
  }
}
