/** Requests to the public REST API. Every failure is an ApiError whose message is fit to show. */
import { noteReply, noteSilence } from './connection.ts';
import { parseJson, stringifyJson } from './json.ts';
import type { List } from './types.ts';

type Parameter = string | number | boolean;
/** An array repeats its parameter. Undefined and null leave it out. */
export type Query = Record<string, Parameter | readonly Parameter[] | undefined | null>;

export interface RequestOptions {
  query?: Query;
  /** A Blob or a string is sent as it is, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A read that takes longer went into a link that died without a word. */
const READ_TIMEOUT_MS = 60_000;

export class ApiError extends Error {
  /** 0 if the server did not answer. */
  readonly status: number;
  readonly code: string;
  /** The parameter or the body's field at fault. */
  readonly parameter: string | undefined;

  constructor(status: number, code: string, detail: string, parameter?: string) {
    super(detail);
    this.status = status;
    this.code = code;
    this.parameter = parameter;
  }

  /** Whether the same request may work later. */
  get transient(): boolean {
    // After a 401 either the sign-in page takes over, or the session has been renewed meanwhile.
    return this.status === 0 || this.status === 401 || this.status >= 500;
  }
}

export function queryString(query: Query): string {
  const parameters = new URLSearchParams();
  for (const [key, given] of Object.entries(query)) {
    for (const value of [given ?? []].flat()) parameters.append(key, String(value));
  }
  const text = parameters.toString();
  return text && `?${text}`;
}

/** `route` is under /api/v1. */
export function apiUrl(route: string, query: Query = {}): string {
  return `api/v1/${route}${queryString(query)}`;
}

export function unlessMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}

export function toApiError(status: number, text: string): ApiError {
  try {
    const { code, detail, parameter } = JSON.parse(text) as Record<string, string | undefined>;
    if (code && detail) return new ApiError(status, code, detail, parameter);
  } catch {
    // Not Tidewell's own answer: a proxy's, most likely.
  }
  return new ApiError(status, 'http_error', `The server answered with status ${status}.`);
}

/** Gives the reply's JSON, its text if it is of another type, or undefined if it is empty. */
export async function request<T>(
  method: string,
  route: string,
  { query, body, headers, signal }: RequestOptions = {},
): Promise<T> {
  const isJson = body !== undefined && typeof body !== 'string' && !(body instanceof Blob);
  const abort = new AbortController();
  const stop = (): void => abort.abort();
  const timer = method === 'GET' ? setTimeout(stop, READ_TIMEOUT_MS) : undefined;
  signal?.throwIfAborted();
  signal?.addEventListener('abort', stop);
  let reply: Response, text: string;
  try {
    const askedMs = Date.now();
    reply = await fetch(apiUrl(route, query), {
      method,
      signal: abort.signal,
      headers: { ...headers, ...(isJson && { 'content-type': 'application/json' }) },
      body: isJson ? stringifyJson(body) : body,
    });
    noteReply(reply, askedMs);
    text = await reply.text();
  } catch {
    signal?.throwIfAborted();
    noteSilence();
    throw new ApiError(0, 'unreachable', 'Tidewell does not answer.');
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
  if (!reply.ok) throw toApiError(reply.status, text);
  if (text === '') return undefined as T;
  return (reply.headers.get('content-type')?.includes('json') ? parseJson(text) : text) as T;
}

export function get<T>(route: string, query?: Query, signal?: AbortSignal): Promise<T> {
  return request('GET', route, { query, signal });
}

/** The items of every page of a list. */
export async function getAll<T>(route: string, query?: Query, signal?: AbortSignal): Promise<T[]> {
  let items: T[] = [];
  let cursor: string | null = null;
  do {
    const page: List<T> = await get(route, { ...query, cursor }, signal);
    items = items.concat(page.data);
    cursor = page.next;
  } while (cursor);
  return items;
}
