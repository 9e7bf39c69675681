/** The alert routes, as a user calls them. */
import { expect, vi } from 'vitest';

export const eventually = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: 30_000, interval: 25 });

export function clientOf(httpUrl: string) {
  async function call(method: string, route: string, json?: unknown) {
    const headers = { 'content-type': 'application/json' };
    const sent = json !== undefined && { headers, body: JSON.stringify(json) };
    const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, ...sent });
    const text = await response.text();
    return { status: response.status, body: text && JSON.parse(text) };
  }
  async function ok(method: string, route: string, json?: unknown) {
    const { status, body } = await call(method, route, json);
    expect(status, `${method} ${route}: ${body.detail}`).toBeLessThan(300);
    return body;
  }
  /** The oldest first. */
  const alertsOf = async ({ id }) => (await ok('GET', `alerts?rule=${id}`)).data.reverse();
  return {
    call,
    ok,
    alertsOf,
    send: (topic: string, message: unknown) => ok('POST', `ingest/${topic}`, message),
    addRule: (rule: object) => ok('POST', 'alert-rules', { name: 'A rule', ...rule }),
    /** Waits until the rule's alerts are exactly in these states, and gives them. */
    until: (rule, states: string[]) =>
      eventually(async () => {
        const alerts = await alertsOf(rule);
        expect(alerts.map(({ state }) => state)).toEqual(states);
        return alerts;
      }),
  };
}
