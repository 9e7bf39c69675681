/** Hands each reading to the listeners that want it. Who wants a sensor is worked out only once. */
import type { Reading } from '../store/paths.ts';

/** These sensors of these devices. A list that is left out means all. */
export interface Selector {
  readonly devices?: readonly string[] | undefined;
  readonly sensors?: readonly string[] | undefined;
}

/** A sensor by its names. Its readings come with one and the same object, so that can be a key. */
export interface Series {
  readonly device: string;
  readonly sensor: string;
}

export interface Listener {
  /** Runs in the commit's own turn, so it must be quick and must not throw. */
  take(series: Series, reading: Reading): void;
}

export interface Route extends Series {
  edition: number;
  listeners: readonly Listener[];
}

type Test = (series: Series) => boolean;

function compile(selectors: readonly Selector[]): Test {
  type Sensors = ReadonlySet<string> | undefined;
  const ofAnyDevice: Sensors[] = [];
  const byDevice = new Map<string, Sensors[]>();
  for (const { devices, sensors } of selectors) {
    const names = sensors && new Set(sensors);
    if (devices === undefined) ofAnyDevice.push(names);
    for (const device of devices ?? []) {
      if (!byDevice.get(device)?.push(names)) byDevice.set(device, [names]);
    }
  }
  return ({ device, sensor }) => {
    const holds = (names: Sensors): boolean => names?.has(sensor) ?? true;
    return ofAnyDevice.some(holds) || (byDevice.get(device)?.some(holds) ?? false);
  };
}

const NOBODY: readonly Listener[] = [];

export class Router {
  readonly #tests = new Map<Listener, Test>();
  #edition = 0;
  #numbered: (Route | undefined)[] = [];
  readonly #named = new Map<string, Route>();
  /** Most sensors have the same listeners as the one before, and share its list. */
  #lastListeners = NOBODY;

  get isEmpty(): boolean {
    return this.#tests.size === 0;
  }

  /** With no selectors, the listener is removed. */
  set(listener: Listener, selectors: readonly Selector[]): void {
    if (selectors.length > 0) this.#tests.set(listener, compile(selectors));
    else if (!this.#tests.delete(listener)) return;
    this.#edition++;
    this.#lastListeners = NOBODY;
    if (!this.isEmpty) return;
    this.#numbered = [];
    this.#named.clear();
  }

  /** For a sensor of this process's writer. Undefined if nobody wants it. */
  byNumber(number: number, device: string, sensor: string): Route | undefined {
    const routes = this.#numbered;
    while (routes.length <= number) routes.push(undefined);
    let route = routes[number];
    if (route?.device !== device || route.sensor !== sensor) {
      route = routes[number] = { device, sensor, edition: -1, listeners: NOBODY };
    }
    return this.#current(route);
  }

  byName(device: string, sensor: string): Route | undefined {
    const key = `${device.length} ${device}${sensor}`;
    let route = this.#named.get(key);
    if (!route) this.#named.set(key, (route = { device, sensor, edition: -1, listeners: NOBODY }));
    return this.#current(route);
  }

  #current(route: Route): Route | undefined {
    if (route.edition !== this.#edition) {
      const found: Listener[] = [];
      for (const [listener, test] of this.#tests) if (test(route)) found.push(listener);
      const last = this.#lastListeners;
      const isSame = found.length === last.length && found.every((each, at) => each === last[at]);
      route.listeners = found.length === 0 ? NOBODY : isSame ? last : (this.#lastListeners = found);
      route.edition = this.#edition;
    }
    return route.listeners === NOBODY ? undefined : route;
  }
}

export function deliver(route: Route, reading: Reading): void {
  for (const listener of route.listeners) listener.take(route, reading);
}
