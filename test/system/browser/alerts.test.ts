import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const app = useWebApp();
const OVEN = 'plant/<i>oven';

/** How far down the chart the threshold's red line lies, from 0 to 1; -1 if there is none. */
function thresholdDepth(page: Page): Promise<number> {
  return page.locator('canvas').evaluate((canvas: HTMLCanvasElement) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext('2d')!.getImageData(0, 0, width, height);
    const isRed = (at: number) => data[at] > 150 && data[at + 1] < 70 && data[at + 3] > 100;
    for (let y = 0; y < height; y++) {
      let reds = 0;
      for (let x = 0; x < width; x++) if (isRed(4 * (y * width + x))) reds++;
      if (reds > width / 3) return y / height;
    }
    return -1;
  });
}

test('a rule is written over its chart; its alert fires, is handled, and resolves', async () => {
  const history = [100, 200, 150].map((temp, at) => ({
    ts: Date.now() - (30 - at) * 60_000,
    temp,
  }));
  await app.publish(OVEN, ...history);
  const page = await app.open('#/alerts', { expected: [/status of 400.*alert-rules/] });
  await page.getByText('No alert is firing').waitFor();
  await page.getByRole('link', { name: 'New rule' }).click();
  await page.getByRole('button', { name: 'Browse sensors' }).click();
  await page.getByRole('button', { name: OVEN }).click();
  await page.getByRole('checkbox', { name: 'temp' }).click();
  expect(await thresholdDepth(page)).toBe(-1);
  await page.getByLabel('Threshold').fill('110');
  await expect.poll(() => thresholdDepth(page)).toBeGreaterThan(0.6);
  await page.getByLabel('Threshold').fill('190');
  await expect.poll(() => thresholdDepth(page)).toSatisfy((depth) => depth > 0 && depth < 0.3);
  await page.getByLabel('Name').fill('Too hot');
  await page.getByLabel('For', { exact: true }).fill('soon');
  await page.keyboard.press('Enter');
  await page
    .locator('[aria-invalid=true]')
    .and(page.getByLabel('For', { exact: true }))
    .waitFor();
  await checkAccessibility(page);
  await page.getByLabel('For', { exact: true }).fill('');
  await page.keyboard.press('Enter');
  await page.getByRole('row', { name: /temp is above 190/ }).waitFor();

  await page.getByRole('link', { name: 'Active' }).click();
  await app.publish(OVEN, { temp: 250 });
  const alert = page.getByRole('list', { name: 'Active alerts' });
  await alert.getByRole('link', { name: `${OVEN} · temp` }).waitFor();
  await alert.getByRole('button', { name: 'Acknowledge' }).press('Enter');
  await page.getByLabel('Note').fill('Door was open');
  await page.keyboard.press('Enter');
  await alert.getByText('Door was open').waitFor();
  await alert.getByRole('button', { name: 'Mute' }).click();
  await page.getByRole('button', { name: 'For 8 hours' }).click();
  await alert.getByText('Muted until').waitFor();
  const [{ mutedUntil }] = (await app.api('GET', 'alerts')).data;
  expect((Date.parse(mutedUntil) - Date.now()) / 3_600_000).toBeCloseTo(8, 1);
  await checkAccessibility(page);

  await app.publish(OVEN, { temp: 20 });
  await page.getByText('No alert is firing').waitFor();
  await page.getByRole('link', { name: 'History' }).click();
  await page.getByRole('row', { name: /Too hot.*Door was open.*Recovered/ }).waitFor();
});

test('on a phone, a rule keeps what is not edited, gains a channel, and is deleted', async () => {
  await app.publish(
    'tank',
    ...[1, 3].map((level) => ({ ts: Date.now() - 600_000 / level, level })),
  );
  const condition = { type: 'rate', threshold: 5, per: '1h', direction: 'falling', hysteresis: 1 };
  const rule = {
    name: 'Leak',
    device: 'tank',
    sensor: 'level',
    condition,
    for: '5m',
    severity: 'critical',
  };
  const { id } = await app.api('POST', 'alert-rules', rule);
  const page = await app.open(`#/alerts/rule?id=${id}`, { phone: true, dark: true });
  await page.getByText('Fires below -5. Resolves at -4.').waitFor();
  await page.getByRole('button', { name: 'Webhook' }).click();
  await page.getByLabel('Webhook URL').fill(`${app.tidewell.httpUrl}/api/v1/ingest/hooks`);
  await expectNoSidewaysScroll(page);
  await page.getByRole('button', { name: 'Save the rule' }).click();
  expect(await page.getByRole('dialog').locator('pre').textContent()).toMatch(/^\S{20,}$/);
  await checkAccessibility(page);
  await page.getByRole('button', { name: 'Done' }).click();
  expect(await app.api('GET', `alert-rules/${id}`)).toMatchObject({
    ...rule,
    notify: [{ type: 'webhook' }],
  });

  const choose = async (name: string) => {
    await page.getByRole('button', { name: 'Actions for Leak' }).click();
    await page.getByRole('button', { name }).click();
  };
  await choose('Test its notifications');
  await page.getByRole('button', { name: 'Send' }).click();
  await page.getByText(': delivered').waitFor();
  await page.keyboard.press('Escape');
  await choose('Delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await page.getByRole('link', { name: 'Leak' }).waitFor({ state: 'detached' });
});
