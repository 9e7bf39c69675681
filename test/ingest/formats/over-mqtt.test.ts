/** What formats need of the broker and the disk, in the whole product. */
import { connectAsync } from 'mqtt';
import { expect, test } from 'vitest';
import { connectDevice, readAll } from '../../support/clients.ts';
import { startForTest } from '../../support/instance.ts';
import { payload } from './sparkplug-messages.ts';

const T = 1773130500000;

test('a Sparkplug node is asked for its birth, which outlasts a kill', async () => {
  const first = await startForTest();
  const data = (ms: number) => payload(ms, { alias: 1, int: 4294967291 });
  const node = await connectDevice(first);
  await node.subscribeAsync('spBv1.0/g/NCMD/n');
  const command = new Promise<Buffer>((resolve) =>
    node.on('message', (_, bytes) => resolve(bytes)),
  );
  await node.publishAsync('spBv1.0/g/NDATA/n', data(T), { qos: 1 });
  expect((await command).includes('Node Control/Rebirth')).toBe(true);
  const birth = payload(T + 1, { name: 'x', alias: 1, type: 3, int: 2 });
  await node.publishAsync('spBv1.0/g/NBIRTH/n', birth, { qos: 1 });
  await first.kill();

  const second = await startForTest({ TIDEWELL_DATA_DIR: first.dataDir });
  await (await connectDevice(second)).publishAsync('spBv1.0/g/NDATA/n', data(T + 2), { qos: 1 });
  await fetch(`${second.httpUrl}/api/v1/dead-letters/replay`, { method: 'POST' });
  const readings = await readAll(second, { device: 'g/n', sensor: 'x' });
  expect(readings.map(({ value }) => value)).toEqual([-5, 2, -5]);
});

test('a client id names a device, a retained publish is a reading, and a will is presence', async () => {
  const tidewell = await startForTest();
  const will = { topic: 'tele/press/LWT', payload: 'Offline', retain: true };
  const client = await connectAsync(tidewell.mqttUrl, {
    clientId: 'press',
    will,
    reconnectPeriod: 0,
  });
  await client.publishAsync('v1/devices/me/telemetry', '{"bar":3}', { qos: 1 });
  await client.publishAsync(will.topic, 'Online', { qos: 1, retain: true });
  client.stream.destroy();
  const values = async (sensor: string) =>
    (await readAll(tidewell, { device: 'press', sensor })).map(({ value }) => value);
  await expect.poll(() => values('online')).toEqual([true, false]);
  expect(await values('bar')).toEqual([3]);
});

test("a ThingsBoard device's dead letter is replayed under its client id", async () => {
  const first = await startForTest({ TIDEWELL_MAX_SENSORS: '1' });
  const client = await connectAsync(first.mqttUrl, { clientId: 'press', reconnectPeriod: 0 });
  await client.publishAsync('v1/devices/me/telemetry', '{"bar":3,"rpm":4}', { qos: 1 });
  await first.kill();

  const second = await startForTest({ TIDEWELL_DATA_DIR: first.dataDir });
  const reply = await fetch(`${second.httpUrl}/api/v1/dead-letters/replay`, { method: 'POST' });
  expect(await reply.json()).toMatchObject({ stored: 1, readings: 2, failed: 0 });
  expect(await readAll(second, { device: 'press', sensor: 'rpm' })).toMatchObject([{ value: 4 }]);
});
