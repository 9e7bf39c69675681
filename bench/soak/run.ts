/**
 * The soak: steady ingest and reads, with so little memory and so short a retention that flushes,
 * compactions and expiry never stop. It notes, as it goes, everything that could grow without end.
 */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../error.ts';
import { LOOPBACK } from '../program.ts';
import { request } from '../stacks/http.ts';
import { startTidewell, type Tidewell } from '../stacks/tidewell.ts';
import { childrenOf, holdingsOf } from '../usage.ts';
import type { Sample, Soak } from './report.ts';

const SAMPLES = 180;
const RETENTIONS_PER_RUN = 10;
const LOAD = ['--devices', '200', '--fields', '10', '--interval', '200'];
const READ_PAUSE_MS = 50;
/** How far a reading that is served may be past the retention, for the time that a request takes. */
const EXPIRY_SLACK_MS = 10_000;

async function getJson<T>(url: string): Promise<T[]> {
  return ((await (await request(url)).json()) as { data: T[] }).data;
}

/** Reads each sensor's whole history in turn, and the latest values now and then. Counts requests. */
async function keepReading(api: string, retentionMs: number, stop: AbortSignal): Promise<number> {
  let requests = 0;
  while (!stop.aborted) {
    await sleep(READ_PAUSE_MS);
    const sensors = await getJson<{ device: string; sensor: string }>(`${api}/sensors?limit=10000`);
    for (const [at, { device, sensor }] of sensors.entries()) {
      if (stop.aborted) break;
      const query = new URLSearchParams({ device, sensor }).toString();
      const expiredMs = Date.now() - retentionMs - EXPIRY_SLACK_MS;
      const [oldest] = await getJson<{ ts: string }>(`${api}/readings?${query}&limit=10000`);
      if (oldest && Date.parse(oldest.ts) < expiredMs) {
        throw new BenchError(`${device} ${sensor} still has its reading of ${oldest.ts}`);
      }
      const other = at % 20 === 0 ? 'latest' : `readings?${query}&from=now-10s&format=csv`;
      await (await request(`${api}/${other}`)).arrayBuffer();
      requests += 2;
      await sleep(READ_PAUSE_MS);
    }
  }
  return requests;
}

async function takeSample(tidewell: Tidewell, enginePid: number, seconds: number): Promise<Sample> {
  const [node, engine] = [holdingsOf(tidewell.pids[0]!), holdingsOf(enginePid)];
  if (!node || !engine) throw new BenchError(`${node ? 'the engine' : 'Tidewell'} has ended`);
  const metrics = await (await request(`http://${LOOPBACK}:${tidewell.httpPort}/metrics`)).text();
  const metric = (name: string): number =>
    Number(new RegExp(`^tidewell_${name} (.+)$`, 'm').exec(metrics)?.[1]);
  const folder = join(tidewell.dataDir, 'engine');
  const sizes = readdirSync(folder).flatMap(
    (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? [],
  );
  return {
    seconds,
    nodeBytes: node.residentBytes,
    engineBytes: engine.residentBytes,
    descriptors: node.descriptors + engine.descriptors,
    files: sizes.length,
    diskBytes: sizes.reduce((sum, size) => sum + size, 0),
    readings: metric('ingest_readings_total'),
    compactions: metric('engine_compactions_total'),
  };
}

export async function runSoak(minutes: number, dir: string): Promise<Soak> {
  const seconds = 60 * minutes;
  const retentionSeconds = seconds / RETENTIONS_PER_RUN;
  const tidewell = await startTidewell(dir, {
    TIDEWELL_RETENTION: `${retentionSeconds}s`,
    // Rollups would hold readings back for 15 minutes, and grow for ever.
    TIDEWELL_ROLLUP_RETENTION: `${retentionSeconds}s`,
    TIDEWELL_MEMORY: '8MB',
  });
  const [enginePid] = childrenOf(tidewell.pids[0]!);
  const stopReading = new AbortController();
  const samples: Sample[] = [];

  async function keepSampling(): Promise<void> {
    const beganMs = performance.now();
    for (let count = 1; count <= SAMPLES; count++) {
      const due = (count * seconds) / SAMPLES;
      await sleep(Math.max(0, beganMs + 1000 * due - performance.now()));
      samples.push(await takeSample(tidewell, enginePid!, due));
      if (count % (SAMPLES / 10) === 0) console.error(`soak: ${due} of ${seconds} s`);
    }
    stopReading.abort();
  }

  const api = `http://${LOOPBACK}:${tidewell.httpPort}/api/v1`;
  const [requests] = await Promise.all([
    keepReading(api, 1000 * retentionSeconds, stopReading.signal),
    keepSampling(),
    tidewell.simulate([...LOAD, '--duration', `${seconds}`]),
  ]);
  await tidewell.stop();
  return { retentionSeconds, requests, samples };
}
