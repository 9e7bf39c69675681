import { beforeAll, expect, test, vi } from 'vitest';
import { HopelessError } from '../../services/jobs/job.ts';
import { untilAborted } from '../../services/waiting.ts';
import { expectProblem } from '../api/api.ts';
import { useImports } from '../files/rig.ts';

const { api, run } = useImports();
const ODD_ID = `a/b?c#d %ü${'x'.repeat(200)}`;
const pathOf = (id: string) => `jobs/mail/${encodeURIComponent(id)}`;
const job = async (id: string) => (await api.app.inject(`/api/v1/${pathOf(id)}`)).json();
const retry = (path: string) => api.app.inject({ method: 'POST', url: `/api/v1/${path}/retry` });
let isMended = false;

beforeAll(async () => {
  api.jobs.start({
    ...{ kind: 'mail', attemptsMax: 3, concurrency: 2, retryDelayMs: () => 3_600_000 },
    describe: ({ input }) => `Mail to ${input.to}`,
    fraction: (sent) => sent / 4,
    async run({ id }, { report, signal }) {
      if (id === 'waiting') throw new Error('no answer');
      if (id === ODD_ID && !isMended) throw new HopelessError('no such user');
      report(1);
      if (id === 'slow') await untilAborted(signal);
      return 4;
    },
  });
  const states = { sent: 'done', [ODD_ID]: 'failed', waiting: 'queued', slow: 'running' };
  for (const [id, state] of Object.entries(states)) {
    await api.jobs.add('mail', id, { to: 'ann', secret: 'hunter2' });
    await vi.waitFor(
      async () => expect(await job(id)).toMatchObject({ state, attempts: 1 }),
      30_000,
    );
  }
});

test('jobs are listed newest first, with progress and errors, and never with their input', async () => {
  const pages = await api.pages('jobs', { kind: 'mail', limit: 3 });
  const common = { description: 'Mail to ann', attemptsMax: 3, retryable: false };
  expect(pages).toMatchObject([
    [
      { ...common, id: 'slow', fraction: 0.25, progress: 1, error: null, nextAttemptAt: null },
      { ...common, id: 'waiting', fraction: null, error: 'no answer' },
      { id: ODD_ID, state: 'failed', error: 'no such user', retryable: true },
    ],
    [{ ...common, id: 'sent', fraction: 1, progress: 4 }],
  ]);
  const { nextAttemptAt, updatedAt } = pages[0][1];
  expect(Date.parse(nextAttemptAt) - Date.parse(updatedAt)).toBe(3_600_000);
  expect(JSON.stringify(pages)).not.toContain('hunter2');
  expect(await api.pages('jobs', { state: 'failed' })).toMatchObject([[{ id: ODD_ID }]]);
  expect((await api.get('jobs/summary')).json()).toEqual({
    ...{ runner: 'in-process', redisConnected: null },
    kinds: expect.arrayContaining([{ kind: 'mail', queued: 1, running: 1, done: 1, failed: 1 }]),
  });
});

test('a failed job can be retried, and no other', async () => {
  isMended = true;
  const reply = await retry(pathOf(ODD_ID));
  expect([reply.statusCode, reply.json().state]).toEqual([202, 'queued']);
  await expect.poll(() => job(ODD_ID)).toMatchObject({ state: 'done', error: null });
  expectProblem(await retry(pathOf('slow')), 409, 'job_not_retryable', 'it is running');

  const { report } = await run('no,times\nat,all\n');
  const path = `jobs/import/${report.id}`;
  expect((await api.get(path)).json()).toMatchObject({ state: 'failed', retryable: false });
  expectProblem(await retry(path), 409, 'job_not_retryable', 'import the file again');
});

test('what does not exist is named', async () => {
  expectProblem(await retry('jobs/mail/nothing'), 404, 'unknown_job', 'nothing');
  expectProblem(await api.get('jobs/post/sent'), 404, 'unknown_job', 'post');
  expectProblem(await api.get('jobs', { kind: 'post' }), 400, 'invalid_parameter', 'import');
  expectProblem(await api.get('jobs', { cursor: 'x' }), 400, 'invalid_cursor');
});
