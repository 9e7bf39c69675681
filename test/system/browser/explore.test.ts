/** The Explore view, on a day of readings with one spike, one gap and one short fault. */
import { readFile } from 'node:fs/promises';
import { parse } from 'csv-parse/sync';
import type { Page } from 'playwright-core';
import { beforeAll, expect, it } from 'vitest';
import { drag, paintedHeight, paramsOf, plotOf, pointAt, textOf } from './plots.ts';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const HOUR = 3_600_000;
const START = Date.UTC(2026, 0, 1);
const DAY = { from: '2026-01-01T00:00:00.000Z', to: '2026-01-02T00:00:00.000Z' };
const FORMULA = '=HYPERLINK("<b>")';

const app = useWebApp();

function place(sensors: string[], more: object = DAY): string {
  const names = sensors.flatMap((sensor) => [
    ['device', 'oven'],
    ['sensor', sensor],
  ]);
  return `#/explore?${new URLSearchParams([...names, ...Object.entries(more)])}`;
}

const hoursShown = (page: Page) =>
  (Date.parse(paramsOf(page).get('to')!) - Date.parse(paramsOf(page).get('from')!)) / HOUR;

beforeAll(async () => {
  const times = Array.from({ length: 8640 }, (_, i) => i * 10_000).filter(
    (ms) => ms < 15 * HOUR || ms >= 18 * HOUR,
  );
  const sample = (ms: number) => {
    const odd = ms === 6 * HOUR;
    return { ts: START + ms, temp: odd ? 95.5 : 20, amps: 4, state: odd ? 'fault' : 'run' };
  };
  await app.publish('oven', times.map(sample), { ts: START, note: FORMULA });
  await app.api('PATCH', 'sensors?device=oven&sensor=temp', { unit: '°C' });
});

it('picks sensors, a range and a zone, and the address brings them back', async () => {
  const page = await app.open('#/explore', { timezone: 'Europe/Vienna' });
  await page.getByRole('button', { name: 'Add sensors' }).click();
  await page.getByRole('button', { name: 'oven' }).click();
  await page.getByRole('checkbox', { name: 'temp' }).check();
  await page.getByRole('checkbox', { name: 'amps' }).check();
  await checkAccessibility(page);
  await page.getByRole('button', { name: 'Done' }).click();
  await page.getByText('No readings in this range').first().waitFor();

  await page.getByRole('button', { name: 'Last 6 hours' }).click();
  await page.getByRole('button', { name: 'Last 7 days' }).click();
  await expect.poll(() => paramsOf(page).get('from')).toBe('now-7d');
  await page.getByRole('button', { name: 'Time zone: Europe/Vienna' }).click();
  await page.keyboard.type('tokyo');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Last 7 days' }).click();
  await page.getByLabel('From', { exact: true }).fill('2026-01-01T15:00');
  await page.getByLabel('To', { exact: true }).fill('2026-01-01T14:00');
  await page.getByText('The end must be after the start').waitFor();
  await checkAccessibility(page);
  await page.getByLabel('To', { exact: true }).fill('2026-01-01T15:10');
  await page.getByRole('button', { name: 'Apply range' }).click();
  await expect.poll(() => paramsOf(page).get('from')).toBe('2026-01-01T06:00:00.000Z');

  const other = await app.open(new URL(page.url()).hash, {
    timezone: 'America/Chicago',
    phone: true,
  });
  const plot = await plotOf(other, 'temp');
  await plot.press('Home');
  await textOf(plot).toMatch(/2026-01-01 15:00:00\s+temp\s+95\.5\s*°C/);
  await plotOf(other, 'amps');
  await expectNoSidewaysScroll(other);

  const { x, y, width } = (await plot.boundingBox())!;
  const session = await other.context().newCDPSession(other);
  for (const [type, share] of [
    ['touchStart', 0.2],
    ['touchMove', 0.5],
    ['touchMove', 0.8],
    ['touchEnd'],
  ] as const) {
    const touchPoints = share ? [{ x: x + width * share, y: y + 40 }] : [];
    await session.send('Input.dispatchTouchEvent', { type, touchPoints });
  }
  await expect.poll(() => hoursShown(other) * 60).toBeCloseTo(6, 0);
});

it('keeps a spike and a short fault in sight, shows the gap, and zooms down to readings', async () => {
  const page = await app.open(place(['temp', 'amps', 'state']));
  const [temp, amps, state] = [
    await plotOf(page, 'temp'),
    await plotOf(page, 'amps'),
    await plotOf(page, 'state'),
  ];
  await page.getByText('Mean and min–max').first().waitFor();
  await expect.poll(() => paintedHeight(temp, 0.24, 0.26)).toBeGreaterThan(0.7);
  expect(await paintedHeight(temp, 0.3, 0.6)).toBeGreaterThan(0);
  expect(await paintedHeight(temp, 0.3, 0.6)).toBeLessThan(0.05);
  expect(await paintedHeight(temp, 0.64, 0.74)).toBe(0);
  expect(await paintedHeight(state, 0.64, 0.74)).toBe(0);
  expect(await paintedHeight(state, 0.3, 0.6)).toBeGreaterThan(0.9);

  await pointAt(temp, 0.251);
  await textOf(temp).toContain('20 to 95.5');
  await textOf(amps).toBe('4');
  await pointAt(state, 0.251);
  await textOf(state).toMatch(/fault\s+10 s/);
  await pointAt(temp, 0.7);
  await textOf(temp).toContain('no reading');

  await drag(temp, 0.24, 0.26);
  await expect.poll(() => hoursShown(page)).toBeCloseTo(0.48, 1);
  await page.getByText('Raw readings').first().waitFor();
  await textOf(page.getByRole('row', { name: 'temp' })).toMatch(/\s20\s+20\.4\d+\s+95\.5/);
  await page.goBack();
  await expect.poll(() => hoursShown(page)).toBe(24);

  await drag(temp, 0.66, 0.72);
  await expect.poll(() => page.getByText('No readings in this range').count()).toBe(3);
  await plotOf(page, 'temp');
  expect(await paintedHeight(temp, 0, 1)).toBe(0);
});

