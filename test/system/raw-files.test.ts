/** Real loggers' files, imported with no options, against figures worked out independently. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useImports } from '../files/rig.ts';
import { all } from '../store/targets.ts';
import { PROJECT_DIR } from '../support/folders.ts';

const DATA = join(PROJECT_DIR, '../shared/data');
const truth = JSON.parse(readFileSync(join(DATA, 'truth.json'), 'utf8'));
const { api, post, finished } = useImports();

test.each(readdirSync(join(DATA, 'raw')))('%s', async (device) => {
  const { rows, first, last, columns } = truth[device];
  const reply = await post('imports', readFileSync(join(DATA, 'raw', device)), { device });
  expect(await finished(reply.json().id)).toMatchObject({
    ...{ state: 'done', rows, skipped: 0 },
    ...{ first: new Date(first).toISOString(), last: new Date(last).toISOString() },
  });

  const found = {};
  for (const sensor of await all(api.store.sensors({ device, pageRows: 100 }))) {
    for await (const { values } of api.store.readings(sensor)) {
      for (const value of values) {
        if (typeof value !== 'number') continue;
        const totals = (found[sensor.sensor] ??= [0, 0]);
        totals[0]++;
        totals[1] += value;
      }
    }
  }
  const expected = Object.entries(columns).map(([name, [count, sum]]) => [
    name,
    [count, expect.closeTo(sum, 3)],
  ]);
  expect(found).toEqual(Object.fromEntries(expected));
});
