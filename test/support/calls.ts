import { expect } from 'vitest';

/** Gives the way to call routes that must succeed, with JSON both ways. */
export function callerOf(httpUrl: string) {
  return async (method: string, route: string, body?: object) => {
    const headers = { 'content-type': 'application/json' };
    const sent = body && { headers, body: JSON.stringify(body) };
    const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, ...sent });
    expect(response.ok, `${method} ${route}`).toBe(true);
    return response.status === 204 ? undefined : response.json();
  };
}
