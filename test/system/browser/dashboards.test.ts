import type { Page } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const app = useWebApp();
const OVEN = 'plant/<i>oven';

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const panel = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const value = (sensor: string, x: number, y: number) => ({
  type: 'value',
  x,
  y,
  width: 4,
  height: 2,
  series: [{ device: OVEN, sensor }],
});

async function savedBoxes(id: string) {
  const { panels } = await app.api('GET', `dashboards/${id}`);
  return panels.map(({ series, x, y, width, height }) => [series[0].sensor, x, y, width, height]);
}

async function save(page: Page): Promise<void> {
  await button(page, 'Save').click();
  await button(page, 'Edit').waitFor();
}

beforeAll(() => app.publish(OVEN, '{"temp":180.25,"lot":"004170","count":9007199254740993}'));

test('a dashboard is made of every type of panel, is saved, and is live', async () => {
  const page = await app.open('#/dashboards');
  await button(page, 'Make the first one').click();
  await page.getByLabel('Title').fill('Ovens');
  await page.keyboard.press('Enter');
  async function add(type: string, sensors: string[], fields: Record<string, string> = {}) {
    await button(page, 'Add a panel').click();
    await button(page, type).click();
    await page.getByRole('button', { name: /^(Choose a sensor|Add sensors)$/ }).click();
    await button(page, OVEN).click();
    for (const name of sensors) await page.getByRole('checkbox', { name }).click();
    if (type === 'Chart' || type === 'Table') await button(page, 'Done').click();
    for (const [label, text] of Object.entries({ Title: type, ...fields })) {
      await page.getByRole('dialog').getByLabel(label).fill(text);
    }
    if (type === 'Gauge') await checkAccessibility(page);
    await button(page, 'Add').click();
  }
  await add('Value', ['lot']);
  await add('Gauge', ['temp'], { 'Scale to': '300', 'Warn above': '200' });
  await add('Chart', ['temp']);
  await add('Table', ['count', 'temp']);
  await save(page);

  await page.reload();
  await panel(page, 'Value').getByText('004170').waitFor();
  await panel(page, 'Table').getByText('9007199254740993').waitFor();
  await panel(page, 'Chart').locator('canvas').waitFor();
  await page.getByRole('img', { name: '180.25, on a scale from 0 to 300' }).waitFor();
  await app.publish(OVEN, { temp: 212.5, lot: '<b>7</b>' });
  await panel(page, 'Gauge').getByText('High').waitFor();
  await panel(page, 'Table').getByText('212.5').waitFor();
  await panel(page, 'Value').getByText('<b>7</b>').waitFor();
});

test('panels are arranged by pointer and by keyboard, and a rival save is not lost', async () => {
  const panels = [value('temp', 0, 0), value('lot', 4, 0), value('count', 0, 2)];
  await app.api('PUT', 'dashboards/line', { title: 'Line', panels });
  const page = await app.open('#/dashboards/line', { expected: [/status of 409/] });
  await button(page, 'Edit').click();
  const { width, height } = (await panel(page, 'temp').boundingBox())!;
  async function drag(name: string, right: number, down: number) {
    const { x, y } = (await button(page, name).boundingBox())!;
    await page.mouse.move(x + 8, y + 8);
    await page.mouse.down();
    await page.mouse.move(x + 8 + right, y + 8 + down, { steps: 3 });
    await page.mouse.up();
  }
  await drag('Move count', 2 * width, -height);
  await drag('Resize lot', 0, height);
  await checkAccessibility(page);
  await save(page);
  expect(await savedBoxes('line')).toEqual([
    ['temp', 0, 0, 4, 2],
    ['lot', 4, 0, 4, 4],
    ['count', 8, 0, 4, 2],
  ]);

  await button(page, 'Edit').click();
  await button(page, 'Move temp').focus();
  for (const key of ['ArrowRight', 'ArrowDown', 'Shift+ArrowRight']) await page.keyboard.press(key);
  await page.getByRole('status').getByText('temp: column 2, row 5, 5 wide and 2 high').waitFor();
  await app.api('PUT', 'dashboards/line', {
    ...(await app.api('GET', 'dashboards/line')),
    title: 'Theirs',
  });
  await button(page, 'Save').click();
  await page.getByText('Your changes are not saved.').waitFor();
  expect((await app.api('GET', 'dashboards/line')).title).toBe('Theirs');
  await button(page, 'Overwrite theirs').click();
  await button(page, 'Edit').waitFor();
  expect((await savedBoxes('line')).at(-1)).toEqual(['temp', 1, 4, 5, 2]);
});

test('the wall fills the screen, and goes on by itself after a restart', async () => {
  await app.api('PUT', 'dashboards/wall', { title: 'Wall', panels: [value('temp', 0, 0)] });
  const page = await app.open('#/dashboards/wall', {
    dark: true,
    expected: [/net::ERR_|status of 503/],
  });
  await button(page, 'Full screen').click();
  await page.waitForFunction('document.fullscreenElement');
  expect(await page.getByRole('navigation').count()).toBe(0);
  expect((await panel(page, 'temp').boundingBox())!.height).toBeGreaterThan(500);
  await checkAccessibility(page);

  await app.restart(() => page.getByText('Reconnecting').waitFor());
  await app.publish(OVEN, { temp: 99.5 });
  await panel(page, 'temp').getByText('99.5').waitFor();
  await page.keyboard.press('Escape');
  await button(page, 'Edit').waitFor();
});

test('on a phone, panels are reordered from their menu, and a dashboard is deleted', async () => {
  await app.api('PUT', 'dashboards/small', {
    title: 'Small',
    panels: [value('count', 0, 0), value('gone', 4, 0)],
  });
  const page = await app.open('#/dashboards/small', { phone: true, expected: [/status of 404/] });
  await panel(page, 'gone').getByText('No reading yet').waitFor();
  await expectNoSidewaysScroll(page);
  await button(page, 'Edit').click();
  await button(page, 'Actions for gone').click();
  await button(page, 'Move earlier').click();
  await save(page);
  expect((await savedBoxes('small')).map(([sensor]) => sensor)).toEqual(['gone', 'count']);

  await button(page, 'More actions').click();
  await button(page, 'Delete').click();
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await button(page, 'New dashboard').waitFor();
  await page.goBack();
  await page.getByText('There is no such dashboard').waitFor();
});
