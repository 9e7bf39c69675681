import { describe, expect, onTestFinished, test } from 'vitest';
import { HopelessError, type JobHandler } from '../../services/jobs/job.ts';
import { LocalRunner } from '../../services/jobs/local-runner.ts';
import { createLogger } from '../../services/log.ts';
import { untilAborted } from '../../services/waiting.ts';
import { API_TARGETS } from '../api/api.ts';
import { DAY_MS, useDatabase } from '../store/targets.ts';

describe.each(API_TARGETS)('jobs on $name', (target) => {
  const database = useDatabase(target);
  let opening;

  async function start(kind: string, run: JobHandler['run'], more = {}) {
    const { jobs } = await (opening ??= database.open());
    const runner = new LocalRunner(jobs, createLogger('silent'));
    const released: string[] = [];
    const release = async ({ id }) => void released.push(id);
    runner.start({ kind, attemptsMax: 2, run, claim: async () => true, release, ...more });
    onTestFinished(() => runner.close());
    const recorded = (id: string) => expect.poll(() => jobs.find(kind, id));
    return { runner, jobs, released, recorded };
  }

  test('run in order, and their results are recorded', async () => {
    const order = [];
    const { runner, recorded, released } = await start('order', async (job) =>
      order.push(job.input),
    );
    for (const id of ['b', 'a']) await runner.add('order', id, { name: id });
    await recorded('a').toMatchObject({ state: 'done', progress: 2, error: undefined });
    expect(order).toEqual([{ name: 'b' }, { name: 'a' }]);
    await expect.poll(() => released).toEqual(['b', 'a']);
  });

  test('are tried again, unless that is hopeless, and then show why they failed', async () => {
    const { runner, recorded } = await start('retry', async ({ id, attempts }) => {
      if (id === 'hopeless') throw new HopelessError('no way');
      if (id === 'always' || attempts === 1) throw new Error(`fault ${attempts}`);
      return 'at last';
    });
    for (const id of ['once', 'always', 'hopeless']) await runner.add('retry', id, null);
    await recorded('hopeless').toMatchObject({ state: 'failed', attempts: 1, error: 'no way' });
    await recorded('always').toMatchObject({ state: 'failed', attempts: 2, error: 'fault 2' });
    await recorded('once').toMatchObject({ state: 'done', progress: 'at last', error: undefined });
  });

  test('go on from their progress after a shutdown, which costs no attempt', async () => {
    const first = await start('stop', async (_, { checkpoint, signal }) => {
      checkpoint(41);
      await untilAborted(signal);
      signal.throwIfAborted();
    });
    await first.runner.add('stop', 'a', null);
    await expect.poll(() => first.runner.find('stop', 'a')).toMatchObject({ progress: 41 });
    await first.runner.close();
    expect(first.released).toEqual([]);
    const next = await start('stop', async ({ progress }) => progress + 1);
    await next.recorded('a').toMatchObject({ state: 'done', progress: 42, attempts: 1 });
  });

  test('that a dead process left are resumed, failed, left to another or forgotten', async () => {
    const { jobs } = await (opening ??= database.open());
    const job = { kind: 'left', state: 'running', input: null, attempts: 1, updatedMs: Date.now() };
    await jobs.save({ ...job, id: 'foreign', createdMs: 1 });
    await jobs.save({ ...job, id: 'fatal', createdMs: 2, attempts: 2 });
    await jobs.save({ ...job, id: 'cut', createdMs: 3 });
    const updatedMs = Date.now() - 31 * DAY_MS;
    await jobs.save({ ...job, id: 'old', createdMs: 4, state: 'done', updatedMs });
    const claim = async ({ id }) => id !== 'foreign';
    const { recorded } = await start('left', async () => 'ran', { claim });
    await recorded('cut').toMatchObject({ state: 'done', attempts: 2 });
    await recorded('fatal').toMatchObject({ state: 'failed', progress: undefined });
    await recorded('foreign').toMatchObject({ state: 'running' });
    await recorded('old').toBeUndefined();
  });
});
