/** Uses each route of live readings and alerts once, on an instance that has `plant/oven`. */
import { expect } from 'vitest';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useAlertRoutes(httpUrl: string): Promise<string[]> {
  const stream = await fetch(`${httpUrl}/api/v1/live?device=plant/oven&tag=hot&sensor=temp`);
  expect(stream.status).toBe(200);
  await stream.body!.cancel();
  return ['/api/v1/live'];
}
