/** Where the user is: `#/view?parameters`. Names hold slashes, so they go in the parameters. */
import { type Query, queryString } from '../api/client.ts';
import { Observable, useObservable } from '../kit/observable.ts';

export interface Route {
  /** The first part of the path, such as `alerts`. */
  view: string;
  /** The rest of the path, such as `rules`, or the empty string. */
  rest: string;
  params: URLSearchParams;
}

function read(): Route {
  const [, view = '', rest = '', query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash)!;
  return { view: view || 'fleet', rest, params: new URLSearchParams(query) };
}

const route = new Observable(read());
addEventListener('hashchange', () => route.set(read()));

export function useRoute(): Route {
  return useObservable(route);
}

export function href(path: string, query: Query = {}): string {
  // These are legal in a fragment, and a link is easier to read with them as they are.
  return `#/${path}${queryString(query).replace(/%2F|%3A/g, decodeURIComponent)}`;
}

/** With `replace`, the Back button skips the place that is left. */
export function navigate(path: string, query: Query = {}, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', href(path, query));
  route.set(read());
}

/** Changes some parameters of the present route. Undefined removes one. */
export function setParams(changes: Query, options?: { replace?: boolean }): void {
  const { view, rest, params } = route.value;
  const kept = Object.fromEntries([...params.keys()].map((key) => [key, params.getAll(key)]));
  navigate(rest ? `${view}/${rest}` : view, { ...kept, ...changes }, options);
}
