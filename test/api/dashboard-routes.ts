/** Uses each route of dashboards, and /system, once. */
import { callerOf } from '../support/calls.ts';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useDashboardRoutes(httpUrl: string): Promise<string[]> {
  const call = callerOf(httpUrl);
  await call('POST', 'dashboards', { id: 'd', title: 'Ovens', panels: [] });
  await call('PUT', 'dashboards/d', await call('GET', 'dashboards/d'));
  await call('GET', 'dashboards');
  await call('DELETE', 'dashboards/d');
  await call('GET', 'system');
  return ['dashboards', 'dashboards/{id}', 'system'].map((route) => `/api/v1/${route}`);
}
