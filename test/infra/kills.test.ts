/** `KILL_ROUNDS=200 npm test -- test/infra/kills` is the long proof. `KILL_SEED` varies it. */
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startForTest } from '../support/instance.ts';
import { startLoad, type Load } from '../support/load.ts';
import { childrenOf, isRunning } from '../support/program.ts';
import { storageCounters } from '../support/storage.ts';
import { launchTidewell, type Env } from '../support/tidewell.ts';

const ROUNDS = Number(process.env.KILL_ROUNDS ?? 6);
const SEED = Number(process.env.KILL_SEED ?? 4);
const VICTIMS = ['both', 'engine', 'node'] as const;

const PLANS = fc.sample(
  fc.record({
    /** For each device, before the kill. Few mean that sensors are still being registered. */
    acks: fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1000, max: 8000 })),
    /** When to kill the next start too, counted from the engine's launch. */
    recoveryMs: fc.option(fc.nat(60), { freq: 2, nil: undefined }),
  }),
  { numRuns: ROUNDS, seed: SEED, unbiased: true },
);

/** Gives the engine's process id. */
async function killWhileStarting(env: Env, delayMs: number): Promise<number> {
  const program = launchTidewell(['start'], env);
  onTestFinished(async () => void (await program.signal('SIGKILL')));
  const engine = await vi.waitUntil(() => childrenOf(program.pid)[0], {
    timeout: 45_000,
    interval: 20,
  });
  await sleep(delayMs);
  if (delayMs % 2 === 0) process.kill(engine, 'SIGKILL');
  await program.signal('SIGKILL');
  return engine;
}

test(
  `${ROUNDS} kills under load lose no acknowledged reading and orphan no process`,
  async () => {
    // So little memory that the kills fall among flushes and compactions.
    let tidewell = await startForTest({ TIDEWELL_MEMORY: '2MB' });
    const env = { TIDEWELL_MEMORY: '2MB', TIDEWELL_DATA_DIR: tidewell.dataDir };
    const loads: Load[] = [];
    let startsKilled = 0;
    for (const [round, { acks, recoveryMs }] of PLANS.entries()) {
      const victim = VICTIMS[round % VICTIMS.length];
      const load = await startLoad(tidewell, `round-${round}`);
      loads.push(load);
      const engines = [tidewell.enginePid()!];
      await load.progress(acks);
      if (victim !== 'node') process.kill(engines[0], 'SIGKILL');
      if (victim === 'engine') {
        await load.progress(200);
        expect(load.disconnections, `round ${round}`).toBe(0);
      } else {
        await tidewell.program.signal('SIGKILL');
        if (recoveryMs !== undefined) engines.push(await killWhileStarting(env, recoveryMs));
        startsKilled += engines.length - 1;
        tidewell = await startForTest(env);
      }
      load.stop();
      await expect.poll(() => engines.filter(isRunning), { message: `round ${round}` }).toEqual([]);
      expect(childrenOf(tidewell.pid)).toHaveLength(1);
    }

    for (const load of loads) await load.expectStoredIn(tidewell);
    expect((await storageCounters(tidewell)).sstables).toBeGreaterThan(0);
    const messages = loads.reduce((sum, load) => sum + load.acknowledged, 0);
    console.info(`${ROUNDS} kills under load, ${startsKilled} during a start; ${messages} acks`);
  },
  60_000 + 30_000 * ROUNDS,
);
