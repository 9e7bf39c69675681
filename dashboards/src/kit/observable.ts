/** A value that lives outside components, and redraws those that use it. */
import { useLayoutEffect, useState } from 'preact/hooks';

export class Observable<T> {
  #value: T;
  readonly #listeners = new Set<(value: T) => void>();

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** Returns the way to stop listening. */
  listen(listener: (value: T) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useObservable<T>(observable: Observable<T>): T {
  const [, redraw] = useState({});
  const { value } = observable;
  useLayoutEffect(() => {
    if (observable.value !== value) redraw({});
    return observable.listen(() => redraw({}));
  }, [observable]);
  return value;
}

/** A choice that the browser keeps, where it allows storage. */
export function preference(name: string, fallback: string): Observable<string> {
  const key = `tidewell.${name}`;
  const choice = new Observable(fallback);
  try {
    const storage = localStorage;
    choice.set(storage.getItem(key) ?? fallback);
    choice.listen((value) => storage.setItem(key, value));
  } catch {
    // Kiosk browsers may forbid storage. The choice then lasts as long as the page.
  }
  return choice;
}
