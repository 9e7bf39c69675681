import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectDevice } from '../support/clients.ts';
import { startEngine } from '../support/engine.ts';
import { PROJECT_DIR } from '../support/folders.ts';
import { startForTest } from '../support/instance.ts';
import { startLoad } from '../support/load.ts';
import { holdPort } from '../support/ports.ts';
import { childrenOf, isRunning, launch } from '../support/program.ts';
import { launchTidewell, testEnvironment, type Tidewell } from '../support/tidewell.ts';

const WAYS_TO_STOP: Record<string, (tidewell: Tidewell, enginePid: number) => unknown> = {
  SIGTERM: ({ pid }) => process.kill(pid, 'SIGTERM'),
  'SIGINT to the process group': ({ pid }) => process.kill(-pid, 'SIGINT'),
  'SIGTERM to both processes': ({ pid }, enginePid) => {
    process.kill(enginePid, 'SIGTERM');
    process.kill(pid, 'SIGTERM');
  },
  'signals that keep coming': async ({ program }) => {
    const signals = ['SIGINT', 'SIGTERM'] as const;
    const barrage = setInterval(() => signals.forEach((name) => program.signal(name)), 1);
    await program.exited;
    clearInterval(barrage);
  },
};

test.each(Object.keys(WAYS_TO_STOP))('under load, %s: drains and exits with 0', async (way) => {
  const tidewell = await startForTest({}, { detached: true });
  const enginePid = tidewell.enginePid()!;
  const load = await startLoad(tidewell);
  onTestFinished(load.stop);
  await load.progress(500);

  await WAYS_TO_STOP[way](tidewell, enginePid);
  const exit = await tidewell.program.exited;
  expect(exit).toMatchObject({ code: 0, signal: null });
  expect(exit.stderr).not.toContain('gave up');
  expect(isRunning(enginePid)).toBe(false);
  await load.expectStoredIn(await startForTest(tidewell.env));
});

/** Waits until a message has been taken in and is not on disk. */
async function untilQueued({ httpUrl }: Tidewell): Promise<void> {
  const metrics = async () => (await fetch(`${httpUrl}/metrics`)).text();
  await expect.poll(metrics).toMatch(/^tidewell_ingest_messages_queued 1$/m);
}

test('a drain waits for a commit that is in flight, and acknowledges it', async () => {
  const tidewell = await startForTest();
  const enginePid = tidewell.enginePid()!;
  const device = await connectDevice(tidewell);
  process.kill(enginePid, 'SIGSTOP');
  const acknowledged = device.publishAsync('oven', '21.5', { qos: 1 });
  await untilQueued(tidewell);
  const exited = tidewell.stop();
  await sleep(500);
  process.kill(enginePid, 'SIGCONT');
  await acknowledged;
  expect((await exited).code).toBe(0);
});

test('a drain gives up when the store is down, and acknowledges nothing', async () => {
  const engine = await startEngine();
  const tidewell = await startForTest({ TIDEWELL_CQL_HOSTS: `127.0.0.1:${engine.port}` });
  const device = await connectDevice(tidewell);
  await engine.kill();
  let acknowledged = false;
  device.publish('oven', '21.5', { qos: 1 }, (error) => (acknowledged = !error));
  await untilQueued(tidewell);

  expect(await tidewell.stop()).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('gave up'),
  });
  expect(acknowledged).toBe(false);
});

test('a signal while the engine starts exits with 0 and leaves no engine', async () => {
  const program = launchTidewell(['start']);
  const enginePid = await vi.waitUntil(() => childrenOf(program.pid)[0], {
    timeout: 30_000,
    interval: 1,
  });
  expect((await program.signal('SIGINT')).code).toBe(0);
  expect(isRunning(enginePid)).toBe(false);
});

test('a signal while the cluster keeps the start waiting exits with 0', async () => {
  const cluster = await holdPort();
  onTestFinished(cluster.release);
  const program = launchTidewell(['start'], { TIDEWELL_CQL_HOSTS: `127.0.0.1:${cluster.port}` });
  await cluster.connected;
  expect(await program.signal('SIGTERM')).toMatchObject({ code: 0, stdout: '', stderr: '' });
});

test('npm start is one Node process and the engine, and a signal to npm reaches it', async () => {
  const env = testEnvironment({ TIDEWELL_HOST: '127.0.0.1', TIDEWELL_CQL_HOSTS: '' });
  const npm = launch('npm', ['start'], { cwd: PROJECT_DIR, env });
  onTestFinished(async () => void (await npm.signal('SIGTERM')));
  await npm.waitFor(/^tidewell ready/m);
  const family = (pid: number): number[] =>
    childrenOf(pid).flatMap((child) => [child, ...family(child)]);
  const processes = family(npm.pid);
  expect(processes).toHaveLength(2);

  expect((await npm.signal('SIGTERM')).code).toBe(0);
  expect(processes.filter(isRunning)).toEqual([]);
}, 600_000);
