/** The demo's thread. It sends only the history that is missing, so a restart does not double it. */
import { workerData } from 'node:worker_threads';
import { buildFactory } from '../../simulator/factory/factory.ts';
import { runSimulator } from '../../simulator/main.ts';
import type { DemoTarget } from './demo.ts';

const HISTORY_SECONDS = 7 * 86_400;
const target = workerData as DemoTarget;

async function secondsMissing(): Promise<number> {
  const [station] = buildFactory({ seed: 1, devices: 1, fields: 1 });
  const query = new URLSearchParams({ device: station!.topic });
  const response = await fetch(`${target.HTTP}/api/v1/latest?${query.toString()}`);
  const { data = [] } = (await response.json()) as { data?: { ts: string }[] };
  const newestMs = Math.max(...data.map(({ ts }) => Date.parse(ts)));
  return Math.min(HISTORY_SECONDS, Math.floor((Date.now() - newestMs) / 1000));
}

const seconds = await secondsMissing();
await runSimulator(seconds > 0 ? ['--backfill', `${seconds}s`] : [], { url: target.MQTT });
