/** Heartbeats, which the product sends too seldom for a test to wait for. */
import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { EventStream } from '../../api/event-stream.ts';
import { reading } from '../store/targets.ts';

test('a quiet stream gets comments, and a client that reads nothing is cut off', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const request = get({ host: '127.0.0.1', port: server.address().port }).on('error', () => {});
  const [, response] = await once(server, 'request');
  const stream = new EventStream(response, () => 2 ** 24);
  stream.open();
  stream.beat();
  const [client] = await once(request, 'response');
  let text = '';
  client.on('error', () => {}).on('data', (chunk) => (text += chunk));
  await expect.poll(() => text).toBe('retry: 1000\n\n: heartbeat\n\n');

  client.pause();
  const isCutOff = () => {
    stream.take({ device: 'd', sensor: 's' }, reading(0, 'x'.repeat(1_000_000)));
    stream.beat();
    return response.destroyed;
  };
  await expect.poll(isCutOff, { interval: 30 }).toBe(true);
});
