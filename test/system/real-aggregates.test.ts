/** Aggregates of the real sensor files, against the naive implementation. */
import { describe, test } from 'vitest';
import { ALL_FUNCTIONS, expectAlike, naiveAggregates } from '../aggregates/naive.ts';
import { API_TARGETS, useApi } from '../api/api.ts';
import { reading, write } from '../store/targets.ts';
import { readDataFiles } from './clean-data.ts';

const files = readDataFiles();
/** The naive way is slow, and so is filling a cluster, which gets only one file. */
const SENSORS_PER_FILE = Number(process.env.REAL_SENSORS ?? 3);
const QUERIES = [
  { every: '1d', tz: 'Europe/Vienna', offset: '6h', fill: 'previous' },
  { every: '1mo', tz: 'Asia/Kathmandu' },
  {},
];

describe.each(API_TARGETS)('on $name', { timeout: 300_000 }, (target) => {
  const api = useApi(target);

  test.each(target.engine ? files : files.filter(({ name }) => name.startsWith('uci')))(
    'every function agrees on $name',
    async ({ name, expected }) => {
      for (const [sensor, sent] of [...expected].slice(0, SENSORS_PER_FILE)) {
        const readings = sent.map(({ ts, value }) => reading(Date.parse(ts), value));
        if (readings.length === 0) continue;
        await write(api.store, name, sensor, readings);
        if (target.engine) await api.store.flush();
        for (const query of QUERIES.map((it) => ({ ...it, fn: ALL_FUNCTIONS }))) {
          const actual = await api.pages('aggregates', { device: name, sensor, ...query });
          expectAlike(actual.flat(), naiveAggregates(readings, query), `${sensor} ${query.every}`);
        }
      }
    },
  );
});
