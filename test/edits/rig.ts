/** Two processes on one store, each with its own writer, pipeline, jobs and API. */
import { afterAll, beforeAll, expect } from 'vitest';
import { startApi } from '../api/api.ts';
import { T0, useDatabase } from '../store/targets.ts';

export type Api = Awaited<ReturnType<typeof startApi>>;

export function useTwoProcesses(target, options = {}) {
  const database = useDatabase(target);
  const [here, there] = [{} as Api, {} as Api];
  beforeAll(async () => {
    for (const api of [here, there])
      Object.assign(api, await startApi(await database.open(options)));
  });
  afterAll(() => Promise.all([here.app?.close(), there.app?.close()]));
  return { database, here, there };
}

export const call = (api: Api, method, route: string, query: Record<string, string>, payload?) =>
  api.app.inject({ method, url: `/api/v1/${route}?${new URLSearchParams(query)}`, payload });

/** Resolves once the edit is finished, however long its job takes. */
export async function edit(api: Api, method, route: string, query, payload?) {
  const reply = await call(api, method, route, query, payload);
  expect([202, 204], reply.body).toContain(reply.statusCode);
  if (reply.statusCode === 202) await finished(api, reply.json().job);
}

export const finished = (api: Api, job: string) =>
  expect.poll(async () => (await api.get(`jobs/edit/${job}`)).json().state).toBe('done');

export const rename = (api: Api, device, to) =>
  edit(api, 'POST', 'devices/rename', { device }, { to });
export const takeOver = (api: Api, device, from) =>
  edit(api, 'POST', 'devices/take-over', { device }, { from });

/** Sends fields with a time that is so many seconds after `T0`. */
export async function send(api: Api, device: string, second: number, fields: object) {
  const reply = await api.post(device, JSON.stringify({ ts: T0 + 1000 * second, ...fields }));
  expect(reply.statusCode, reply.body).toBe(200);
}

/** A sensor's values, oldest first, over the open range that needs the bucket index. None for a 404. */
export async function values(api: Api, device: string, sensor: string) {
  const reply = await api.get('readings', { device, sensor, limit: 100_000 });
  expect([200, 404], reply.body).toContain(reply.statusCode);
  return reply.statusCode === 404 ? [] : reply.json().data.map(({ value }) => value);
}

export const list = async (api: Api, route: string, query = {}) =>
  (await api.pages(route, query)).flat();
