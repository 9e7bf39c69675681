import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { executeCql } from '../../support/storage.ts';
import { checkAccessibility, expectNoSidewaysScroll, useWebApp } from './rig.ts';

const app = useWebApp();

test('shows ingest, the disk and the advisor, and comes back after a restart', async () => {
  const page = await app.open('#/system', {
    expected: [/net::ERR_|status of 503/],
  });
  const figure = (name: string) => () =>
    page.getByRole('group', { name, exact: true }).textContent();
  await page.getByText('Healthy').waitFor();
  await page.getByText('No findings').waitFor();
  await app.publish('plant/oven', ...Array.from({ length: 50 }, (_, temp) => ({ temp })));
  await executeCql(`127.0.0.1:${app.tidewell.cqlPort}`, 'SELECT * FROM tidewell.buckets');
  await expect.poll(figure('Ingest rate')).toMatch(/[1-9][\d.]*readings\/s/);
  await expect.poll(figure('Commit latency')).toMatch(/\dms/);
  expect(await figure('Disk use')()).toMatch(/\d[KM]iB.* free/);
  expect(await figure('Days left')()).toMatch(/being measured|a day over the last/);
  await page
    .getByRole('region', { name: 'CQL advisor' })
    .getByText('FROM tidewell.buckets')
    .first()
    .waitFor();
  await checkAccessibility(page);

  await app.restart(() => page.getByText('Reconnecting').waitFor());
  await page.getByText('No findings').waitFor();
  await expect
    .poll(() => page.getByRole('region', { name: 'Compaction' }).textContent())
    .toMatch(/SSTables[1-9]/);
});

test('on a phone, a failed job shows its cause and can be tried again', async () => {
  let status = 410;
  const receiver = createServer((_request, response) =>
    response.writeHead(status, { connection: 'close' }).end(),
  );
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void receiver.close());
  const notify = [
    { type: 'webhook', url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/` },
  ];
  const condition = { type: 'above', threshold: 1 };
  await app.api('POST', 'alert-rules', {
    name: 'Hot',
    device: 'kiln',
    sensor: 'temp',
    condition,
    notify,
  });
  await app.publish('kiln', { temp: 2 });

  const page = await app.open('#/system', { phone: true, dark: true });
  const jobs = page.getByRole('region', { name: 'Jobs' });
  await jobs.getByRole('button', { name: /^Failed/ }).click();
  await jobs.getByRole('row', { name: /410.*Failed/ }).waitFor();
  await expectNoSidewaysScroll(page);
  status = 204;
  await jobs.getByRole('button', { name: 'Retry' }).click();
  await jobs.getByRole('button', { name: /^Done/ }).click();
  await jobs.getByRole('row', { name: /Hot.*Done/ }).waitFor();
});
