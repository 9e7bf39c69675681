/** First run and Fleet. The tests share an instance that fills as they go. */
import { gzipSync } from 'node:zlib';
import type { Page } from 'playwright-core';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startTidewell } from '../../support/tidewell.ts';
import { paramsOf, textOf } from './plots.ts';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const FIRST_LOAD_BYTES_MAX = 300_000;

const app = useWebApp();
const names = (page: Page) =>
  expect.poll(() => page.getByRole('rowheader').getByRole('link').allInnerTexts());
const rowOf = (page: Page, name: string) => page.getByRole('row').filter({ hasText: name });

async function writeMeters(first: number, count: number, power = (n: number) => n) {
  const lines = Array.from(
    { length: count },
    (_, i) => `meter-${first + i} power=${power(first + i)}`,
  );
  const body = lines.join('\n');
  expect((await fetch(`${app.tidewell.httpUrl}/write`, { method: 'POST', body })).status).toBe(204);
}

describe('the first run', () => {
  it('says how to connect, tells of an unreadable message, and changes with the first reading', async () => {
    const page = await app.open();
    await page.getByText(app.tidewell.mqttUrl, { exact: true }).waitFor();
    await page.getByRole('button', { name: 'Copy the command' }).click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    const command = await page.evaluate<string>('navigator.clipboard.readText()');
    const [, port, topic, payload] =
      /^mosquitto_pub -h 127.0.0.1 -p (\d+) -q 1 -t (\S+) -m '(.*)'$/.exec(command)!;
    expect(Number(port)).toBe(app.tidewell.mqttPort);

    // With only an outside broker, here the first instance's, the command fits the subscription.
    const reader = await startTidewell({
      TIDEWELL_MQTT_PORT: undefined,
      TIDEWELL_MQTT_URL: app.tidewell.mqttUrl.replace('//', '//reader:secret@'),
      TIDEWELL_MQTT_TOPICS: '+/oven',
    });
    onTestFinished(async () => void (await reader.kill()));
    const other = await app.open('', { of: reader, phone: true, expected: [/net::ERR_/] });
    await other.getByText('Tidewell reads +/oven from it').waitFor();
    await other.getByText(command).waitFor();
    expect(await other.locator('main').innerText()).not.toContain('secret');

    await app.publish('plant/broken', '{"temp":');
    await page.getByText('plant/broken').waitFor();
    await checkAccessibility(page);

    await app.publish(topic, payload);
    await textOf(rowOf(page, 'plant/oven')).toMatch(/Online.*temp\s+21\.5.*closed/s);
    await textOf(rowOf(other, 'plant/oven')).toMatch(/temp\s+21\.5/);
  });
});

