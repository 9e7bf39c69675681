/** Uses each route of live readings and alerts once, on an instance that has `plant/oven`. */
import { expect } from 'vitest';
import { clientOf } from './client.ts';

/** Gives their paths, as the OpenAPI file spells them. */
export async function useAlertRoutes(httpUrl: string): Promise<string[]> {
  const stream = await fetch(`${httpUrl}/api/v1/live?device=plant/oven&tag=hot&sensor=temp`);
  expect(stream.status).toBe(200);
  await stream.body!.cancel();

  const { ok, addRule, until } = clientOf(httpUrl);
  const rate = { type: 'rate', threshold: 1, per: '1m' };
  const others = await Promise.all([
    addRule({ device: 'plant/oven', sensor: 'temp', condition: rate }),
    addRule({ tag: 'hot', condition: { type: 'silence' }, for: '1h' }),
  ]);
  const condition = { type: 'below', threshold: 1 };
  const notify = [{ type: 'mqtt', topic: 'alerts' }];
  const rule = await addRule({ device: 'plant/oven', sensor: 'temp', condition, notify });
  const [{ id }] = await until(rule, ['firing']);
  await ok('GET', 'alerts?state=firing');
  await ok('GET', `alerts/${id}`);
  await ok('POST', `alerts/${id}/acknowledge`);
  await ok('POST', `alert-rules/${rule.id}/test`);
  for (const route of [`alerts/${id}/mute`, `alert-rules/${rule.id}/mute`]) {
    await ok('POST', route, { for: '1m' });
    await ok('DELETE', route);
  }
  for (const each of [rule, ...others]) await ok('DELETE', `alert-rules/${each.id}`);
  const ofRules = ['', '/{id}', '/{id}/mute', '/{id}/test'].map((end) => `alert-rules${end}`);
  const ofAlerts = ['', '/{id}', '/{id}/mute', '/{id}/acknowledge'].map((end) => `alerts${end}`);
  return ['live', ...ofRules, ...ofAlerts].map((route) => `/api/v1/${route}`);
}
