/** What jobs promise, whichever queue carries them. Each runner stands for a process on one store. */
import { Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { HopelessError, type JobHandler, type JobRecords } from '../../services/jobs/job.ts';
import type { SharedQueue } from '../../services/jobs/lane.ts';
import { JobRunner, NotRetryableError } from '../../services/jobs/runner.ts';
import { createLogger } from '../../services/log.ts';
import { untilAborted } from '../../services/waiting.ts';
import { DAY_MS, useDatabase } from '../store/targets.ts';

let kinds = 0;

export function useRunners(target, openShared?: () => SharedQueue) {
  const database = useDatabase(target);
  let opening;

  /** A new kind of job, and the way to start runners for it. */
  return async function newKind(shared: Partial<JobHandler> = {}) {
    const records: JobRecords = (await (opening ??= database.open())).jobs;
    const kind = `kind${++kinds}`;
    function start(handler: Partial<JobHandler> = {}, options = {}) {
      const registry = new Registry();
      const runner = new JobRunner({
        ...{ records, registry, logger: createLogger('silent'), lookIntervalMs: 100 },
        ...{ shared: openShared?.(), isWorker: true, ...options },
      });
      runner.start({ kind, attemptsMax: 2, retryDelayMs: () => 10, ...shared, ...handler });
      onTestFinished(() => runner.close());
      const add = (id: string, input: unknown = null) => runner.add(kind, id, input);
      return { runner, registry, add };
    }
    const find = (id: string) => records.find(kind, id);
    const recorded = (id: string) => expect.poll(() => find(id), { interval: 20 });
    return { kind, records, start, find, recorded };
  };
}

/** Holds a job until it is interrupted, after a checkpoint. */
const hang: JobHandler['run'] = async (_, { checkpoint, signal }) => {
  checkpoint(41);
  await untilAborted(signal);
  signal.throwIfAborted();
};

type NewKind = ReturnType<typeof useRunners>;

function testOutcomes(newKind: NewKind): void {
  test('run in order, and their results are recorded', async () => {
    const [order, released] = [[], []];
    const { start, recorded } = await newKind({
      run: async (job) => order.push(job.input),
      release: async ({ id }) => void released.push(id),
    });
    const { add } = start({}, { lookIntervalMs: 60_000 });
    for (const id of ['b', '7', 'a:/ ü']) await add(id, { id });
    await recorded('a:/ ü').toMatchObject({ state: 'done', progress: 3, error: undefined });
    expect(order).toEqual([{ id: 'b' }, { id: '7' }, { id: 'a:/ ü' }]);
    await expect.poll(() => released).toEqual(['b', '7', 'a:/ ü']);
  });

  test('are tried again, unless that is hopeless, show why they failed, and can be retried', async () => {
    let isMended = false;
    const { start, recorded, find } = await newKind({
      async run({ id, attempts }) {
        if (id === 'hopeless') throw new HopelessError('no way');
        if (!isMended && (id === 'always' || attempts === 1)) throw new Error(`fault ${attempts}`);
        return 'at last';
      },
    });
    const { add, runner, registry } = start();
    for (const id of ['once', 'always', 'hopeless']) await add(id);
    await recorded('hopeless').toMatchObject({ state: 'failed', attempts: 1, error: 'no way' });
    await recorded('always').toMatchObject({ state: 'failed', attempts: 2, error: 'fault 2' });
    await recorded('once').toMatchObject({ state: 'done', progress: 'at last', error: undefined });
    await expect.poll(() => registry.metrics()).toMatch(/state="failed"} 2\n[^]*"retried"} 2\n/);

    isMended = true;
    const failed = await find('always');
    await runner.retry(failed);
    await expect(runner.retry(failed)).rejects.toThrow(NotRetryableError);
    await recorded('always').toMatchObject({ state: 'done', attempts: 1 });
  });

  test('that wait for another attempt hold up no others, and are not taken early', async () => {
    const runs = [];
    const { start, recorded, find } = await newKind({
      retryDelayMs: () => DAY_MS,
      async run({ id }) {
        runs.push(id);
        if (id === 'broken') throw new Error('down');
      },
    });
    await start().add('broken');
    await recorded('broken').toMatchObject({ state: 'queued', error: 'down' });
    await start().add('next');
    await recorded('next').toMatchObject({ state: 'done' });
    const { dueMs, updatedMs } = await find('broken');
    expect([runs, dueMs - updatedMs]).toEqual([['broken', 'next'], DAY_MS]);
  });

  test('that have ended are kept up to a number, and done ones push out no failed one', async () => {
    const { start, records, kind } = await newKind({ claim: async () => false });
    const nowMs = Date.now();
    for (const [at, state] of ['queued', 'failed', 'done', 'done', 'done', 'done'].entries()) {
      const times = { createdMs: nowMs, updatedMs: nowMs + at, dueMs: 0 };
      await records.insert({ kind, id: `${at}`, turn: `turn-${at}`, state, attempts: 1, ...times });
    }
    start({}, { keptMax: 2 });
    const ids = async () => (await records.outlines(kind)).map(({ id }) => id);
    await expect.poll(ids).toEqual(['0', '1', '4', '5']);
  });

  test('recur for as long as one is due, never while one is unfinished', async () => {
    let done = 0;
    const { start, records, kind } = await newKind({
      due: async () => (done < 3 ? { id: `round ${done}`, input: done } : undefined),
      run: async () => ++done,
    });
    [1, 2].forEach(() => start());
    const states = async () => (await records.outlines(kind)).map(({ state }) => state);
    await expect.poll(states).toEqual(['done', 'done', 'done']);
  });
}

