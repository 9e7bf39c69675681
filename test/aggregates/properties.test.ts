/** Random histories and queries, against the naive implementation. */
import fc from 'fast-check';
import { describe, test } from 'vitest';
import { useApi } from '../api/api.ts';
import { DAY_MS, reading, SEED, T0, TARGETS, write } from '../store/targets.ts';
import { ALL_FUNCTIONS, expectAlike, naiveAggregates } from './naive.ts';

const HOUR_MS = 3_600_000;
const SCALE = Number(process.env.AGGREGATE_RUNS ?? 1);
/** Each with a day on which its clock changes, if it ever does. */
const ZONES = [
  ['UTC', '2026-02-01'],
  ['Europe/Vienna', '2026-03-29'],
  ['Europe/Vienna', '2026-10-25'],
  ['America/Havana', '2025-11-02'],
  ['America/Santiago', '2025-09-07'],
  ['Australia/Lord_Howe', '2026-04-04'],
  ['Australia/Lord_Howe', '2026-10-03'],
  ['Asia/Kathmandu', '2026-05-31'],
  ['Pacific/Apia', '2011-12-30'],
] as const;

const value = fc.oneof(
  { weight: 5, arbitrary: fc.integer({ min: -5000, max: 50_000 }).map((it) => it / 100) },
  fc.constantFrom(true, false, 'ON', 'OFF', '004170', '21.50', 'FAULT', ''),
);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const present = (query) =>
  Object.fromEntries(Object.entries(query).filter(([, it]) => it !== undefined));

function queries(time, widths: string[], limits: number[]) {
  const query = fc.record({
    ends: fc.tuple(maybe(time), maybe(time)),
    every: fc.option(fc.constantFrom(...widths), { nil: undefined, freq: 8 }),
    offset: fc.constantFrom(undefined, undefined, '6h', '2h', '-30m', '10m'),
    fill: fc.constantFrom('none', 'null', 'previous', 'linear'),
    fn: fc.constantFrom(ALL_FUNCTIONS, ALL_FUNCTIONS, 'twa,integral', 'count,avg,increase', 'last'),
    order: fc.constantFrom('asc', 'desc'),
    limit: fc.constantFrom(...limits),
  });
  return fc.array(query, { minLength: 4, maxLength: 4 });
}

describe.each(TARGETS)('aggregates on $name', (target) => {
  const api = useApi(target);
  let sensors = 0;

  /** Applies changes to the store and to a model, and gives the way to compare the two. */
  function newSensor() {
    const [device, model] = [`d${sensors++}`, new Map()];
    return {
      async write(readings) {
        await write(api.store, device, 's', readings);
        for (const it of readings) model.set(`${it.ms}.${it.nanos}`, it);
      },
      async erase(fromMs, toMs) {
        const range = { from: { ms: fromMs, nanos: 0 }, to: { ms: toMs, nanos: 0 } };
        await api.store.deleteReadings(await api.store.findSensor(device, 's'), range);
        for (const [key, { ms }] of model) if (ms >= fromMs && ms < toMs) model.delete(key);
      },
      async check(baseMs, tz, all) {
        const readings = [...model.values()].sort((a, b) => a.ms - b.ms || a.nanos - b.nanos);
        for (const { ends, ...rest } of all) {
          const [from, to] = (ends[0] > ends[1] ? ends.toReversed() : ends).map((it) =>
            it === undefined ? it : baseMs + it,
          );
          const query = present({ ...rest, from, to, tz });
          const actual = (await api.pages('aggregates', { device, sensor: 's', ...query })).flat();
          if (query.order === 'desc') actual.reverse();
          expectAlike(actual, naiveAggregates(readings, query), JSON.stringify(query));
        }
      },
    };
  }

  test('agree around a change of the clock, for any values, fill, order and page size', async () => {
    const time = fc.oneof(
      fc.integer({ min: -2 * DAY_MS, max: 2 * DAY_MS }),
      fc.integer({ min: -96, max: 96 }).map((quarter) => (quarter * HOUR_MS) / 4),
    );
    const sent = fc.tuple(
      time,
      value,
      fc.constantFrom(0, 0, 7),
      fc.constantFrom(false, false, false, true),
    );
    const widths = ['15m', '30m', '50m', '1h', '2h', '6h', '1d', '2d', '1w', '1mo'];
    const property = fc.asyncProperty(
      fc.constantFrom(...ZONES),
      fc.array(sent, { minLength: 1, maxLength: 30, size: 'max' }),
      queries(time, widths, [7, 40, 1000]),
      async ([tz, day], readings, all) => {
        const [sensor, baseMs] = [newSensor(), Date.parse(day)];
        await sensor.write(readings.map(([ms, ...rest]) => reading(baseMs + ms, ...rest)));
        await sensor.check(baseMs, tz, all);
      },
    );
    await fc.assert(property, {
      seed: SEED,
      numRuns: SCALE * (target.path === 'packed' ? 40 : 10),
      endOnFailure: true,
    });
  });

  test.runIf(target.path === 'packed')(
    'agree from block summaries, whatever overlaps the blocks',
    async () => {
      const seconds = 30_000;
      const time = fc.oneof(
        fc.integer({ min: 0, max: 1000 * seconds }),
        fc.integer({ min: 0, max: 9 }).map((hours) => hours * HOUR_MS),
        fc.constantFrom(8191, 8192, 16_383, 16_384).map((second) => 1000 * second),
      );
      const change = fc.record({
        what: fc.constantFrom('late', 'bad', 'erase', 'flush', 'compact'),
        ms: time,
        lengthMs: fc.constantFrom(1, 5000, 3 * HOUR_MS),
        value,
      });
      const property = fc.asyncProperty(
        fc.constantFrom('UTC', 'Asia/Kathmandu'),
        fc.constantFrom(
          (at) => ((at * at) % 1009) / 100,
          (at) => 1e6 + (at % 20_000) / 3,
          (at) => at % 700 < 90,
          () => 5,
        ),
        fc.array(change, { maxLength: 4 }),
        queries(time, ['7m', '1h', '1h', '3h', '1d'], [3, 1000]),
        async (tz, valueAt, changes, all) => {
          const sensor = newSensor();
          await sensor.write(
            Array.from({ length: seconds }, (_, at) => reading(T0 + 1000 * at, valueAt(at))),
          );
          await api.store.flush();
          for (const { what, ms, lengthMs, value } of changes) {
            if (what === 'erase') await sensor.erase(T0 + ms, T0 + ms + lengthMs);
            else if (what === 'flush' || what === 'compact') await api.store[what]();
            else await sensor.write([reading(T0 + ms, value, 0, what === 'bad')]);
          }
          await sensor.check(T0, tz, all);
        },
      );
      await fc.assert(property, { seed: SEED, numRuns: SCALE * 8, endOnFailure: true });
    },
  );
});
