/** Tidewell behind a real Mosquitto. The tests mostly wait, so they run side by side. */
import { test } from 'vitest';
import { clientOf } from '../alerts/client.ts';
import { readAll } from '../support/clients.ts';
import { scrape } from '../support/metrics.ts';
import { startTidewell } from '../support/tidewell.ts';
import { PASSWORD, prepareMosquitto } from './mosquitto.ts';

const T0 = Date.UTC(2025, 0, 1);
const PATIENCE = { timeout: 180_000, concurrent: true };
const POLL = { timeout: 60_000, interval: 200 };
const RECEIVED = 'tidewell_ingest_messages_received_total';

const range = (from, to) => Array.from({ length: to - from }, (_, at) => from + at);
const timed = (numbers) => numbers.map((v) => `{"ts":${T0 + v},"v":${v}}`);
const values = async (tidewell, device, sensor = 'v') =>
  (await readAll(tidewell, { device, sensor })).map(({ value }) => value);
const gauge = async (tidewell, { name }, metric) =>
  (await scrape(tidewell.httpUrl))[`tidewell_outside_broker_${metric}{broker="${name}"}`];

/** What a test starts through this ends with it. */
function rig({ onTestFinished }) {
  return {
    async mosquitto(options = {}) {
      const mosquitto = await prepareMosquitto(options);
      onTestFinished(async () => void (await mosquitto.stop()));
      return mosquitto;
    },
    async tidewell(env, role = 'start') {
      const tidewell = await startTidewell({ ...env, TIDEWELL_MQTT_PORT: '' }, { args: [role] });
      onTestFinished(async () => void (await tidewell.program.signal('SIGKILL')));
      return tidewell;
    },
  };
}

test(
  'brokers may come late, and the documented settings outlast outages',
  PATIENCE,
  async (context) => {
    const { expect } = context;
    const start = rig(context);
    const [good, plain] = [await start.mosquitto(), await start.mosquitto({ defaults: true })];
    await plain.start();
    const env = { TIDEWELL_MQTT_URL: `${good.url},${plain.url}`, TIDEWELL_LOG_LEVEL: 'debug' };
    const first = await start.tidewell({ ...env, TIDEWELL_MQTT_TOPICS: 'a/#,old/#' });
    expect(first.mqttPort).toBe(0);
    const unready = await (await fetch(`${first.httpUrl}/readyz`)).text();
    expect(JSON.parse(unready)).toMatchObject({ status: 503, code: 'broker_unavailable' });
    expect(unready).toContain(`${good.name}: connect ECONNREFUSED`);
    expect([await gauge(first, good, 'up'), await gauge(first, plain, 'up')]).toEqual([0, 1]);

    await good.start();
    await expect.poll(async () => (await fetch(`${first.httpUrl}/readyz`)).status, POLL).toBe(200);
    await good.publish('a/untimed', ['{"v":1}'], { retain: true });
    await expect.poll(() => values(first, 'a/untimed'), POLL).toEqual([1]);
    const { code, stdout, stderr } = await first.stop();
    expect(code).toBe(0);
    expect(stdout + stderr + unready).not.toContain(PASSWORD);

    await good.publish('a/queued', timed(range(0, 2000)));
    await good.publish('a/qos0', timed([7]), { qos: 0 });
    await good.publish('new/timed', timed([8]), { retain: true });
    await plain.publish('a/dropped', timed(range(0, 3000)));
    await good.stop();
    await good.start();
    await good.publish('a/queued', timed(range(2000, 3000)));
    const second = await start.tidewell({ ...first.env, TIDEWELL_MQTT_TOPICS: 'a/#,new/#' });
    await expect.poll(() => values(second, 'a/queued'), POLL).toEqual(range(0, 3000));
    await expect.poll(() => values(second, 'a/qos0'), POLL).toEqual([7]);
    await expect.poll(() => values(second, 'new/timed'), POLL).toEqual([8]);

    await good.publish('old/gone', ['{"v":1}']);
    for (const [at, broker] of [good, plain].entries()) await broker.publish('a/last', timed([at]));
    await expect.poll(() => values(second, 'a/last'), POLL).toEqual([0, 1]);
    expect(await values(second, 'old/gone')).toEqual([]);
    expect(await values(second, 'a/untimed')).toEqual([1]);
    expect(await values(second, 'a/dropped')).toHaveLength(1000);

    await plain.stop();
    await plain.start();
    await second.program.waitFor(/has forgotten the session/);
  },
);

