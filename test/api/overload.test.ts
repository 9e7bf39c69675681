/** The bounds on HTTP connections and requests, over real sockets. */
import { once } from 'node:events';
import { connect, type AddressInfo, type Socket } from 'node:net';
import Fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { limitRequests } from '../../api/admission.ts';
import { CONNECTIONS_MAX, superviseConnections } from '../../api/connections.ts';
import { Downloads } from '../../api/downloads.ts';
import { HANDED_OVER } from '../../api/mqtt-upgrade.ts';
import { sendProblem } from '../../api/problem.ts';

const MiB = 2 ** 20;
const NEVER_MS = 600_000;
const PAGE = 'x'.repeat(16 * MiB);

/** Routes that stand for each kind of request, and count how many were let in. */
async function serve(patience = { stallMs: NEVER_MS, waitMs: NEVER_MS }) {
  const app = Fastify().setErrorHandler(sendProblem);
  const counts = { arrived: 0, admitted: 0 };
  const stuck: (() => void)[] = [];
  superviseConnections(app);
  app.server.on('request', () => counts.arrived++);
  limitRequests(app, patience);
  app.addHook('onRequest', async ({ url }) => void (url === '/healthz' || counts.admitted++));
  const downloads = new Downloads(app);
  async function* endless() {
    for (;;) yield PAGE.slice(0, MiB);
  }
  app.get('/healthz', () => 'ok');
  app.get('/small', () => 'ok');
  app.get('/page', () => PAGE);
  app.get('/download', (_, reply) => downloads.send(reply, 'text/plain', '', endless()));
  app.get('/stuck', () => new Promise((resolve) => stuck.push(() => resolve('ok'))));
  app.post('/body', () => 'ok');
  const sweep = () => new Promise((resolve) => stuck.push(() => resolve('ok')));
  app.delete('/api/v1/dead-letters', sweep).post('/api/v1/dead-letters/replay', sweep);
  const url = await app.listen({ host: '127.0.0.1', port: 0 });

  const sockets: Socket[] = [];
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    return app.close();
  });
  return {
    app,
    counts,
    stuck,
    sockets,
    status: async (path: string, body?: string) =>
      (await fetch(url + path, body ? { method: 'POST', body } : {})).status,
    problem: async (path: string) => (await fetch(url + path)).json(),
    /** Clients that send `text` and then neither send nor read. */
    async crowd(count: number, text: string) {
      const arrived = counts.arrived + (text.includes('\r\n\r\n') ? count : 0);
      for (let made = 0; made < count; made++) {
        const socket = connect((app.server.address() as AddressInfo).port, '127.0.0.1');
        sockets.push(socket.on('error', () => {}));
        await once(socket, 'connect');
        socket.write(text);
      }
      await expect.poll(() => counts.arrived).toBeGreaterThanOrEqual(arrived);
    },
  };
}

const get = (path: string) => `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`;
const halfPost = (framing: string) =>
  `POST /body HTTP/1.1\r\nHost: a\r\nContent-Type: text/plain\r\n${framing}\r\n\r\n1`;

const SLOW_CLIENTS = [
  ['unread pages', get('/page'), 4, '/small', undefined],
  ['large half-sent bodies', halfPost(`Content-Length: ${MiB}`), 32, '/body', 'x'.repeat(MiB)],
  [
    'chunked half-sent bodies',
    halfPost('Transfer-Encoding: chunked'),
    32,
    '/body',
    'x'.repeat(MiB),
  ],
  ['small half-sent bodies', halfPost('Content-Length: 9'), 512, '/body', 'x'],
] as const;

test.each(SLOW_CLIENTS)('%s are let in only as far as memory goes', async (_, text, places) => {
  const server = await serve();
  await server.crowd(places + 20, text);
  expect(await server.status('/healthz')).toBe(200);
  // Up to eight pages are begun before their size is known.
  const { admitted } = server.counts;
  expect(admitted).toBeGreaterThanOrEqual(places);
  expect(admitted).toBeLessThanOrEqual(Math.max(places, 8));
  for (const socket of server.sockets.slice(0, admitted)) socket.resetAndDestroy();
  await expect.poll(() => server.counts.admitted).toBeGreaterThan(admitted);
});

test.each([
  ...SLOW_CLIENTS,
  ['unread downloads', get('/download'), 64, '/small', undefined] as const,
])('%s make way for a client that waits', async (_, text, places, path, body) => {
  const server = await serve({ stallMs: 200, waitMs: NEVER_MS });
  await server.crowd(places, text);
  const isAnyCutOff = async () => {
    expect(await server.status(path, body)).toBe(200);
    // A socket that is not read from learns of a reset only when it writes.
    if (!body) for (const socket of server.sockets) socket.write('\r\n');
    return server.sockets.some((socket) => socket.destroyed);
  };
  await expect.poll(isAnyCutOff).toBe(true);
});

test('two sweeps through the dead letters run at once, and hold up nothing else', async () => {
  const server = await serve();
  for (const request of ['DELETE /api/v1/dead-letters?to=now', 'POST /api/v1/dead-letters/replay'])
    await server.crowd(3, `${request} HTTP/1.1\r\nHost: a\r\n\r\n`);
  expect([await server.status('/small'), await server.status('/body', 'x')]).toEqual([200, 200]);
  for (let done = 0; done < 6; done += 2) {
    await expect.poll(() => server.stuck.length).toBe(2);
    for (const finish of server.stuck.splice(0)) finish();
  }
});

test('a flood of one kind leaves the others alone', async () => {
  const server = await serve();
  await server.crowd(40, halfPost(`Content-Length: ${MiB}`));
  expect([await server.status('/small'), await server.status('/body', 'x')]).toEqual([200, 200]);
});

test('a request is refused when the queue is full, and when it has waited too long', async () => {
  const busy = { status: 503, code: 'server_busy' };
  const full = await serve();
  await full.crowd(8 + 256, get('/stuck'));
  expect(await full.problem('/small')).toMatchObject(busy);
  const slow = await serve({ stallMs: 0, waitMs: 100 });
  await slow.crowd(8, get('/stuck'));
  expect(await slow.problem('/small')).toMatchObject(busy);
});

test('a read counts until its handler is done, even if its client has left', async () => {
  const server = await serve({ stallMs: 0, waitMs: 100 });
  await server.crowd(8, get('/stuck'));
  for (const socket of server.sockets) socket.resetAndDestroy();
  expect(await server.status('/small')).toBe(503);
  for (const finish of server.stuck) finish();
  expect(await server.status('/small')).toBe(200);
});

test('a connection with too many pipelined requests is closed', async () => {
  const server = await serve();
  await server.crowd(1, get('/stuck').repeat(1000));
  await expect.poll(() => server.sockets[0]!.resume().destroyed).toBe(true);
  expect(server.counts.admitted).toBe(8);
});

test('at the limit the longest idle connections make way, but none at work or of the broker', async () => {
  const server = await serve();
  await server.crowd(1, get('/stuck'));
  server.app.server.once('connection', (socket: Socket) => {
    socket.emit(HANDED_OVER);
    server.sockets.push(socket);
  });
  const webSocket = connect((server.app.server.address() as AddressInfo).port, '127.0.0.1');
  webSocket.on('error', () => {});
  await expect.poll(() => server.sockets.length).toBe(2);
  await server.crowd(CONNECTIONS_MAX + 9, 'GET /half');
  expect(await server.status('/healthz')).toBe(200);
  const closed = () =>
    [...server.sockets.keys()].filter((at) => server.sockets[at]!.resume().destroyed);
  await expect.poll(closed).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
});
