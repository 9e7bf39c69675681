/**
 * Overload: Tidewell, on a store that is slowed by stopping it most of the time, is first flooded to
 * learn what it can take, and then offered ten times that, among clients that only take room.
 */
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { BenchError } from '../error.ts';
import { inNewFolder } from '../folders.ts';
import { LOOPBACK } from '../program.ts';
import { request } from '../stacks/http.ts';
import { startTidewell, type Tidewell } from '../stacks/tidewell.ts';
import { childrenOf, holdingsOf } from '../usage.ts';
import { startBystanders, storeHistory } from './bystanders.ts';
import { httpSender, mqttSender, type Sender } from './senders.ts';

export const OVERLOAD_FACTOR = 10;
export const ENGINE_RUN_MS = 25;
export const ENGINE_STOP_MS = 100;
const CALIBRATION_MS = 15_000;
const OFFER_INTERVAL_MS = 10;
const CHECK_INTERVAL_MS = 250;
const CHECK_MS_MAX = 5000;
const DRAIN_MS_MAX = 120_000;

const WAYS = {
  'MQTT, QoS 1': ({ mqttPort }: Tidewell) => mqttSender(mqttPort, 1),
  'MQTT, QoS 0': ({ mqttPort }: Tidewell) => mqttSender(mqttPort, 0),
  HTTP: ({ httpPort }: Tidewell) => httpSender(httpPort),
};

export interface Check {
  readonly isOk: boolean;
  readonly ms: number;
}

export interface Overload {
  readonly way: string;
  /** Messages a second: stored while only flooded, and then offered, stored and refused. */
  readonly rates: Record<'capacity' | 'offered' | 'stored' | 'refused', number>;
  /** Acknowledged, and yet not counted as stored once the queue had drained. */
  readonly lost: number;
  /** Of both processes together, at even intervals. */
  readonly residentBytes: readonly number[];
  readonly checks: Record<'/healthz' | '/readyz', readonly Check[]>;
}

/** Returns the way to let it run freely again. */
function slowDown(pid: number): () => void {
  let timer: NodeJS.Timeout;
  const pause = (): void => {
    process.kill(pid, 'SIGSTOP');
    timer = setTimeout(() => {
      process.kill(pid, 'SIGCONT');
      timer = setTimeout(pause, ENGINE_RUN_MS);
    }, ENGINE_STOP_MS);
  };
  const release = (): void => {
    clearTimeout(timer);
    process.off('exit', release);
    process.kill(pid, 'SIGCONT');
  };
  // A stopped engine would not notice that its parent has gone.
  process.prependListener('exit', release);
  pause();
  return release;
}

/** On a new connection, as a supervisor's probe comes. */
function check(port: number, path: string): Promise<Check> {
  const beganMs = performance.now();
  return new Promise((resolve) => {
    const end = (isOk: boolean): void => resolve({ isOk, ms: performance.now() - beganMs });
    const options = { host: LOOPBACK, port, path, agent: false, timeout: CHECK_MS_MAX };
    const probe = get(options, (response) => end(response.resume().statusCode === 200));
    probe.on('timeout', () => probe.destroy()).on('error', () => end(false));
  });
}

async function metric({ httpPort }: Tidewell, name: string): Promise<number> {
  const text = await (await request(`http://${LOOPBACK}:${httpPort}/metrics`)).text();
  const value = new RegExp(`^tidewell_ingest_${name} (\\S+)`, 'm').exec(text)?.[1];
  if (value === undefined) throw new BenchError(`/metrics has no tidewell_ingest_${name}`);
  return Number(value);
}

/** Offers messages at a rate while `during` runs, and gives the rates that came of it. */
async function offer(
  tidewell: Tidewell,
  sender: Sender,
  perSecond: number,
  during: () => Promise<unknown>,
) {
  const storedBefore = await metric(tidewell, 'messages_stored_total');
  const [beganMs, refusedBefore] = [performance.now(), sender.counts.refused];
  let offered = 0;
  const timer = setInterval(() => {
    const due = Math.floor((perSecond * (performance.now() - beganMs)) / 1000);
    sender.offer(due - offered);
    offered = due;
  }, OFFER_INTERVAL_MS);
  await during().finally(() => clearInterval(timer));
  const seconds = (performance.now() - beganMs) / 1000;
  const stored = (await metric(tidewell, 'messages_stored_total')) - storedBefore;
  const refused = sender.counts.refused - refusedBefore;
  return { offered: offered / seconds, stored: stored / seconds, refused: refused / seconds };
}

async function watch(tidewell: Tidewell, pids: number[], seconds: number) {
  const residentBytes: number[] = [];
  const [health, readiness]: [Promise<Check>[], Promise<Check>[]] = [[], []];
  for (const endMs = performance.now() + 1000 * seconds; performance.now() < endMs;) {
    const holdings = pids.map(holdingsOf);
    if (holdings.includes(undefined)) throw new BenchError('a process of Tidewell has ended');
    residentBytes.push(holdings.reduce((sum, each) => sum + each!.residentBytes, 0));
    health.push(check(tidewell.httpPort, '/healthz'));
    readiness.push(check(tidewell.httpPort, '/readyz'));
    await sleep(CHECK_INTERVAL_MS);
  }
  const checks = { '/healthz': await Promise.all(health), '/readyz': await Promise.all(readiness) };
  return { residentBytes, checks };
}

async function overload(way: keyof typeof WAYS, seconds: number, dir: string): Promise<Overload> {
  const tidewell = await startTidewell(dir);
  const pids = [...tidewell.pids, ...childrenOf(tidewell.pids[0]!)];
  await storeHistory(tidewell);
  const storedBefore = await metric(tidewell, 'messages_stored_total');
  const sender = WAYS[way](tidewell);
  const release = slowDown(pids[1]!);
  console.error(`overload, ${way}: finding what it can take`);
  const flood = await offer(tidewell, sender, Number.MAX_SAFE_INTEGER / 1e6, () =>
    sleep(CALIBRATION_MS),
  );
  if (flood.stored === 0) throw new BenchError(`${way}: nothing was stored`);

  console.error(`overload, ${way}: offering ${OVERLOAD_FACTOR} times that for ${seconds} s`);
  const dismiss = startBystanders(tidewell);
  const watching = watch(tidewell, pids, seconds);
  const rates = await offer(tidewell, sender, OVERLOAD_FACTOR * flood.stored, () => watching);
  sender.close();
  dismiss();
  release();
  const deadlineMs = performance.now() + DRAIN_MS_MAX;
  while ((await metric(tidewell, 'messages_queued')) > 0) {
    if (performance.now() > deadlineMs) throw new BenchError(`${way}: the queue did not drain`);
    await sleep(CHECK_INTERVAL_MS);
  }
  const stored = (await metric(tidewell, 'messages_stored_total')) - storedBefore;
  await tidewell.stop();
  const lost = Math.max(0, sender.counts.acknowledged - stored);
  return { way, rates: { capacity: flood.stored, ...rates }, lost, ...(await watching) };
}

export async function runOverload(seconds: number, runDir: string): Promise<Overload[]> {
  const results = [];
  for (const way of Object.keys(WAYS) as (keyof typeof WAYS)[]) {
    results.push(await inNewFolder(runDir, (dir) => overload(way, seconds, dir)));
  }
  return results;
}
