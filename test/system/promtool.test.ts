/** The metrics, as judged by Prometheus's own parser and linter. */
import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { publishAll, readAll } from '../support/clients.ts';
import { startForTest } from '../support/instance.ts';
import { scrapeText } from '../support/metrics.ts';
import { freePort } from '../support/ports.ts';

function complaintsAbout(input: string): string {
  const { error, status, stdout, stderr } = spawnSync('promtool', ['check', 'metrics'], {
    input,
    encoding: 'utf8',
  });
  if (error) throw new Error(`this suite needs promtool, from Prometheus: ${error.message}`);
  return status === 0 ? stdout + stderr : `exit code ${status}: ${stderr}`;
}

test("promtool accepts the product's metrics and the engine's", async () => {
  const port = await freePort();
  const tidewell = await startForTest({ TIDEWELL_ENGINE_METRICS_PORT: `${port}` });
  await publishAll(tidewell, 'plant/oven', ['{"temp":21.5}', '{"broken']);
  await readAll(tidewell, { device: 'plant/oven', sensor: 'temp' });

  for (const origin of [tidewell.httpUrl, `http://127.0.0.1:${port}`]) {
    const text = await scrapeText(origin);
    expect(text).toContain('tidewell_engine_request_seconds_bucket');
    expect(complaintsAbout(text)).toBe('');
    expect(complaintsAbout(text + text)).toContain('exit code');
  }
});
