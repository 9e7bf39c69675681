import { describe, expect, test } from 'vitest';
import type { Store } from '../../services/store/store.ts';
import { DAY_MS, reading, TARGETS, useDatabase, write } from './targets.ts';

describe.each(TARGETS)('the latest readings after a leap of the clock on $name', (target) => {
  const database = useDatabase(target);

  test('are those since it was undone, also after a restart', async () => {
    const now = Date.now();
    const leapt = now + 2000 * DAY_MS;
    const [before, inLeap] = [reading(now - DAY_MS, 'before'), reading(leapt, 'in the leap')];
    const sensors = {
      reporting: [before, inLeap, reading(now - 1000, 'since')],
      fast: [inLeap, reading(now, 'since'), reading(now + 3_600_000, 'an hour fast')],
      silent: [before, inLeap],
      forecast: [reading(now, 'since'), reading(leapt + DAY_MS, 'imported')],
    };
    async function latestIn(store: Store) {
      await store.openWriter();
      const records = Object.keys(sensors).map((name) => store.findSensor('d', name));
      return (await store.latest(await Promise.all(records))).map(({ value }) => value);
    }

    const store = await database.open();
    const mark = { arrivalMs: now, highWaterMs: leapt, relivedUntilMs: leapt };
    Object.assign((await store.openWriter()).clockMark, mark, { relivedFromMs: now - 60_000 });
    for (const [name, readings] of Object.entries(sensors)) await write(store, 'd', name, readings);
    const expected = ['since', 'an hour fast', 'in the leap', 'imported'];
    expect(await latestIn(store)).toEqual(expected);
    expect(await latestIn(await database.open())).toEqual(expected);
    await store.health.refresh();
    expect(store.health.troubles).toMatchObject([{ name: 'arrival_clock' }]);
  });

  test("a device's lastSeen comes back at once", async () => {
    const store = await database.open();
    await write(store, 'seen', 's', [reading(0, 0)]);
    const leapt = Date.now() + 2000 * DAY_MS;
    const { registry, activity } = (await store.openWriter()).state;
    const device = registry.findDevice('seen');
    activity.note(device, leapt, false);
    await activity.writeAll();
    const now = Date.now();
    activity.note(device, now, false);
    expect(await store.findDevice('seen')).toMatchObject({ lastSeenMs: now });
  });
});
