/** Alerts in the real product, with its processes killed. */
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test, vi } from 'vitest';
import { connectDevice, publishAll } from '../support/clients.ts';
import { startEngine } from '../support/engine.ts';
import { startTidewell, type Tidewell } from '../support/tidewell.ts';
import { clientOf, eventually } from './client.ts';
import { startWebhooks } from './receivers.ts';

const HOT = { sensor: 't', condition: { type: 'above', threshold: 10 } };
const SILENCE_MS = 3000;
// Each starts several processes, which on a busy machine takes most of its time.
vi.setConfig({ testTimeout: 180_000 });
const endings: (() => unknown)[] = [];
afterAll(() => Promise.all(endings.map((end) => end())));

async function start(...args: Parameters<typeof startTidewell>): Promise<Tidewell> {
  const tidewell = await startTidewell(...args);
  endings.push(() => tidewell.program.signal('SIGKILL'));
  return tidewell;
}

async function listenTo(tidewell: Tidewell): Promise<string[]> {
  const [client, events] = [await connectDevice(tidewell), [] as string[]];
  endings.push(() => client.end(true));
  client.on('message', (_topic, payload) => events.push(JSON.parse(`${payload}`).event));
  await client.subscribeAsync('plant/alerts', { qos: 1 });
  return events;
}

test.concurrent(
  'after SIGKILL nothing fires twice, nothing is lost, and downtime is no silence',
  async () => {
    let isUp = false;
    const hooks = await startWebhooks(() => (isUp ? 204 : 503));
    endings.push(hooks.close);
    const before = await start();
    const api = clientOf(before.httpUrl);
    const add = (device: string, rule: object) =>
      api.addRule({
        device,
        notify: [{ type: 'webhook', url: `${hooks.url}/${device}` }],
        ...rule,
      });
    const firing = await add('firing', HOT);
    const pending = await add('pending', { ...HOT, for: '3s' });
    const last = await add('last', HOT);
    const silent = await add('silent', { condition: { type: 'silence' }, for: `${SILENCE_MS}ms` });
    const ts = Date.now();
    await api.send('pending', { ts, t: 11 });
    await api.send('firing', [{ t: 11 }, { t: 1 }, { t: 12 }]);
    const fired = await api.until(firing, ['resolved', 'firing']);
    await api.send('silent', { t: 1 });
    await api.send('last', { t: 11 });
    await before.kill();

    await sleep(SILENCE_MS);
    isUp = true;
    const restartMs = Date.now();
    const after = await start(before.env);
    const [silence] = await api.until(silent, ['firing']);
    expect(Date.parse(silence.firedAt)).toBeGreaterThan(restartMs + SILENCE_MS);
    expect(await api.until(pending, ['firing'])).toMatchObject([
      { since: new Date(ts).toISOString() },
    ]);
    await api.until(last, ['firing']);
    expect(await api.alertsOf(firing)).toEqual(fired);
    const counts = () =>
      ['firing', 'pending', 'last'].map((path) => hooks.taken(`/${path}`).length);
    await eventually(() => expect(counts()).toEqual([3, 1, 1]));
    const exit = await after.stop();
    expect(exit.code).toBe(0);
    expect(exit.stderr).not.toContain(firing.notify[0].secret);
  },
);

test.concurrent(
  'another process takes over, sees what it missed, and publishes on every broker',
  async () => {
    // The built-in broker of a second instance stands in for an outside one.
    const [engine, outside] = await Promise.all([startEngine(), start()]);
    endings.push(() => engine.kill());
    const env = { TIDEWELL_CQL_HOSTS: `127.0.0.1:${engine.port}` };
    const evaluator = await start(env, { args: ['api'] });
    const notify = [{ type: 'mqtt', topic: 'plant/alerts' }];
    const rule = await clientOf(evaluator.httpUrl).addRule({
      ...HOT,
      device: 'plant/oven',
      notify,
    });
    const [ingest, survivor] = await Promise.all([
      start({ ...env, TIDEWELL_MQTT_URL: outside.mqttUrl }, { args: ['ingest'] }),
      start(env, { args: ['api'] }),
    ]);
    const api = clientOf(survivor.httpUrl);
    const heard = [await listenTo(ingest), await listenTo(outside)];
    const hear = (events: string[]) => eventually(() => expect(heard).toEqual([events, events]));
    const jobsDone = (count: number) =>
      eventually(async () =>
        expect((await api.ok('GET', 'jobs?kind=mqtt&state=done')).data).toHaveLength(count),
      );
    await publishAll(ingest, 'plant/oven', ['{"t":11}']);
    await hear(['firing']);
    await jobsDone(1);

    await evaluator.program.signal('SIGKILL');
    await publishAll(ingest, 'plant/oven', ['{"t":1}', '{"t":12}', '{"t":2}']);
    expect(await api.until(rule, ['resolved', 'resolved'])).toMatchObject([
      { value: 11 },
      { value: 12 },
    ]);
    await jobsDone(4);
    const sorted = ['firing', 'firing', 'resolved', 'resolved'];
    await eventually(() => expect(heard.map((each) => each.toSorted())).toEqual([sorted, sorted]));

    // What comes through the outside broker after the notifications shows that those have been read.
    await publishAll(outside, 'plant/zone', ['{"t":1}']);
    await eventually(async () => {
      const { data } = await api.ok('GET', 'devices');
      expect(data.map(({ device }) => device)).toEqual(['plant/oven', 'plant/zone']);
    });
    const { data } = await clientOf(outside.httpUrl).ok('GET', 'ignored');
    expect(data).toMatchObject([{ topic: 'plant/alerts', reason: 'alert', count: 4 }]);
  },
);
