/** Uses each route of mappings and dead letters once, on an instance that has two dead letters. */
import { callerOf } from '../support/calls.ts';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useMappingRoutes(httpUrl: string): Promise<string[]> {
  const call = callerOf(httpUrl);
  await call('POST', 'mappings', { id: 'm', topic: 'plant/oven' });
  await call('POST', 'mappings/preview', { topic: 'plant/oven', payload: '1' });
  await call('POST', 'dead-letters/replay', {});
  await call('DELETE', 'mappings/m');
  const { data } = await call('GET', 'dead-letters?topic=plant/%23');
  await call('DELETE', `dead-letters/${data[0].id}`);
  await call('DELETE', 'dead-letters?reason=json');
  const routes = ['mappings', 'mappings/{id}', 'mappings/preview', 'dead-letters/replay'];
  return [...routes, 'dead-letters/{id}'].map((route) => `/api/v1/${route}`);
}
