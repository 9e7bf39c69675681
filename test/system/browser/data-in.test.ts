import { expect, test } from 'vitest';
import { connectDevice } from '../../support/clients.ts';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const app = useWebApp();
const MARKUP = '<b id="sent">bold</b>';

test('a dead letter leads to a mapping, its preview, and a replay', async () => {
  const page = await app.open('#/data-in', { expected: [/status of 400.*mappings\/preview/] });
  await page.getByText('No dead letters').waitFor();
  const message = (time: string) =>
    `{"time":"${time}","raw":2153,"lot":"004170","count":9007199254740993}`;
  await app.publish('plant/press', message('01.07.2025 12:00'), message('01.07.2025 12:01'));
  await page.getByRole('button', { name: 'Inspect' }).first().click();
  const dialog = page.getByRole('dialog');
  expect(await dialog.textContent()).toContain(message('01.07.2025 12:01'));
  await dialog.getByRole('link', { name: 'Write a mapping' }).click();

  await page.getByText('It would be a dead letter').waitFor();
  await page.getByLabel('Time format').fill('DD.MM.YYYY HH:mm');
  await page.getByLabel('Time zone').fill('Europe/Vienna');
  const readings = page.getByRole('table', { name: 'Readings' });
  await expect
    .poll(() => readings.textContent())
    .toMatch(/2025-07-01 10:01:00.*004170.*9007199254740993/);
  await page.getByRole('button', { name: 'Add a rule' }).click();
  await page.getByLabel('Value at').fill('raw');
  await page.locator('[aria-invalid=true]').and(page.getByLabel('Value at')).waitFor();
  await page.getByLabel('Value at').fill('$.raw');
  await page.getByLabel('Scale').fill('0.1');
  await readings.getByText('215.3').waitFor();
  await checkAccessibility(page);

  await page.getByRole('button', { name: 'Save and replay' }).click();
  await page.getByText('Stored 2 readings from 2 dead letters.').waitFor();
  await page.getByText('No dead letters').waitFor();
  expect((await app.api('GET', 'readings?device=plant/press&sensor=raw')).data).toEqual([
    { ts: '2025-07-01T10:00:00.000Z', value: 215.3 },
    { ts: '2025-07-01T10:01:00.000Z', value: 215.3 },
  ]);

  await page.getByRole('link', { name: 'Mappings' }).click();
  await page.getByRole('button', { name: 'Actions for plant-press' }).click();
  await page.getByRole('button', { name: 'Turn off' }).click();
  await page.getByText('Off', { exact: true }).waitFor();
});

test('on a phone, payloads stay text, and a filter bounds what is deleted', async () => {
  await app.publish(`yard/${MARKUP}`, `{${MARKUP}`);
  await app.publish('yard/empty', '');
  const device = await connectDevice(app.tidewell);
  await device.publishAsync('gate/lock', Buffer.from([0xff, 0x00, 0xab]), { qos: 1 });
  await device.endAsync();
  const page = await app.open('#/data-in', { phone: true, dark: true });
  await page.getByText(`{${MARKUP}`, { exact: true }).waitFor();
  await page.getByText('ff 00 ab').waitFor();
  expect(await page.locator('#sent').count()).toBe(0);
  await expectNoSidewaysScroll(page);
  await checkAccessibility(page);

  await page.getByLabel('Topic, such as').fill('gate/#');
  await page.getByRole('button', { name: 'Delete these' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await page.getByText('No dead letter passes the filter').waitFor();
  expect((await app.api('GET', 'dead-letters')).data).toMatchObject([{ topic: `yard/${MARKUP}` }]);

  await page.getByRole('link', { name: 'Ignored' }).click();
  await page.getByRole('row', { name: /yard\/empty/ }).waitFor();
});

test('a dropped file is previewed, imported and reported on', async () => {
  const page = await app.open('#/data-in/import', {
    expected: [/status of 4\d\d.*imports\/preview/],
  });
  await page.locator('[type=file]').setInputFiles({
    name: 'notes.txt',
    mimeType: 'text/plain',
    buffer: Buffer.from('a,b\nx,y\n'),
  });
  await page
    .getByRole('alert')
    .filter({ hasText: /no row with a date/ })
    .waitFor();
  expect(await page.getByRole('button', { name: 'Import', exact: true }).isDisabled()).toBe(true);
  await page.getByRole('button', { name: 'Choose another file' }).click();

  const csv =
    'time;flow\n2025-03-01 10:00:00;1,5\n2025-03-01 10:01:00;2,5\nsoon;3\n2025-03-01 10:02:00;4,5\n';
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], 'pump 7.csv'));
    return transfer;
  }, csv);
  await page.getByText('Drop a file here').dispatchEvent('drop', { dataTransfer });
  await page.getByText('The file has 3 readings.').waitFor();
  await page.getByLabel('Time zone').fill('+01:00');
  await page.getByRole('row', { name: /flow pump 7 2025-03-01 09:00:00 1.5/ }).waitFor();
  expect((await app.api('GET', 'devices?q=pump')).data).toEqual([]);
  await checkAccessibility(page);

  // The upload is held up, so that its progress can be seen.
  const held = new Promise<{ continue(): Promise<void> }>(
    (resolve) => void page.route(/imports\?/, resolve),
  );
  await page.getByRole('button', { name: 'Import', exact: true }).click();
  await page.getByRole('progressbar', { name: /Uploading/ }).waitFor();
  await (await held).continue();
  await page.getByText('Imported 3 readings.').waitFor();
  await page.reload();
  await page.getByText('1 row cannot be read.').waitFor();
  const { data } = await app.api('GET', 'readings?device=pump 7&sensor=flow');
  expect(data[0]).toEqual({ ts: '2025-03-01T09:00:00.000Z', value: 1.5 });
});