describe('the fleet', () => {
  it('shows new devices, live values and firing alerts, as text and with every digit', async () => {
    const page = await app.open('', { dark: true });
    await names(page).toEqual(['plant/oven']);
    await app.publish(MARKUP, `{"batch":"004170","total":9007199254740993,"<b>":"${MARKUP}"}`);
    const row = rowOf(page, MARKUP);
    await textOf(row).toMatch(/<b>\s+<img src=x.*batch\s+004170.*total\s+9007199254740993/s);
    expect(await page.locator('main img').count()).toBe(0);

    const history = Array.from({ length: 30 }, (_, i) => ({
      ts: Date.now() - (i + 1) * 100_000,
      temp: i,
    }));
    await app.publish('plant/kiln', history, { temp: 900 });
    await rowOf(page, 'plant/kiln').locator('.sparkline path[d*="L"][stroke]').waitFor();
    await app.publish('plant/kiln', { temp: 901.5 });
    await textOf(rowOf(page, 'plant/kiln')).toContain('901.5');

    const condition = { type: 'above', threshold: 1000 };
    await app.api('POST', 'alert-rules', {
      name: 'Hot',
      device: 'plant/kiln',
      sensor: 'temp',
      condition,
    });
    await app.publish('plant/kiln', { temp: 1100 });
    await page.getByRole('link', { name: 'Alerts 1 firing' }).waitFor();
  });

  it('filters by search, tag and status, and keeps them and the theme over a reload', async () => {
    await app.api('PATCH', 'devices?device=plant/kiln', {
      displayName: 'Big kiln',
      tags: ['hall:1', MARKUP],
    });
    await app.api('PATCH', 'devices?device=plant/oven', { tags: ['hall:1'] });
    await app.publish('plant/clock', { ts: 1000, temp: 1 });
    const page = await app.open();
    await page.getByRole('button', { name: 'Clock warnings 1' }).click();
    await names(page).toEqual(['plant/clock']);
    await textOf(rowOf(page, 'plant/clock')).toContain('Clock');
    await page.getByRole('button', { name: 'Devices 4' }).click();

    await page.getByRole('button', { name: 'Tags' }).click();
    await page.getByRole('checkbox', { name: 'hall:1' }).check();
    await checkAccessibility(page);
    await page.keyboard.press('Escape');
    await names(page).toEqual(['Big kiln', 'plant/oven']);
    await page.getByRole('searchbox').fill('BIG');
    await names(page).toEqual(['Big kiln']);
    await page.getByRole('button', { name: 'Use the dark theme' }).click();
    await page.reload();
    await page.getByRole('button', { name: 'Use the light theme' }).waitFor();
    await names(page).toEqual(['Big kiln']);

    await page.getByRole('searchbox').fill('nothing');
    await page.getByRole('link', { name: 'Clear the filters' }).click();
    await names(page).toHaveLength(4);
  });

  it('calls a device silent by the limit that the viewer picks', async () => {
    const page = await app.open('#/fleet', { phone: true });
    // Ten minutes pass for the server: its clock is what the app goes by.
    await page.route('**/api/v1/**', async (route) => {
      if (route.request().url().includes('/live')) return route.continue();
      const response = await route.fetch();
      const date = new Date(Date.now() + 600_000).toUTCString();
      await route.fulfill({ response, headers: { ...response.headers(), date } });
    });
    await textOf(rowOf(page, 'plant/oven')).toMatch(/Online\s+1\d min ago/);
    await page.getByRole('button', { name: 'Display options' }).click();
    await page.getByLabel('A device is silent after').selectOption('5 min');
    await textOf(rowOf(page, 'plant/oven')).toContain('Silent');
    await page.getByRole('button', { name: 'Silent 4' }).waitFor();
    await expectNoSidewaysScroll(page);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });

  it('shows loading, then the cause of a failure, and recovers unasked', async () => {
    const page = await app.open('#/explore', { expected: [/503/] });
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const problem = { code: 'store_unavailable', detail: 'the store is down' };
    await page.route('**/devices?*', (route) =>
      held.then(() => route.fulfill({ status: 503, json: problem })),
    );
    await page.getByRole('link', { name: 'Fleet' }).click();
    await page.getByRole('heading', { name: 'Fleet' }).waitFor();
    await page.getByText('Loading…').waitFor();
    release();
    await textOf(page.getByRole('alert')).toContain('The store is down.');
    await checkAccessibility(page);
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await names(page).toHaveLength(4);
  });

  it('loads under 300 KB gzipped, even by way of a chart, with nothing inline or from elsewhere', async () => {
    const page = await app.open('#/fleet');
    // Under this policy, anything inline or from elsewhere is a console error.
    await page.route(`${app.tidewell.httpUrl}/`, async (route) => {
      const response = await route.fetch();
      const headers = { ...response.headers(), 'content-security-policy': "default-src 'self'" };
      await route.fulfill({ response, headers });
    });
    await page.reload();
    await page.getByRole('link', { name: 'plant/oven' }).click();
    await page.getByRole('application', { name: 'temp' }).waitFor();
    const urls = await page.evaluate<string[]>(
      'performance.getEntries().map(({ name }) => name).filter((name) => name.startsWith("http"))',
    );
    const files = [...new Set(urls)].filter((url) => !url.includes('/api/'));
    expect(files.filter((url) => !url.startsWith(app.tidewell.httpUrl))).toEqual([]);
    expect(files.join()).toMatch(/\.js.*\.woff2/);
    let bytes = 0;
    for (const url of files) bytes += gzipSync(await (await fetch(url)).arrayBuffer()).length;
    if (process.env.MEASURE) console.log({ gzippedBytes: bytes });
    expect(bytes).toBeLessThan(FIRST_LOAD_BYTES_MAX);
  });

  it('keeps a window of rows among 10,000 devices, which the keyboard can walk and a new one joins', async () => {
    await writeMeters(0, 10_000);
    const page = await app.open('#/fleet?q=meter');
    await page.getByRole('button', { name: 'Devices 10,000' }).waitFor();
    await page.getByRole('link', { name: 'meter-0', exact: true }).focus();
    for (let i = 0; i < 20; i++) {
      await page.getByRole('link', { name: `meter-${i + 1}`, exact: true }).waitFor();
      await page.keyboard.press('Tab');
    }
    expect(await page.locator(':focus').innerText()).toBe('meter-20');
    await page.evaluate('scrollTo(0, document.body.scrollHeight)');
    await textOf(rowOf(page, 'meter-9999')).toMatch(/power\s+9999/);
    expect(await page.getByRole('row').count()).toBeLessThan(30);

    // The whole list never comes again, so only the live stream can tell of it.
    await page.route('**/devices?limit=*', () => {});
    await app.publish('meter-10000', { power: 7 });
    await page.getByRole('button', { name: 'Devices 10,001' }).waitFor();
    await textOf(rowOf(page, 'meter-10000')).toMatch(/Online.*power\s+7/s);

    await page.getByRole('searchbox').fill('meter-4170');
    await page.getByRole('link', { name: 'meter-4170' }).press('Enter');
    await expect.poll(() => paramsOf(page).get('device')).toBe('meter-4170');
    await page.getByRole('application', { name: 'power' }).waitFor();
  });

  it.runIf(process.env.MEASURE)('reports the figures for the manual', async () => {
    // Each of the 10,000 reports once a second.
    let turn = 0;
    const timer = setInterval(() => void writeMeters((turn++ % 10) * 1000, 1000, Math.random), 100);
    onTestFinished(() => clearInterval(timer));
    const page = await app.open('#/fleet');
    await page.getByRole('rowheader').first().waitFor();
    const firstRowsMs = await page.evaluate(() => Math.round(performance.now()));
    const figures = await page.evaluate(async () => {
      const frame = () => new Promise<number>(requestAnimationFrame);
      const summary = (times: number[]) =>
        [0.5, 0.99].map((share) =>
          Math.round(times.sort((a, b) => a - b)[Math.floor(share * times.length)]),
        );
      const frames = [];
      // Longer than the list's refresh takes to come round, at 3,000 pixels a second.
      for (let last = await frame(); frames.length < 720; last += frames.at(-1)) {
        scrollBy(0, 50);
        frames.push((await frame()) - last);
      }
      scrollTo(0, 0);
      const search = document.querySelector('input');
      const keys = [];
      for (let i = 0; i < 50; i++) {
        await frame();
        const start = performance.now();
        search.value = 'meter-4170'.slice(0, 1 + (i % 10));
        search.dispatchEvent(new Event('input'));
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        keys.push(performance.now() - start);
      }
      return { frameMs: summary(frames), keystrokeMs: summary(keys) };
    });
    await names(page).toEqual(['meter-4170']);
    await page.getByRole('searchbox').fill('');
    const shownMs = [];
    for (let i = 20; i > 0; i--) {
      const device = `a-${i}`;
      const shown = page.waitForFunction(
        (device) => document.querySelector(`a[title="${device}"]`) && Date.now(),
        device,
      );
      const sentMs = Date.now();
      await app.publish(device, { power: 1 });
      shownMs.push((await (await shown).jsonValue()) - sentMs);
    }
    const newDeviceMs = [shownMs.sort((a, b) => a - b)[10], shownMs.at(-1)];
    console.log('median and 99th percentile:', { firstRowsMs, ...figures, newDeviceMs });
  });
});
