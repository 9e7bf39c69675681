/** The shared example messages, through the whole product, by each way in. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connectDevice } from '../support/clients.ts';
import { PROJECT_DIR } from '../support/folders.ts';
import { startTidewell, type Tidewell } from '../support/tidewell.ts';

/** Quotes long integers first, which JSON.parse would round on both sides alike. */
const parseExactly = (json: string) =>
  JSON.parse(
    json.replace(/"(?:[^"\\]|\\.)*"|[-\d.eE+]+/g, (token) =>
      /^-?\d{16,}$/.test(token) ? `{"integer":"${token}"}` : token,
    ),
  );

const FILE = join(PROJECT_DIR, '../shared/cases/messages.json');
const cases = parseExactly(readFileSync(FILE, 'utf8'));
const zones = [...new Set<string | undefined>(cases.map(({ timezone }) => timezone))];

/** Each resolves with whether the message was refused. */
const WAYS = {
  async MQTT(tidewell: Tidewell, topic: string, payload: Buffer) {
    const device = await connectDevice(tidewell);
    await device.publishAsync(topic, payload, { qos: 1 });
    await device.endAsync();
    return false;
  },
  async HTTP({ httpUrl }: Tidewell, topic: string, body: Buffer) {
    const path = topic.split('/').map(encodeURIComponent).join('/');
    const response = await fetch(`${httpUrl}/api/v1/ingest/${path}`, { method: 'POST', body });
    expect([200, 422], await response.text()).toContain(response.status);
    return !response.ok;
  },
};

const runs = Object.keys(WAYS).flatMap((way) => zones.map((zone) => ({ way, zone })));

describe.each(runs)('over $way, with the zone $zone', ({ way, zone }) => {
  let tidewell: Tidewell;
  beforeAll(async () => void (tidewell = await startTidewell({ TIDEWELL_TIMEZONE: zone })));
  afterAll(() => tidewell.kill());

  async function list(route: string, query = {}) {
    const url = `${tidewell.httpUrl}/api/v1/${route}?${new URLSearchParams(query)}`;
    const response = await fetch(url);
    expect([200, 404]).toContain(response.status);
    return response.ok ? parseExactly(await response.text()).data : [];
  }

  test.each(cases.filter(({ timezone }) => timezone === zone))('$name', async (example) => {
    const { send, stored, more = false, deadLetters = 0 } = example;
    const lettersBefore = (await list('dead-letters')).length;
    const startMs = Date.now();
    let refused = 0;
    for (const { topic, payload, base64 } of send) {
      const bytes = base64 ? Buffer.from(base64, 'base64') : Buffer.from(payload);
      if (await WAYS[way](tidewell, topic, bytes)) refused++;
    }
    const endMs = Date.now();
    const timeOf = (ms: number) =>
      ms >= startMs && ms <= endMs ? 'arrival' : new Date(ms).toISOString();

    for (const [device, expected] of Object.entries<object>(stored)) {
      const found = {};
      for (const { sensor } of await list('sensors', { device })) {
        if (more && !(sensor in expected)) continue;
        const readings = await list('readings', { device, sensor });
        found[sensor] = readings.map(({ ts, value }) => [timeOf(Date.parse(ts)), value]);
      }
      expect(found).toEqual(expected);
    }
    const letters = (await list('dead-letters')).length - lettersBefore;
    expect([letters, refused]).toEqual(way === 'MQTT' ? [deadLetters, 0] : [0, deadLetters]);
  });
});
