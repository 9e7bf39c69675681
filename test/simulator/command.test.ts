/** `tidewell simulate` as a user runs it, against the whole product. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { freePort } from '../support/ports.ts';
import { launchTidewell, startTidewell, type Tidewell } from '../support/tidewell.ts';

let tidewell: Tidewell;
beforeAll(async () => void (tidewell = await startTidewell()));
afterAll(() => tidewell?.stop());

const simulate = (flags: string) => launchTidewell(['simulate', ...flags.split(' ')], tidewell.env);
const get = async (path: string) => (await fetch(`${tidewell.httpUrl}/api/v1/${path}`)).text();

describe('tidewell simulate', () => {
  test('at the highest rate, every acknowledged message is a reading of its own', async () => {
    const { code, stdout } = await simulate('--devices 1 --fields 11 --max-rate --duration 1')
      .exited;
    expect(code).toBe(0);
    const acknowledged = Number(/^acknowledged +([\d,]+)/m.exec(stdout)![1].replaceAll(',', ''));
    const device = 'device=factory/line-1/tempering';
    const rows = await get(`readings?${device}&sensor=counter&format=ndjson`);
    expect(rows.trim().split('\n')).toHaveLength(acknowledged);
    expect(JSON.parse(await get(`sensors?${device}`)).data).toHaveLength(11);
    expect(JSON.parse(await get('dead-letters')).data).toEqual([]);
  });

  test.each(['SIGINT', 'SIGTERM'] as const)('%s, even twice, ends with a summary', async (name) => {
    const program = simulate('--devices 1 --fields 11 --interval 50');
    await program.waitFor(/messages\/s/);
    void program.signal(name);
    const { code, stdout } = await program.signal(name);
    expect(code).toBe(0);
    expect(stdout).toMatch(/^sent +(\d+) messages.*\nacknowledged +\1 messages.*\nrate .*\n/m);
    expect(stdout).toMatch(/^latency +p50 [\d.]+ ms, p95 [\d.]+ ms, p99 [\d.]+ ms/m);
  });

  test('fails in one line without a broker', async () => {
    const { code, stderr } = await simulate(`--url mqtt://127.0.0.1:${await freePort()}`).exited;
    expect(code).toBe(1);
    expect(stderr).toMatch(/^simulator: no MQTT broker at .*\n$/);
  });

  test('fails in one line on a bad flag', async () => {
    const { code, stderr } = await simulate('--devices many').exited;
    expect(code).toBe(2);
    expect(stderr).toMatch(/^simulator: --devices .*"many".*\n$/);
  });

  test('explains its flags', async () => {
    const { code, stdout } = await simulate('--help').exited;
    expect(code).toBe(0);
    expect(stdout).toContain('--backfill');
  });
});
