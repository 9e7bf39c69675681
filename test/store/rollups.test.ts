/** Rollups: that they give the readings' own answers, outlive them, and follow every change. */
import { describe, expect, test } from 'vitest';
import { Aggregation } from '../../services/aggregates/aggregation.ts';
import { findFunction } from '../../services/aggregates/functions.ts';
import { RollupJob } from '../../services/aggregates/rollup-job.ts';
import { bucketsOf, settleScope } from '../../services/aggregates/scope.ts';
import { parseStep } from '../../services/aggregates/steps.ts';
import { IndivisibleRollupError } from '../../services/store/rollups/rollups.ts';
import { ALL_TIME, narrowed } from '../../services/store/time-range.ts';
import { expectAlike, naiveAggregates } from '../aggregates/naive.ts';
import { CLUSTERS, DAY_MS, ENGINE_PACKED, read, reading, useDatabase, write } from './targets.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const FN = 'count,min,max,sum,avg,first,last,stddev,twa,integral,increase';
const OLD_MS = (Math.floor(Date.now() / DAY_MS) - 40) * DAY_MS;
const signal = new AbortController().signal;

/** Two days at seven minutes, with every kind of value. */
function history(startMs: number) {
  const special = ['FAULT', true, '004170', 'ON'];
  return Array.from({ length: 410 }, (_, n) => {
    return reading(
      startMs + n * 7 * MINUTE_MS,
      n % 9 ? ((n * n) % 101) / 4 : special[n % 4],
      0,
      n % 31 === 5,
    );
  });
}

async function aggregate(
  store,
  device,
  { every, tz, from = -Infinity, to = Infinity, fn = FN, fill = 'none' },
) {
  const past = store.history(await store.findSensor(device, 's'));
  const scope = await settleScope(past, narrowed(ALL_TIME, from, to));
  if (!scope) return [];
  const buckets = bucketsOf(
    { step: every && parseStep(every), timezone: tz, offsetMs: 0 },
    scope.range,
  );
  const query = { functions: fn.split(',').map(findFunction), fill, bucketsHint: 100 };
  const rows = [];
  for await (const { ms, results } of new Aggregation(past, scope, buckets, query).ascending()) {
    const named = results.map((result, at) => [query.functions[at].name, result]);
    rows.push({ ts: new Date(ms).toISOString(), ...Object.fromEntries(named) });
  }
  return rows;
}

async function expectAnswers(store, device, readings): Promise<void> {
  const part = { from: OLD_MS + 30 * HOUR_MS, to: OLD_MS + 60 * HOUR_MS, fill: 'previous' };
  for (const query of [
    {},
    { every: '1d', tz: 'Asia/Kathmandu' },
    { every: '15m' },
    { every: '2h', ...part },
  ]) {
    expectAlike(
      await aggregate(store, device, query),
      naiveAggregates(readings, { fn: FN, ...query }),
      JSON.stringify(query),
    );
  }
}

async function sweep(store, attempt = { signal, checkpoint() {} }) {
  const job = new RollupJob(store);
  const due = await job.due();
  return due && job.run(due, attempt);
}

const erase = async (store, device, fromMs, toMs) =>
  store.deleteReadings(await store.findSensor(device, 's'), narrowed(ALL_TIME, fromMs, toMs));

