/** Uses each route that edits the registry, on devices of its own. */
import { expect } from 'vitest';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useEditRoutes(httpUrl: string): Promise<string[]> {
  const call = async (method: string, route: string, body?: object) => {
    const headers = { 'content-type': 'application/json' };
    const sent = body && { headers, body: JSON.stringify(body) };
    const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, ...sent });
    expect(response.ok, `${method} ${route}: ${await response.text()}`).toBe(true);
    const job = response.status === 202 && response.headers.get('location');
    if (!job) return;
    await expect.poll(async () => (await (await fetch(httpUrl + job)).json()).state).toBe('done');
  };
  await call('POST', 'ingest/edited/first', { a: 1, b: 2 });
  await call('POST', 'ingest/edited/heir', { a: 3 });
  await call('PATCH', 'devices?device=edited/first', { displayName: 'First', tags: ['a'] });
  await call('PATCH', 'sensors?device=edited/first&sensor=a', { unit: 'V' });
  await call('GET', 'tags');
  await call('POST', 'devices/rename?device=edited/first', { to: 'edited/second' });
  await call('POST', 'devices/take-over?device=edited/heir', { from: 'edited/second' });
  await call('DELETE', 'sensors?device=edited/heir&sensor=b');
  await call('DELETE', 'devices?device=edited/heir');
  return ['tags', 'devices/rename', 'devices/take-over'].map((route) => `/api/v1/${route}`);
}
