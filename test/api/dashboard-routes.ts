/** Uses each route of dashboards, and /system, once. */
import { expect } from 'vitest';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useDashboardRoutes(httpUrl: string): Promise<string[]> {
  const call = async (method: string, route: string, body?: object) => {
    const headers = { 'content-type': 'application/json' };
    const sent = body && { headers, body: JSON.stringify(body) };
    const response = await fetch(`${httpUrl}/api/v1/${route}`, { method, ...sent });
    expect(response.ok, `${method} ${route}`).toBe(true);
    return response.status === 204 ? undefined : response.json();
  };
  await call('POST', 'dashboards', { id: 'd', title: 'Ovens', panels: [] });
  await call('PUT', 'dashboards/d', await call('GET', 'dashboards/d'));
  await call('GET', 'dashboards');
  await call('DELETE', 'dashboards/d');
  await call('GET', 'system');
  return ['dashboards', 'dashboards/{id}', 'system'].map((route) => `/api/v1/${route}`);
}
