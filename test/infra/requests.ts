/** Requests to a running instance that may well be refused. */
import type { Tidewell } from '../support/tidewell.ts';

/** The reply's JSON, with its HTTP status. */
export async function ask({ httpUrl }: Tidewell, path: string, init: RequestInit = {}) {
  const response = await fetch(httpUrl + path, init);
  return { ...JSON.parse((await response.text()) || '{}'), status: response.status };
}

export const post = (tidewell: Tidewell, topic: string, message: unknown) =>
  ask(tidewell, `/api/v1/ingest/${topic}`, { method: 'POST', body: JSON.stringify(message) });