test.for(['5', '3.1.1'])(
  'a stalled store costs no message and no connection, on MQTT %s',
  PATIENCE,
  async (version, context) => {
    const { expect } = context;
    const start = rig(context);
    const mosquitto = await start.mosquitto({ verbose: true });
    await mosquitto.start();
    await mosquitto.publish('old', ['{"v":1}'], { retain: true });
    const url = `${mosquitto.url}?keepalive=3&version=${version}&clientId=tw&share=${version === '5' ? 'on' : 'off'}`;
    const tidewell = await start.tidewell({ TIDEWELL_MQTT_URL: url });
    const acks = () => mosquitto.logged(/Received PUBACK from tw /g);
    const pings = () => mosquitto.logged(/Received PINGREQ from tw$/gm);
    if (version === '5')
      await expect.poll(() => mosquitto.logged(/DISCONNECT from tw-r/g), POLL).toBe(1);
    expect(mosquitto.logged(/Sending PUBLISH to tw.* r1, .*'old'/g)).toBeGreaterThan(0);
    await mosquitto.publish('first', timed([1]));
    await expect.poll(() => values(tidewell, 'first'), POLL).toEqual([1]);
    // Some versions of Mosquitto replay the retained message to a shared subscription too.
    await expect.poll(() => mosquitto.logged(/Sending PUBLISH to tw /g) - acks(), POLL).toBe(0);
    const acksBefore = acks();

    const engine = tidewell.enginePid()!;
    process.kill(engine, 'SIGSTOP');
    try {
      await mosquitto.publish(
        'small',
        range(0, 100).map((v) => `{"v":${v}}`),
      );
      await mosquitto.publish('large', Array(36).fill(Buffer.alloc(1024 ** 2 + 5, 'x')));
      // More than the 4.5 seconds of silence after which either side would hang up.
      const enough = pings() + 7;
      await expect.poll(pings, POLL).toBeGreaterThanOrEqual(enough - 2);
      expect(await gauge(tidewell, mosquitto, 'stalled')).toBe(1);
      await expect.poll(pings, POLL).toBeGreaterThanOrEqual(enough);
      expect(acks()).toBe(acksBefore);
    } finally {
      process.kill(engine, 'SIGCONT');
    }
    await expect.poll(acks, POLL).toBe(acksBefore + 136);
    expect(await gauge(tidewell, mosquitto, 'failures_total')).toBe(0);
    expect(await values(tidewell, 'small')).toEqual(range(0, 100));
    expect(await values(tidewell, 'old')).toEqual([]);
    const { data } = await (await fetch(`${tidewell.httpUrl}/api/v1/dead-letters?limit=1`)).json();
    expect(data[0].reason).toContain('has 1048581 bytes');
  },
);

test(
  'workers split the load, and one that is killed for good loses nothing',
  PATIENCE,
  async (context) => {
    const { expect } = context;
    const start = rig(context);
    const count = Number(process.env.OUTSIDE_MESSAGES ?? 6000);
    const mosquitto = await start.mosquitto();
    await mosquitto.start();
    const main = await start.tidewell({ TIDEWELL_MQTT_URL: mosquitto.url });
    const worker = await start.tidewell({ ...main.env, TIDEWELL_INGEST_HTTP_PORT: '0' }, 'ingest');
    expect((await fetch(`${worker.httpUrl}/readyz`)).status).toBe(200);
    expect((await fetch(`${worker.httpUrl}/api/v1/devices`)).status).toBe(404);

    await mosquitto.publish(
      'untimed',
      range(0, 1000).map((v) => `{"v":${v}}`),
    );
    await expect.poll(() => values(main, 'untimed'), POLL).toHaveLength(1000);
    const received = async (each) => (await scrape(each.httpUrl))[RECEIVED];
    expect([await received(main), await received(worker)]).toEqual([500, 500]);

    const publishing = mosquitto.publish('timed', timed(range(0, count / 2)));
    await expect.poll(() => received(worker), { ...POLL, interval: 5 }).toBeGreaterThan(500);
    await worker.program.signal('SIGKILL');
    await publishing;
    await mosquitto.publish('timed', timed(range(count / 2, count)));
    await expect.poll(() => gauge(main, mosquitto, 'sessions'), POLL).toBe(2);
    await expect.poll(() => values(main, 'timed'), POLL).toEqual(range(0, count));

    const device = await mosquitto.connect();
    const command = new Promise((resolve) => device.once('message', resolve));
    await device.subscribeAsync('spBv1.0/+/NCMD/#');
    // Data with one metric, of alias 1 and value 5, from a node whose birth was never seen.
    await device.publishAsync('spBv1.0/plant/NDATA/edge', Buffer.from('1204100150051801', 'hex'));
    expect(await command).toBe('spBv1.0/plant/NCMD/edge');
    await device.endAsync();
  },
);

test(
  'an alert is published on the broker, and is not read back as data',
  PATIENCE,
  async (context) => {
    const { expect } = context;
    const start = rig(context);
    const mosquitto = await start.mosquitto();
    await mosquitto.start();
    const tidewell = await start.tidewell({ TIDEWELL_MQTT_URL: mosquitto.url });
    const api = clientOf(tidewell.httpUrl);
    const rule = await api.addRule({
      ...{ device: 'oven', sensor: 'v', condition: { type: 'above', threshold: 10 } },
      notify: [{ type: 'mqtt', topic: 'alerts/oven', retain: true }],
    });
    await expect.poll(() => gauge(tidewell, mosquitto, 'up'), POLL).toBe(1);
    await mosquitto.publish('oven', ['{"v":11}']);
    const ignored = async () => (await api.ok('GET', 'ignored')).data;
    await expect.poll(ignored, POLL).toMatchObject([{ topic: 'alerts/oven', reason: 'alert' }]);

    const [siren, events] = [await mosquitto.connect(), []];
    context.onTestFinished(() => siren.endAsync(true));
    siren.on('message', (_topic, payload) => events.push(JSON.parse(`${payload}`).event));
    await siren.subscribeAsync('alerts/#', { qos: 1 });
    await mosquitto.publish('oven', ['{"v":1}']);
    await expect.poll(() => events, POLL).toEqual(['firing', 'resolved']);
    expect((await api.ok('GET', 'devices')).data).toMatchObject([{ device: 'oven' }]);

    await mosquitto.stop();
    const { data } = await api.ok('POST', `alert-rules/${rule.id}/test`);
    expect(data).toMatchObject([
      { delivered: false, error: expect.stringContaining(mosquitto.name) },
    ]);
    expect(JSON.stringify([data, await api.ok('GET', 'jobs')])).not.toContain(PASSWORD);
  },
);
