/** Receivers of notifications, on loopback. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';

/** `answer` gives the status for a request, or undefined to leave it hanging. */
export async function startWebhooks(answer: (path: string) => number | undefined = () => 204) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const status = answer(request.url!);
    requests.push({
      path: request.url,
      headers: request.headers,
      body,
      status,
      ms: performance.now(),
    });
    if (status) response.writeHead(status, { location: '/moved' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const to = (path: string) => requests.filter((request) => request.path === path);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    to,
    /** The notifications that were taken at this path. */
    taken: (path: string) =>
      to(path).flatMap(({ status, body }) => (status < 300 ? JSON.parse(body) : [])),
    close: () => server.close().closeAllConnections(),
  };
}

/** It offers STARTTLS with a certificate of its own, and takes only the password `p@ss/word`. */
export async function startMailServer(secure = false) {
  const mails: { to: string[]; source: string; isSecure: boolean }[] = [];
  const refusal = (responseCode: number) => Object.assign(new Error('not here'), { responseCode });
  const server = new SMTPServer({
    secure,
    logger: false,
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth: ({ username, password }, _session, done) =>
      password === 'p@ss/word' ? done(null, { user: username }) : done(refusal(535)),
    onRcptTo: ({ address }, _session, done) =>
      done(address.startsWith('nobody@') ? refusal(550) : undefined),
    async onData(stream, { envelope, secure: isSecure }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      mails.push({ to, source: await text(stream), isSecure });
      done();
    },
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.server.address().port, mails, close: () => server.close() };
}
