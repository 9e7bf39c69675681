/** The product from outside: devices that publish over MQTT, and a reader that pages over HTTP. */
import { connectAsync, type MqttClient } from 'mqtt';
import type { Tidewell } from './tidewell.ts';

export interface Reading {
  ts: string;
  value: number | boolean | string;
}

/** It never reconnects, so a test sees every disconnection. */
export async function connectDevice({ mqttUrl }: Tidewell): Promise<MqttClient> {
  const client = await connectAsync(mqttUrl, { reconnectPeriod: 0 });
  return client.on('error', () => {});
}

/** Publishes in order at QoS 1, and resolves once every message is acknowledged. */
export async function publishAll(
  tidewell: Tidewell,
  topic: string,
  payloads: string[],
): Promise<void> {
  const device = await connectDevice(tidewell);
  const queue = payloads.values();
  const sendInTurn = async () => {
    for (const payload of queue) await device.publishAsync(topic, payload, { qos: 1 });
  };
  await Promise.all(Array.from({ length: 200 }, sendInTurn));
  await device.endAsync();
}

/** Every reading of a sensor, by following the cursor. A sensor that is unknown has none. */
export async function readAll(
  { httpUrl }: Tidewell,
  query: { device: string; sensor: string; limit?: number; order?: string },
): Promise<Reading[]> {
  const parameters = new URLSearchParams({ ...query, limit: `${query.limit ?? 10_000}` });
  const pages: Reading[][] = [];
  for (;;) {
    const response = await fetch(`${httpUrl}/api/v1/readings?${parameters}`);
    const body = await response.json();
    if (response.status === 404 && pages.length === 0) return [];
    if (!response.ok) throw new Error(`${response.status} for ${parameters}: ${body.detail}`);
    pages.push(body.data);
    if (body.next === null) return pages.flat();
    parameters.set('cursor', body.next);
  }
}