describe.each([ENGINE_PACKED, ...CLUSTERS])('rollups on $name', (target) => {
  const database = useDatabase(target);
  const count = async (table) =>
    (
      await database.cql(`SELECT COUNT(*) FROM ${database.keyspace}.${table}`)
    ).rows[0].count.toNumber();

  /** A store that keeps everything, with an old history for each device. */
  async function open(...devices) {
    const store = await database.open();
    await store.rollups.policy.keep({});
    for (const device of devices) await write(store, device, 's', history(OLD_MS));
    return store;
  }

  /** Lets the old readings expire, as soon as the store allows it. */
  async function expire(store): Promise<void> {
    await store.rollups.policy.keep({ readingsMs: 30 * DAY_MS });
    await sweep(store);
    if (target.engine) await store.compact();
    // This stands for the TTL, which a test cannot wait for.
    else await database.cql(`TRUNCATE ${database.keyspace}.readings`, [], { prepare: false });
  }

  test.runIf(target.engine)('cost nothing while readings are kept for ever', async () => {
    expect(await sweep(await open('kept'))).toBeUndefined();
    expect(await count('rollups')).toBe(0);
  });

  test.runIf(target.engine)('are made before a reading may go, however a sweep ends', async () => {
    const store = await open('held', 'other');
    const stored = await count('readings');
    await store.rollups.policy.keep({ readingsMs: 30 * DAY_MS });
    const crash = () => {
      throw new Error('cut short');
    };
    await expect(sweep(store, { signal, checkpoint: crash })).rejects.toThrow('cut short');
    await store.compact();
    expect([await read(store, 'held', 's'), await count('readings')]).toEqual([[], stored]);
    await expectAnswers(store, 'held', history(OLD_MS));

    await sweep(await database.open());
    await store.compact();
    expect(await count('readings')).toBe(0);
    await expectAnswers(store, 'held', history(OLD_MS));
  });

  test.runIf(target.engine)('keep what a deletion leaves in the midst of a sweep', async () => {
    const store = await open('midst');
    await store.rollups.policy.keep({ readingsMs: 30 * DAY_MS });
    const job = new RollupJob(store);
    const due = await job.due();
    let progress;
    const checkpoint = (reached) => {
      progress = reached;
      throw new Error('cut short');
    };
    await expect(job.run(due, { signal, checkpoint })).rejects.toThrow('cut short');
    const [fromMs, toMs] = [OLD_MS + 8 * MINUTE_MS, OLD_MS + 50 * MINUTE_MS];
    await erase(store, 'midst', fromMs, toMs);
    await job.run({ ...due, progress }, { signal, checkpoint() {} });
    await store.compact();
    expect(await count('readings')).toBe(0);
    const left = history(OLD_MS).filter(({ ms }) => ms < fromMs || ms >= toMs);
    await expectAnswers(store, 'midst', left);
  });

  test.runIf(!target.engine)(
    'serve while they are true, and are repaired after late data and a crash',
    async () => {
      const writer = await open('late');
      const long = reading(OLD_MS, 'x'.repeat(257));
      await write(writer, 'log', 's', [long]);
      await sweep(writer);
      const repair = (store) => new RollupJob(store).repair(signal, Date.now() + HOUR_MS);
      await repair(writer);
      const day = { from: OLD_MS, to: OLD_MS + DAY_MS, fn: 'last' };
      expect(await aggregate(writer, 'log', day)).toMatchObject([{ last: long.value }]);
      const late = [reading(OLD_MS + 1, 1000), reading(OLD_MS + 70 * MINUTE_MS, 5, 0, true)];
      const store = await database.open();
      await write(store, 'late', 's', late);
      await erase(store, 'late', OLD_MS + 31 * HOUR_MS + 1, OLD_MS + 33 * HOUR_MS + 5 * MINUTE_MS);
      const truth = await read(store, 'late', 's');
      await expectAnswers(store, 'late', truth);

      const restarted = await database.open();
      expect(await new RollupJob(restarted).repair(signal), 'a mark that is not due stays').toBe(0);
      expect(await repair(restarted)).toBeGreaterThan(0);
      expect(await count('rollup_marks')).toBe(0);
      await database.cql(`TRUNCATE ${database.keyspace}.readings`, [], { prepare: false });
      const query = { every: '1h', from: OLD_MS, to: OLD_MS + 3 * DAY_MS };
      expectAlike(
        await aggregate(restarted, 'late', query),
        naiveAggregates(truth, { fn: FN, ...query }),
      );
    },
  );

  test('outlive the readings, and are not made again from nothing or from a remnant', async () => {
    const store = await open('gone', 'exact');
    const ends = [reading(OLD_MS - 2, 2n ** 60n + 1n), reading(OLD_MS - 1, '')];
    await write(store, 'camera', 's', [reading(OLD_MS, 'x'.repeat(257))]);
    await write(store, 'exact', 's', ends);
    await expire(store);
    await expectAnswers(store, 'gone', history(OLD_MS));
    expect(await aggregate(store, 'exact', { to: OLD_MS, fn: 'first,last,p50' })).toMatchObject([
      { first: ends[0].value, last: '', p50: null },
    ]);
    expect(await aggregate(store, 'camera', { fn: 'count,last' })).toMatchObject([
      { count: 1, last: null },
    ]);
    expect(await aggregate(store, 'gone', { every: '5m' }), 'no rollup can serve that').toEqual([]);

    await store.rollups.policy.keep({});
    const imported = reading(OLD_MS - 10 * DAY_MS, 3);
    await write(store, 'gone', 's', [imported, reading(OLD_MS + 1, 99)]);
    await write(store, 'camera', 's', [reading(OLD_MS + MINUTE_MS, 99)]);
    await expectAnswers(store, 'gone', [imported, ...history(OLD_MS)]);
    await expire(store);
    await expectAnswers(store, 'gone', [imported, ...history(OLD_MS)]);
    expect(
      await aggregate(store, 'camera', { fn: 'count,sum' }),
      'one latecomer does not replace a rollup of one reading',
    ).toMatchObject([{ count: 1, sum: null }]);
  });

  test('follow a deletion, refuse to be split, pass to another sensor, and expire', async () => {
    const store = await open('cut');
    await write(store, 'heir', 's', [reading(OLD_MS + 3 * DAY_MS, 1)]);
    await expire(store);
    await expect(erase(store, 'cut', OLD_MS + 8 * MINUTE_MS, Infinity)).rejects.toThrow(
      IndivisibleRollupError,
    );
    const [fromMs, toMs] = [OLD_MS + 14.5 * MINUTE_MS, OLD_MS + 31 * HOUR_MS];
    await erase(store, 'cut', fromMs, toMs);
    const left = history(OLD_MS).filter(({ ms }) => ms < fromMs || ms >= toMs);
    await expectAnswers(store, 'cut', left);

    const [cut, heir] = [await store.findSensor('cut', 's'), await store.findSensor('heir', 's')];
    for (let times = 0; times < 2; times++) await store.rollups.copy(cut.id, heir.id);
    await store.deleteReadings(cut, ALL_TIME);
    expect(await aggregate(store, 'cut', {})).toEqual([]);
    await expectAnswers(store, 'heir', [...left, reading(OLD_MS + 3 * DAY_MS, 1)]);

    await store.rollups.policy.keep({ readingsMs: 30 * DAY_MS, rollupsMs: 38 * DAY_MS });
    expect(await aggregate(store, 'heir', { fn: 'count' })).toMatchObject([{ count: 1 }]);
  });
});