it('zooms, moves and reads by keyboard', async () => {
  const page = await app.open(place(['temp', 'amps'], { ...DAY, layout: 'together' }), {
    dark: true,
  });
  const plot = await plotOf(page, 'temp, amps');
  await plot.focus();
  for (let i = 0; i < 4; i++) {
    await page.keyboard.press('+');
    await page.getByRole('button', { name: '2026-01-01' }).waitFor();
    await expect.poll(() => hoursShown(page)).toBe(12 / 2 ** i);
  }
  await page.keyboard.press('Shift+ArrowLeft');
  await expect.poll(() => paramsOf(page).get('from')).toBe('2026-01-01T10:52:30.000Z');
  await page.getByText('Raw readings').waitFor();
  await plotOf(page, 'temp, amps');
  await page.keyboard.press('Home');
  await page.keyboard.press('ArrowRight');
  await textOf(plot).toMatch(/10:52:40\s+temp\s+20\s*°C\s+amps\s+4/);
  await page.keyboard.press('-');
  await expect.poll(() => hoursShown(page)).toBe(3);
});

it('downloads every reading, and summaries, as CSV', async () => {
  const page = await app.open(place(['temp', 'note'], { ...DAY, tz: 'Asia/Tokyo' }));
  const download = async (kind: string) => {
    await page.getByRole('button', { name: 'Download CSV' }).click();
    const [file] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: kind }).click(),
    ]);
    const path = `${app.tidewell.dataDir}/${file.suggestedFilename()}`;
    await file.saveAs(path);
    return parse(await readFile(path), { columns: true, bom: true });
  };
  const readings = await download('Every reading');
  expect(readings).toHaveLength(21 * 360 + 1);
  expect(readings[6 * 360]).toMatchObject({ sensor: 'temp', value: '95.5', unit: '°C' });
  expect(readings.at(-1)).toMatchObject({ sensor: 'note', value: `'${FORMULA}` });

  const summaries = await download('Summaries');
  expect(summaries[0]).toMatchObject({
    'time in Asia/Tokyo': '2026-01-01 09:00:00',
    'oven note last': `'${FORMULA}`,
  });
  expect(summaries.reduce((sum, row) => sum + Number(row['oven temp count']), 0)).toBe(21 * 360);
});

it('names a sensor that is gone, and shows the others', async () => {
  const page = await app.open(
    place(['temp', '<i>gone</i>'], { from: 'nonsense', tz: 'Mars/Olympus' }),
    { expected: [/404.*gone/] },
  );
  await page.getByText('oven has no sensor <i>gone</i>').waitFor();
  await page.getByRole('button', { name: 'Go to 2026-01-01 23:59' }).click();
  await page.getByText('No readings in this range').waitFor({ state: 'detached' });
});

it('deletes a stretch of the ticked sensors, and only once it is confirmed', async () => {
  const range = { from: '2026-01-01T05:59:50.000Z', to: '2026-01-01T06:00:20.000Z' };
  const count = async (sensor: string) =>
    (await app.api('GET', `aggregates?device=oven&sensor=${sensor}&fn=count`)).data[0].count;
  const page = await app.open(place(['temp', 'amps'], range));
  await page.getByRole('button', { name: 'Delete this range' }).click();
  await page.getByRole('checkbox', { name: 'temp' }).check();
  await page.keyboard.press('Escape');
  expect(await count('temp')).toBe(7560);

  await page.getByRole('button', { name: 'Delete this range' }).click();
  await textOf(page.getByRole('dialog')).toContain('2026-01-01 05:59:50 to 2026-01-01 06:00:20');
  await page.getByRole('checkbox', { name: 'temp' }).check();
  await checkAccessibility(page);
  await page.getByRole('button', { name: 'Delete 3 readings' }).click();
  await page.getByText('No readings in this range').waitFor();
  expect([await count('temp'), await count('amps')]).toEqual([7557, 7560]);
});

it('draws lines, the spike, states and the gap from rollups once the readings have expired', async () => {
  await app.publish('oven', { ts: START + 7 * HOUR + 1000, amps: 40 });
  await app.restart(undefined, { TIDEWELL_RETENTION: '1h' }, ['--apply-retention']);
  const names = 'device=oven&sensor=state';
  expect((await app.api('GET', `readings?${names}`)).data).toEqual([]);
  await expect
    .poll(async () => (await app.api('GET', `aggregates?${names}&fn=count`)).data[0]?.count)
    .toBe(7560);
  const page = await app.open(place(['amps', 'state']));
  const [amps, state] = [await plotOf(page, 'amps'), await plotOf(page, 'state')];
  await expect.poll(() => paintedHeight(amps, 0.28, 0.31)).toBeGreaterThan(0.7);
  expect(await paintedHeight(amps, 0.64, 0.74)).toBe(0);
  expect(await paintedHeight(state, 0.3, 0.6)).toBeGreaterThan(0.9);
  expect(await paintedHeight(state, 0.64, 0.74)).toBe(0);
  await pointAt(amps, 0.296);
  await textOf(amps).toContain('4 to 40');
});
