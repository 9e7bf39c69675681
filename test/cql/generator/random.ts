/** Seeded choices (the mulberry32 generator): one seed always gives one history. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  /** From 0 to `count` - 1. */
  below(count: number): number {
    const state = (this.#state = (this.#state + 0x6d2b79f5) | 0);
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % count;
  }

  percent(chance: number): boolean {
    return this.below(100) < chance;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** Calls one of the functions, each as often as its weight says. */
  weighted<T>(...choices: [weight: number, make: () => T][]): T {
    return this.pick(choices.flatMap(([weight, make]) => Array(weight).fill(make)))();
  }

  times<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, at) => make(at));
  }

  /** Distinct items in random order, or all if there are too few. */
  some<T>(items: readonly T[], least: number, most: number): T[] {
    const left = [...items];
    return this.times(least, most, () => left.splice(this.below(left.length || 1), 1)).flat();
  }
}
