/** A steady load that remembers what was acknowledged, so that a test can look for all of it. */
import { expect, vi } from 'vitest';
import { connectDevice, readAll } from './clients.ts';
import type { Tidewell } from './tidewell.ts';

const FIRST_MS = Date.UTC(2024, 0, 1);
const DEVICES = 4;
const IN_FLIGHT = 50;

const timeOf = (count: number) => FIRST_MS + count * 1000;
const fieldsOf = (count: number) => ({ level: count / 100, state: `state ${count}` });

export interface Load {
  readonly acknowledged: number;
  readonly disconnections: number;
  /** Resolves once every device has had `count` more acks. */
  progress(count: number): Promise<void>;
  stop(): void;
  /** Fails unless every acknowledged reading is there, and all that are there are as sent. */
  expectStoredIn(tidewell: Tidewell): Promise<void>;
}

async function startDevice(tidewell: Tidewell, name: string) {
  const device = { name, client: await connectDevice(tidewell), acked: [] as number[] };
  let sent = 0;
  const sendNext = () => {
    const count = sent++;
    const payload = JSON.stringify({ ts: timeOf(count), ...fieldsOf(count) });
    device.client.publish(name, payload, { qos: 1 }, (error) => {
      if (error) return;
      device.acked.push(count);
      sendNext();
    });
  };
  for (let slot = 0; slot < IN_FLIGHT; slot++) sendNext();
  return device;
}

async function expectStored(tidewell: Tidewell, device: string, acked: number[]): Promise<void> {
  for (const sensor of ['level', 'state'] as const) {
    const readings = await readAll(tidewell, { device, sensor });
    const stored = new Map(readings.map((r) => [(Date.parse(r.ts) - FIRST_MS) / 1000, r.value]));
    const lost = acked.filter((count) => !stored.has(count));
    const wrong = [...stored].filter(([count, value]) => value !== fieldsOf(count)[sensor]);
    expect(
      { lost: lost.length, wrong: wrong.slice(0, 5), repeated: readings.length - stored.size },
      `${device} ${sensor}, of ${acked.length} acknowledged`,
    ).toEqual({ lost: 0, wrong: [], repeated: 0 });
  }
}

/** `name` keeps this load's devices apart from those of others on the same instance. */
export async function startLoad(tidewell: Tidewell, name = 'load'): Promise<Load> {
  const names = Array.from({ length: DEVICES }, (_, index) => `${name}/${index}`);
  const devices = await Promise.all(names.map((device) => startDevice(tidewell, device)));
  return {
    get acknowledged() {
      return devices.reduce((sum, { acked }) => sum + acked.length, 0);
    },
    get disconnections() {
      return devices.filter(({ client }) => !client.connected).length;
    },
    async progress(count) {
      const goals = devices.map(({ acked }) => acked.length + count);
      const reached = () => devices.every(({ acked }, index) => acked.length >= goals[index]);
      await vi.waitUntil(reached, { timeout: 45_000, interval: 5 });
    },
    stop() {
      for (const { client } of devices) client.end(true);
    },
    async expectStoredIn(reader) {
      for (const device of devices) await expectStored(reader, device.name, [...device.acked]);
    },
  };
}
