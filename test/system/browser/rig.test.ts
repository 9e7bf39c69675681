/** The rig's own checks, each shown to catch its fault, on a page served by this test. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { accessibilityFaults, useBrowser, watchFaults } from './rig.ts';

const browser = useBrowser();

async function serve(html: string): Promise<string> {
  const server = createServer((_request, response) => {
    response.writeHead(200, { 'content-type': 'text/html', connection: 'close' }).end(html);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('console errors, exceptions, outside requests and axe findings are all caught', async () => {
  const other = await serve('');
  const origin = await serve(`<html lang="en"><title>Faulty</title><button></button>
    <img alt="" src="${other}/logo">
    <script>console.error('provoked'); console.error('logged'); throw new Error('thrown')</script>`);
  const page = await browser().newPage();
  const faults = watchFaults(page, origin, [/provoked/]);
  await page.goto(origin);
  await expect
    .poll(() => faults.toSorted())
    .toEqual([
      expect.stringMatching(/^console error: logged/),
      `outside request: ${other}/logo`,
      expect.stringMatching(/^uncaught: .*thrown/),
    ]);
  expect(await accessibilityFaults(page)).toEqual([expect.stringMatching(/^button-name/)]);
});
