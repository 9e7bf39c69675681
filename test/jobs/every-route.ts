/** Uses each route of jobs once, on an instance that has finished an import. */
import { expect } from 'vitest';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useJobRoutes(httpUrl: string): Promise<string[]> {
  const call = (route: string, method = 'GET') => fetch(`${httpUrl}/api/v1/${route}`, { method });
  const [{ id }] = (await (await call('jobs?kind=import')).json()).data;
  for (const route of ['jobs/summary', `jobs/import/${id}`]) {
    expect((await call(route)).status, route).toBe(200);
  }
  expect((await call(`jobs/import/${id}/retry`, 'POST')).status).toBe(409);
  return ['', '/summary', '/{kind}/{id}', '/{kind}/{id}/retry'].map((end) => `/api/v1/jobs${end}`);
}
