/** The shared example messages that are in no particular device format, through the whole product. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publishAll } from '../support/clients.ts';
import { PROJECT_DIR } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';

/** Quotes long integers first, which JSON.parse would round on both sides alike. */
const parseExactly = (json: string) =>
  JSON.parse(
    json.replace(/"(?:[^"\\]|\\.)*"|[-\d.eE+]+/g, (token) =>
      /^-?\d{16,}$/.test(token) ? `{"integer":"${token}"}` : token,
    ),
  );

const FILE = join(PROJECT_DIR, '../shared/cases/messages.json');
const cases = parseExactly(readFileSync(FILE, 'utf8')).slice(0, 4);

test.each(cases)('$name', async ({ send, stored, deadLetters = 0 }) => {
  const tidewell = await startForTest();
  const list = async (route: string, query = {}) => {
    const url = `${tidewell.httpUrl}/api/v1/${route}?${new URLSearchParams(query)}`;
    const response = await fetch(url);
    expect([200, 404]).toContain(response.status);
    return response.ok ? parseExactly(await response.text()).data : [];
  };
  const startMs = Date.now();
  for (const { topic, payload } of send) await publishAll(tidewell, topic, [payload]);
  const endMs = Date.now();
  const isArrival = (ts: string) => Date.parse(ts) >= startMs && Date.parse(ts) <= endMs;

  for (const [device, expected] of Object.entries(stored)) {
    const found = {};
    for (const { sensor } of await list('sensors', { device })) {
      const readings = await list('readings', { device, sensor });
      found[sensor] = readings.map(({ ts, value }) => [isArrival(ts) ? 'arrival' : ts, value]);
    }
    expect(found).toEqual(expected);
  }
  expect(await list('dead-letters')).toHaveLength(deadLetters);
});
