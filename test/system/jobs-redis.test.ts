/** The suite of jobs again, on BullMQ, and then what can happen to Redis. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BullMqQueue } from '../../services/jobs/bullmq-queue.ts';
import { readRedisUrl } from '../../services/jobs/redis-url.ts';
import { createLogger } from '../../services/log.ts';
import { testJobs, useRunners } from '../jobs/suite.ts';
import { ENGINE_PACKED } from '../store/targets.ts';
import { prepareRedis } from './redis.ts';

let redis: Awaited<ReturnType<typeof prepareRedis>>;
beforeAll(async () => (redis = await prepareRedis()).start());
afterAll(() => redis.kill());

const newKind = useRunners(ENGINE_PACKED, () => {
  const address = readRedisUrl(redis.url, []);
  return new BullMqQueue({ address, logger: createLogger('silent'), site: async () => 'test' });
});
/** A worker that never looks at the records again, and so has its jobs from Redis or not at all. */
const DEAF = { lookIntervalMs: 3_600_000 };
const waiting = (kind: string) => redis.call('LLEN', `tidewell:test:${kind}:wait`);

describe('jobs on BullMQ', () => testJobs(newKind));

/** A process that only adds jobs, as `tidewell api` does, and a worker. */
async function producerAndWorker() {
  const { start, recorded } = await newKind();
  const producer = start({ run: async () => 'producer' }, { isWorker: false });
  const worker = start({ run: async () => 'worker' }, DEAF);
  const connected = () =>
    expect.poll(() => [producer, worker].map((it) => it.runner.isRedisConnected));
  await connected().toEqual([true, true]);
  const done = (id: string) => recorded(id).toMatchObject({ progress: 'worker', attempts: 1 });
  return { add: producer.add, connected, done };
}

test('jobs wait in Redis for a worker, and are put back there after FLUSHALL', async () => {
  const { start, kind, recorded } = await newKind();
  const { add } = start({ run: async () => 'producer' }, { isWorker: false });
  for (const id of 'abc') await add(id);
  await expect.poll(() => waiting(kind)).toBe(3);
  await redis.call('FLUSHALL');
  await expect.poll(() => waiting(kind)).toBe(3);

  // Also under the job that is running, and under a worker that waits.
  start({ run: async () => (await redis.call('FLUSHALL'), 'worker') }, DEAF);
  for (const id of 'abc') await recorded(id).toMatchObject({ progress: 'worker', attempts: 1 });
  await add('d');
  await recorded('d').toMatchObject({ progress: 'worker' });
});

test('jobs that are added while Redis is down go through it once it is back', async () => {
  const { add, connected, done } = await producerAndWorker();
  await redis.kill();
  await add('unnoticed');
  await connected().toEqual([false, false]);
  await add('down');
  await redis.start();
  for (const id of ['unnoticed', 'down']) await done(id);
});

test('a frozen Redis holds up no one who adds a job', async () => {
  const { add, done } = await producerAndWorker();
  redis.signal('SIGSTOP');
  await add('a').finally(() => redis.signal('SIGCONT'));
  await done('a');
});

test('a worker takes jobs from the store while Redis is full', async () => {
  const { start, recorded } = await newKind({ run: async () => 'ran' });
  await redis.call('CONFIG', 'SET', 'maxmemory', '1');
  await start().add('a');
  await recorded('a').toMatchObject({ state: 'done', attempts: 1 });
});
