/** Work that is done again and again, one round at a time, and sooner when someone asks. */

export class Rounds {
  readonly #round: () => Promise<void>;
  readonly #pauseMs: () => number;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;
  #isStopped = false;

  /** `round` deals with its own failures. Nothing happens until the first `run`. */
  constructor(round: () => Promise<void>, pauseMs: () => number) {
    this.#round = round;
    this.#pauseMs = pauseMs;
  }

  /** Resolves at the end of a round that begins after this call. */
  run(): Promise<void> {
    if (this.#next) return this.#next;
    this.#next = this.#running = this.#running.then(async () => {
      this.#next = undefined;
      clearTimeout(this.#timer);
      if (this.#isStopped) return;
      await this.#round();
      if (!this.#isStopped)
        this.#timer = setTimeout(() => void this.run(), this.#pauseMs()).unref();
    });
    return this.#next;
  }

  /** Resolves once the round that is under way has ended. */
  stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    return this.#running;
  }
}
