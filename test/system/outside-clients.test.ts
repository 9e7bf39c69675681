/** What a new user types first, with clients that share no code with Tidewell. */
import { expect, test } from 'vitest';
import { startForTest } from '../support/instance.ts';
import { outputOf } from '../support/program.ts';

const curl = async (...args: string[]) =>
  JSON.parse(
    await outputOf('curl', ['--silent', '--show-error', '--fail', '--noproxy', '*', ...args]),
  );

test.each(['mqttv311', 'mqttv5'])(
  'mosquitto_pub sends over %s, and curl reads',
  async (version) => {
    const { mqttPort, httpUrl } = await startForTest();
    const publish = (qos: string, topic: string, message: string) =>
      outputOf('mosquitto_pub', [
        ...['-h', '127.0.0.1', '-p', `${mqttPort}`, '-V', version],
        ...['-q', qos, '-t', topic, '-m', message],
      ]);
    const read = (sensor: string) =>
      curl(`${httpUrl}/api/v1/readings?device=plant/oven&sensor=${sensor}`);

    // Once acknowledged, a reading shows at once.
    await publish('1', 'plant/oven', '{"ts":1735689600000,"temp":21.5,"door":{"open":true}}');
    const ts = '2025-01-01T00:00:00.000Z';
    expect(await read('temp')).toEqual({ data: [{ ts, value: 21.5 }], next: null });
    expect(await read('door.open')).toEqual({ data: [{ ts, value: true }], next: null });

    await publish('0', 'plant/oven/state', 'OPEN');
    await expect
      .poll(() => read('state'), { timeout: 10_000 })
      .toMatchObject({ data: [{ value: 'OPEN' }] });
  },
);

test('curl sends, and curl reads', async () => {
  const { httpUrl } = await startForTest();
  expect(await curl('--data', '21.5', `${httpUrl}/api/v1/ingest/plant/oven/temp`)).toEqual({
    stored: 1,
  });
  expect((await curl(`${httpUrl}/api/v1/latest`)).data).toMatchObject([
    { device: 'plant/oven', sensor: 'temp', value: 21.5 },
  ]);
});
