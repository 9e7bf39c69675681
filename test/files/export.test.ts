import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { API_TARGETS, expectProblem } from '../api/api.ts';
import { all, read, reading, SEED, T0, write } from '../store/targets.ts';
import { useImports } from './rig.ts';

const TEXTS = [
  '21.50',
  '',
  ' ',
  'NA',
  'true',
  '=1+1',
  "'=1",
  "'",
  '-5',
  '@a',
  "a;=1;'=2",
  '\t',
  'a\r\nb\r',
  '"',
];
const NUMBERS = [21, 21.5, 1.234, -0, 5e-324, Number.MAX_VALUE, 1e21, 2 ** 60, 0.1 + 0.2];
const VALUES = [...TEXTS, ...NUMBERS, 21n, 2n ** 60n, -(2n ** 63n), true, false, '\0\ufeff\ufffd'];
const NAMES = [
  ' a ',
  '=cmd|x',
  'a,"b"\n',
  '__proto__',
  'a;=1',
  'ts',
  '1.5',
  '#group',
  '2024-01-01',
  '🍫;\t',
];

const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...`'"=-,;\n\r `), fc.string({ unit: 'binary', maxLength: 1 })),
});
const anyValue = fc.oneof(
  anyText,
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
);
const readingsOf = (values) =>
  values.map((value, at) => reading(T0 + (at - 9) * 1e7, value, (at * 7919) % 1e6, at % 3 === 0));

async function everything(store) {
  const sensors = await all(store.sensors({ pageRows: 100 }));
  return Promise.all(
    sensors.map(async ({ device, sensor, unit, displayName }) => ({
      ...{ device, sensor, unit, displayName, tags: (await store.findDevice(device)).tags },
      readings: await read(store, device, sensor),
    })),
  );
}

describe.each(API_TARGETS)('export on $name', (target) => {
  const source = useImports(target);
  const copies = { csv: useImports(), ndjson: useImports() };

  test('of an empty store is a header', async () => {
    expect((await source.api.get('export')).body).toMatch(/^device,sensor,ts,value,type,\S+\n$/);
  });

  test('imports back identically in both formats', async () => {
    const { store } = source.api;
    const writer = await store.openWriter();
    for (const name of NAMES) {
      const batch = writer.newBatch();
      const handle = writer.registerSensor(name, name);
      batch.add(handle, T0, 0, 1);
      batch.setUnit(handle, name);
      batch.setDisplayName(handle, name);
      batch.setFirstTags(handle.device, [name, 'site=a']);
      await writer.commit(batch);
    }
    await write(store, 'd', 'chosen', readingsOf(VALUES));
    await write(store, 'd', 'any', readingsOf(fc.sample(anyValue, { seed: SEED, numRuns: 300 })));
    await write(store, 'd', 'long', [reading(-1e12, '"\n'.repeat(100_000))]);
    const original = await everything(store);
    expect(original).toHaveLength(NAMES.length + 3);

    for (const [format, copy] of Object.entries(copies)) {
      const { rawPayload } = await source.api.get('export', { format });
      const { id } = (await copy.post('imports', rawPayload)).json();
      expect(await copy.finished(id)).toMatchObject({ state: 'done', skippedRows: [], notes: [] });
      expect(await everything(copy.api.store)).toEqual(original);
    }
  });

  test('guards every cell that a spreadsheet would run', async () => {
    const { body } = await source.api.get('export', { device: '=cmd|x' });
    expect(body.split('\n')[1]).toBe(
      `"'=cmd|x","'=cmd|x",2026-01-01T00:00:00.000Z,1,number,,"'=cmd|x","'=cmd|x","[""=cmd|x"",""site=a""]"`,
    );
  });

  test.each([
    ['pandas', (cell) => cell],
    ['R', (cell) => `"${cell}"`],
  ])('imports back once %s has numbered its rows', async (program, spell) => {
    const [head] = (await source.api.get('export', { device: '=cmd|x' })).body.split('\n');
    const texts = ['1;2;3\n'.repeat(50), '21.50'];
    const rows = texts.map(
      (text, at) =>
        `${spell(at)},${program},s,${new Date(T0 + at).toISOString()},"${text}",text,,V,Shown,"[""a""]"`,
    );
    const file = [['', ...head.split(',')].map(spell).join(), ...rows, ''].join('\n');
    const { id } = (await copies.csv.post('imports', file)).json();
    expect(await copies.csv.finished(id)).toMatchObject({ state: 'done', skippedRows: [] });
    expect(await everything(copies.csv.api.store)).toContainEqual({
      ...{ device: program, sensor: 's', unit: 'V', displayName: 'Shown', tags: ['a'] },
      readings: texts.map((text, at) => reading(T0 + at, text)),
    });
  });

  test('takes a selection', async () => {
    const query = { sensor: 'chosen', from: `${T0}`, to: `${T0 + 2e7}`, format: 'ndjson' };
    const rows = (await source.api.get('export', query)).body.trim().split('\n');
    expect(rows.map((row) => JSON.parse(row).value)).toEqual(VALUES.slice(9, 11));
    expectProblem(await source.api.get('export', { device: 'x' }), 404, 'unknown_device');
    expectProblem(await source.api.get('export', { sensor: 'x' }), 404, 'unknown_sensor');
  });

  test.each([
    ['a text of many lines', ['1,2,3\n'.repeat(30_000), 1]],
    ['times of day at one midnight', ['06:45', '06:47']],
  ])('imports back when it starts with %s', async (device, values) => {
    for (const [at, value] of values.entries()) {
      await write(source.api.store, device, `s${at}`, [reading(T0, value)]);
    }
    const { rawPayload } = await source.api.get('export', { device });
    expect(await copies.csv.clean(rawPayload, { device })).toEqual(await source.stored(device));
  });

  test.each(['csv', 'ndjson'])('a download of readings as %s imports back too', async (format) => {
    // A download has no types, so an integer's type follows from its size.
    const readings = readingsOf(VALUES.filter((value) => value !== 21n && value !== 2 ** 60));
    const name = { device: `download ${format}`, sensor: 's' };
    await write(source.api.store, name.device, name.sensor, readings);
    const { rawPayload } = await source.api.get('readings', { ...name, format });
    await copies.csv.clean(rawPayload, name);
    expect(await read(copies.csv.api.store, name.device, name.sensor)).toEqual(readings);
  });
});
