import { once } from 'node:events';
import { connect, type AddressInfo, type Socket } from 'node:net';
import Fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { acceptUnderLoad, EXTRA_HANDLES } from '../../api/accepting.ts';
import { superviseConnections } from '../../api/connections.ts';

test('a saturated server comes to accept many connections a turn, and still frees its port', async () => {
  const app = Fastify().get('/', () => 'ok');
  superviseConnections(app);
  acceptUnderLoad(app);
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const { port } = app.server.address() as AddressInfo;
  const sockets: Socket[] = [];
  let [accepted, mostInOneTurn] = [0, 0];
  app.server.on('connection', () => (mostInOneTurn = Math.max(mostInOneTurn, ++accepted)));
  let open = 0;
  app.server.on('connection', () => open--);
  const longTurns = setInterval(() => {
    accepted = 0;
    for (; open <= 2 * EXTRA_HANDLES; open++) {
      const socket = connect(port, '127.0.0.1', () => socket.end());
      sockets.push(socket.on('error', () => {}).resume());
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  });
  onTestFinished(() => clearInterval(longTurns));
  await expect.poll(() => mostInOneTurn).toBeGreaterThan(EXTRA_HANDLES / 4);
  clearInterval(longTurns);
  expect(await (await fetch(url)).text()).toBe('ok');

  for (const socket of sockets) socket.destroy();
  await app.close();
  const isRefused = () => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => void socket.destroy(),
      ({ code }) => code,
    );
  };
  await expect.poll(isRefused).toBe('ECONNREFUSED');
});