function testCompany(newKind: NewKind): void {
  test.each([1, 3])('run once each, at most %i at a time in all processes', async (concurrency) => {
    const runs: string[] = [];
    let [now, most, open] = [0, 0, undefined];
    const gate = new Promise((resolve) => (open = resolve));
    const { start, recorded } = await newKind({
      concurrency,
      async run({ id }) {
        runs.push(id);
        most = Math.max(most, ++now);
        await gate;
        await new Promise((resolve) => setTimeout(resolve, 5));
        now--;
      },
    });
    const runners = [start(), start(), start()];
    const ids = [...'abcdefgh'];
    await Promise.all(runners.flatMap(({ add }) => ids.map((id) => add(id))));
    await expect.poll(() => now).toBeGreaterThanOrEqual(concurrency);
    open();
    for (const id of ids) await recorded(id).toMatchObject({ state: 'done', attempts: 1 });
    await runners[0].add('a', 'again');
    await recorded('a').toMatchObject({ state: 'done', input: null });
    expect([runs.sort(), most]).toEqual([ids, concurrency]);
  });

  test('run only in a process that claims them, also if that is no worker', async () => {
    const { start, recorded } = await newKind();
    start({ claim: async () => false, run: async () => 'stranger' });
    await start({ claim: async () => true, run: async () => 'owner' }, { isWorker: false }).add(
      'a',
    );
    await recorded('a').toMatchObject({ state: 'done', progress: 'owner', attempts: 1 });
  });
}

function testInterruptions(newKind: NewKind): void {
  test('go on from their progress after a shutdown, which costs no attempt', async () => {
    const { start, recorded, kind } = await newKind();
    const { runner, add } = start({ run: hang });
    await add('a');
    await expect.poll(() => runner.find(kind, 'a')).toMatchObject({ progress: 41 });
    await runner.close();
    start({ run: async ({ progress }) => progress + 1 });
    await recorded('a').toMatchObject({ state: 'done', progress: 42, attempts: 1 });
  });

  test('pass from a process that is cut off to another, once the first has let go', async () => {
    const { start, recorded, records } = await newKind();
    const events = [];
    let isCut = false;
    const flaky = new Proxy(records, {
      get:
        (_, name) =>
        (...args) =>
          isCut ? Promise.reject(new Error('no route')) : records[name](...args),
    });
    const first: JobHandler['run'] = async (_, { signal }) => {
      isCut = true;
      start({ run: async () => events.push('second began') }, { leaseMs: 900 });
      await untilAborted(signal);
      events.push('first let go');
      return 'stale';
    };
    const { add, runner } = start({ run: first }, { records: flaky, leaseMs: 900 });
    await add('a');
    await recorded('a').toMatchObject({ state: 'done', progress: 2 });
    isCut = false;
    await runner.close();
    expect(events).toEqual(['first let go', 'second began']);
    await recorded('a').toMatchObject({ state: 'done', progress: 2 });
  });

  test('that a dead process left are resumed, failed, left to another or forgotten', async () => {
    const { start, recorded, records, kind } = await newKind({
      claim: async ({ id }) => id !== 'foreign',
      run: async () => 'ran',
    });
    const left = { kind, state: 'running', attempts: 1, createdMs: 1, dueMs: 0 };
    const leave = (id, more = {}) =>
      records.insert({
        ...left,
        id,
        turn: `left-${id.length}-${id[0]}`,
        updatedMs: Date.now(),
        ...more,
      });
    await leave('foreign');
    await leave('fatal', { attempts: 2 });
    await leave('cut');
    await leave('old', { state: 'done', updatedMs: Date.now() - 31 * DAY_MS });
    const aheadMs = Date.now() + 365 * DAY_MS;
    await leave('clock went back', { state: 'queued', updatedMs: aheadMs, dueMs: aheadMs + 10 });
    start();
    await recorded('cut').toMatchObject({ state: 'done', attempts: 2 });
    await recorded('clock went back').toMatchObject({ state: 'done' });
    await recorded('fatal').toMatchObject({ state: 'failed', progress: undefined });
    await recorded('foreign').toMatchObject({ state: 'running' });
    await recorded('old').toBeUndefined();
  });
}

export function testJobs(newKind: NewKind): void {
  testOutcomes(newKind);
  testCompany(newKind);
  testInterruptions(newKind);
}
