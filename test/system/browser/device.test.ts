/** The Device view: live charts, timelines, edits, and coming back after the server was away. */
import type { Page } from 'playwright-core';
import { expect, it } from 'vitest';
import { paramsOf, plotOf, pointAt, textOf } from './plots.ts';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const MINUTE = 60_000;

const app = useWebApp();
const place = (device: string, more = {}) => `#/device?${new URLSearchParams({ device, ...more })}`;
const card = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

async function choose(page: Page, menu: string, item: string) {
  await page.getByRole('button', { name: menu }).click();
  await page.getByRole('button', { name: item }).click();
  return page.getByRole('dialog');
}

it('charts every sensor live, with its unit, and takes in a new one', async () => {
  await app.publish('oven/temp', { value: 20, unit: '°C' });
  await app.publish(
    'oven',
    `{"total":9223372036854775807,"batch":"004170","${MARKUP}":"${MARKUP}"}`,
  );
  const page = await app.open(place('oven'));
  await textOf(card(page, 'temp')).toMatch(/20\s*°C/);
  await textOf(card(page, 'total')).toContain('9223372036854775807');
  await textOf(card(page, 'batch')).toContain('004170');
  await textOf(card(page, MARKUP).getByRole('table')).toContain(MARKUP);
  expect(await page.locator('main img').count()).toBe(0);

  const total = await plotOf(page, 'total');
  await total.press('End');
  await textOf(total).toContain('9223372036854775807');

  await app.publish('oven', { temp: 21.25, door: true });
  const temp = await plotOf(page, 'temp');
  await expect.poll(() => temp.press('End').then(() => temp.innerText())).toMatch(/21\.25\s*°C/);
  await plotOf(page, 'door');
});

it('shows booleans and text as timelines, with the time in each state', async () => {
  const start = Date.UTC(2026, 0, 1);
  const at = (minutes: number, state: string) => ({
    ts: start + minutes * MINUTE,
    state,
    running: state === 'run',
  });
  await app.publish('press', [at(-10, 'run'), at(30, 'fault'), at(45, 'run')]);
  const page = await app.open(place('press', { from: start, to: start + 60 * MINUTE }), {
    phone: true,
    dark: true,
  });
  await textOf(card(page, 'state').getByRole('table')).toMatch(
    /run.*45 min\s+75\.0%.*fault.*15 min\s+25\.0%/s,
  );
  await textOf(card(page, 'running').getByRole('table')).toMatch(/true.*45 min.*false.*15 min/s);
  const plot = await plotOf(page, 'state');
  await pointAt(plot, 0.6);
  await textOf(plot).toMatch(/From 2026-01-01 00:30:00\s+fault\s+15 min/);
  await expectNoSidewaysScroll(page);
});

it('edits the display name, tags and units, and deletes a sensor', async () => {
  await app.publish('pump', { flow: 3, typo: 1 });
  const page = await app.open(place('pump'));
  await page.getByRole('button', { name: 'Edit', exact: true }).press('Enter');
  await page.getByLabel('Display name').fill(MARKUP);
  await page.getByLabel('Add a tag').fill('hall:1');
  await page.keyboard.press('Enter');
  await page.keyboard.type('typed but not entered');
  await checkAccessibility(page);
  await page.getByRole('button', { name: 'Save' }).click();
  await page.getByRole('heading', { name: MARKUP }).waitFor();
  expect(await page.locator(':focus').innerText()).toBe('Edit');
  const [device] = (await app.api('GET', 'devices?device=pump')).data;
  expect(device).toMatchObject({ displayName: MARKUP, tags: ['hall:1', 'typed but not entered'] });

  const dialog = await choose(page, 'Actions for flow', 'Edit name and unit');
  await dialog.getByLabel('Display name').fill('Coolant');
  await dialog.getByLabel('Unit').fill('m³/h');
  await page.keyboard.press('Enter');
  await textOf(card(page, 'Coolant')).toMatch(/3\s*m³\/h/);

  await choose(page, 'Actions for typo', 'Delete');
  await page.getByRole('button', { name: 'Delete the sensor' }).click();
  await card(page, 'typo').waitFor({ state: 'detached' });
  expect((await app.api('GET', 'sensors?device=pump')).data).toMatchObject([
    { sensor: 'flow', unit: 'm³/h' },
  ]);
});

it('renames a device, takes over a history, and deletes it', async () => {
  await app.publish('old', { ts: Date.now() - 30 * MINUTE, level: 1 });
  await app.publish('spare', { level: 2 });
  // A request may be under way as its device goes.
  const page = await app.open(place('spare'), { expected: [/409/, /404.*device=(spare|new)/] });
  const dialog = await choose(page, 'More actions', 'Rename');
  await dialog.getByLabel('New name').fill('old');
  await page.keyboard.press('Enter');
  await textOf(dialog.getByRole('alert')).toContain('"old"');
  await dialog.getByLabel('New name').fill('new/tank');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'new/tank' }).waitFor();
  await expect.poll(() => paramsOf(page).get('device')).toBe('new/tank');

  await choose(page, 'More actions', 'Take over');
  await dialog.getByRole('button', { name: 'old' }).click();
  await checkAccessibility(page);
  await dialog.getByRole('button', { name: 'Take over', exact: true }).click();
  await dialog.waitFor({ state: 'detached' });
  const plot = await plotOf(page, 'level');
  await plot.press('Home');
  await textOf(plot).toMatch(/level\s+1\b/);

  await choose(page, 'More actions', 'Delete');
  await dialog.getByRole('button', { name: 'Delete the device' }).click();
  await page.getByRole('heading', { name: 'Fleet' }).waitFor();
  const left = (await app.api('GET', 'devices')).data.map(({ device }) => device);
  expect(left.filter((name) => ['old', 'spare', 'new/tank'].includes(name))).toEqual([]);
  await page.goto(`${app.tidewell.httpUrl}/${place('spare')}`);
  await page.getByText('There is no such device').waitFor();
});

it('says when the server is away, and is live again once it is back', async () => {
  await app.publish('boiler', { temp: 1 });
  const page = await app.open(place('boiler'), { expected: [/net::ERR_/, /503/] });
  await plotOf(page, 'temp');
  const banner = page.getByText('Reconnecting');
  let streaming;
  await app.restart(async () => {
    await banner.waitFor();
    await textOf(card(page, 'temp')).toMatch(/temp\s+1\b/);
    await checkAccessibility(page);
    streaming = page.waitForResponse((reply) => reply.ok() && reply.url().includes('/live?'));
  });
  await banner.waitFor({ state: 'detached' });
  await streaming;
  await app.publish('boiler', { temp: 2.5 });
  await textOf(card(page, 'temp')).toContain('2.5');
});
