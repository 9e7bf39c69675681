import { expect, test } from 'vitest';
import { T0 } from '../store/targets.ts';
import { connectDevice, readAll } from '../support/clients.ts';
import { startEngineForTest, startForTest } from '../support/instance.ts';

const HISTORY = 20_000;

test('a take-over survives the kill of its process, while another takes MQTT from the heir', async () => {
  const engine = await startEngineForTest();
  const env = { TIDEWELL_CQL_HOSTS: `127.0.0.1:${engine.port}` };
  const [doomed, survivor] = await Promise.all([
    startForTest(env, { args: ['api'] }),
    startForTest(env),
  ]);
  const post = (route: string, body: object) =>
    fetch(`${doomed.httpUrl}/api/v1/${route}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const message = (n: number) => ({ ts: T0 + n, n });
  expect(
    (
      await post(
        'ingest/old',
        Array.from({ length: HISTORY }, (_, n) => message(n)),
      )
    ).ok,
  ).toBe(true);

  const device = await connectDevice(survivor);
  let [count, isOver] = [HISTORY, false];
  const publish = () => device.publishAsync('new', JSON.stringify(message(count++)), { qos: 1 });
  await publish();
  const publishing = (async () => {
    while (!isOver) await publish();
  })();

  const request = post('devices/take-over?device=new', { from: 'old' }).catch(() => {});
  const get = (route: string) => fetch(`${survivor.httpUrl}/api/v1/${route}`);
  // The old name goes a lease before anything may be copied.
  await expect
    .poll(async () => (await get('devices?device=old')).status, { interval: 5 })
    .toBe(404);
  await doomed.kill();
  await request;
  isOver = true;
  await publishing;
  await device.endAsync();

  await expect
    .poll(async () => (await (await get('jobs?kind=edit')).json()).data, { timeout: 50_000 })
    .toMatchObject([{ state: 'done', description: 'Let "new" take over from "old"' }]);
  const readings = await readAll(survivor, { device: 'new', sensor: 'n' });
  expect(readings.map(({ value }) => value)).toEqual(Array.from({ length: count }, (_, n) => n));
});
