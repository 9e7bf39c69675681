/**
 * A machine's own stream of chance. casual has one stream for the whole process, which would make
 * a machine's values depend on the order in which acknowledgements happen to come back.
 */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed | 0;
  }

  /** Uniform in [0, 1), by SplitMix32. */
  next(): number {
    let bits = (this.#state = (this.#state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  between(min: number, max: number): number {
    return min + (max - min) * this.next();
  }

  /** Bell-shaped, with a deviation of 1 and never beyond 3. */
  noise(): number {
    return 2 * (this.next() + this.next() + this.next()) - 3;
  }
}
