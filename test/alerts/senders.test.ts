/** Webhooks and email against receivers that hang or refuse, and the settings for email. */
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { sendEmail } from '../../services/alerts/notifications/email.ts';
import { testNotification } from '../../services/alerts/notifications/message.ts';
import { postWebhook } from '../../services/alerts/notifications/webhook.ts';
import { HopelessError } from '../../services/jobs/job.ts';
import { loadSettings } from '../../services/settings.ts';
import { startMailServer, startWebhooks } from './receivers.ts';

const notification = testNotification({ id: 'r', name: 'Öfen', severity: 'info' } as never);
const { signal } = new AbortController();
const smtpOf = (url: string, from = 'tidewell@example.com') =>
  loadSettings({ TIDEWELL_SMTP_URL: url, TIDEWELL_SMTP_FROM: from }).smtp!;

test('a webhook times out, tells passing refusals from final ones, and shows no path', async () => {
  const hooks = await startWebhooks((path) => Number(path.slice(1)) || undefined);
  onTestFinished(hooks.close);
  const post = (path: string, timeoutMs?: number) => {
    const channel = { type: 'webhook', url: hooks.url + path, secret: 'sixteen letters!' } as const;
    return postWebhook(channel, notification, signal, timeoutMs).catch((error) => error);
  };
  expect((await post('/token', 100)).message).toBe(
    `cannot post to ${hooks.url}: no answer in 0.1 s`,
  );
  expect(await post('/202')).toBeUndefined();
  const errors = await Promise.all(['/500', '/429', '/400', '/301'].map((path) => post(path)));
  expect(errors.map(({ constructor }) => constructor)).toEqual([
    Error,
    Error,
    HopelessError,
    HopelessError,
  ]);
});

test('mail goes by smtps, but not past a wrong password or an unknown certificate', async () => {
  const server = await startMailServer(true);
  onTestFinished(server.close);
  const send = (password: string, option: string) => {
    const smtp = smtpOf(`smtps://me:${password}@127.0.0.1:${server.port}${option}`);
    return sendEmail(smtp, 'a@example.com', notification, signal);
  };
  await expect(send('p@ss/word', '')).rejects.toThrow(/certificate/);
  await expect(send('wrong', '?tls=unverified')).rejects.toThrow(/535/);
  await send('p%40ss/word', '?tls=unverified');
  expect(server.mails).toMatchObject([{ to: ['a@example.com'], isSecure: true }]);
});

test('a server that quotes the login does not get the password into the error', async () => {
  const server = createServer((socket) => {
    socket.on('error', () => {}).write('220 ready\r\n');
    socket.on('data', (line) => {
      const isHello = `${line}`.startsWith('EHLO');
      socket.write(isHello ? '250-hello\r\n250 AUTH PLAIN\r\n' : `500 unknown: ${line}`);
    });
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const smtp = smtpOf(`smtp://me:hidden@127.0.0.1:${server.address().port}?tls=off`);
  await expect(sendEmail(smtp, 'a@example.com', notification, signal)).rejects.toThrow(
    /500 unknown: AUTH PLAIN \*\*\*$/,
  );
});

test('the settings for email are checked, and no error quotes the password', () => {
  const ports = ['smtp://mail', 'smtp://u:p@mail', 'smtps://[::1]'].map((url) => smtpOf(url).port);
  expect(ports).toEqual([25, 587, 465]);
  for (const url of ['http://u:hidden@mail', 'smtp://u:hidden%@mail', 'smtp://u:hidden@mail?x=1']) {
    expect(() => smtpOf(url)).toThrow(/^TIDEWELL_SMTP_URL (?!.*hidden)/);
  }
  expect(() => smtpOf('smtp://mail', 'a@b, c@d')).toThrow(/^TIDEWELL_SMTP_FROM /);
  expect(() => smtpOf('smtp://mail', '')).toThrow(/go together/);
});
