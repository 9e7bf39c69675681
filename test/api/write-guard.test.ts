import { expect, onTestFinished, test } from 'vitest';
import { ENGINE_PACKED, useDatabase } from '../store/targets.ts';
import { expectProblem, startApi } from './api.ts';

const database = useDatabase(ENGINE_PACKED);

test('a commit that the store keeps refusing is explained, and goes through once it can', async () => {
  const api = await startApi(await database.open());
  onTestFinished(() => api.app.close());
  const table = `${database.keyspace}.readings`;
  const [{ create_statement }] = (await database.cql(`DESCRIBE TABLE ${table}`)).rows;
  await database.cql(`DROP TABLE ${table}`);

  const queued = await api.post('d/s', '1');
  expectProblem(queued, 503, 'store_unavailable', 'may still be stored');
  expect(queued.json().detail).toMatch(/the store takes no writes: .*readings/);
  expectProblem(await api.post('d/s', '2'), 503, 'store_unavailable', 'nothing was stored');
  expectProblem(await api.app.inject('/readyz'), 503, 'store_unavailable', 'readings');

  await database.cql(create_statement);
  await api.pipeline.drain();
  expect((await api.app.inject('/readyz')).json()).toEqual({ status: 'ready' });
  expect((await api.post('d/s', '3')).statusCode).toBe(200);
  const { data } = (await api.get('readings', { device: 'd', sensor: 's' })).json();
  expect(data).toMatchObject([{ value: 1 }, { value: 3 }]);
});
