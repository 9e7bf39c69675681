/** Mails a notification as plain text. The library is loaded with the first one. */
import { Socket } from 'node:net';
import { HopelessError } from '../../jobs/job.ts';
import { LATE, within } from '../../waiting.ts';
import { SEND_MS_MAX, type Notification } from './message.ts';
import type { SmtpSettings } from './smtp-settings.ts';

const SUBJECT_LENGTH_MAX = 200;
/** Each step has `SEND_MS_MAX`, and this bounds a server that drips its answers. */
const MAIL_MS_MAX = 3 * SEND_MS_MAX;

function bodyOf({ text, alert }: Notification): string {
  const facts = {
    Device: alert.device,
    Sensor: alert.sensor,
    Severity: alert.severity,
    Since: alert.since,
    Fired: alert.firedAt,
    Resolved: alert.resolvedAt && `${alert.resolvedAt} (${alert.resolution})`,
    Rule: alert.rule,
    Alert: alert.id,
  };
  const lines = Object.entries(facts).flatMap(([label, fact]) =>
    fact === null ? [] : `${label}: ${fact.replace(/\p{Cc}+/gu, ' ')}`,
  );
  return `${text}\n\n${lines.join('\n')}\n`;
}

/** A server may quote the command that it refuses, and a login holds the password in base64. */
function withoutPassword(text: string, username = '', password = ''): string {
  if (password === '') return text;
  const logins = [`\0${username}\0${password}`, password];
  const forms = [...logins.map((login) => Buffer.from(login).toString('base64')), password];
  return forms.reduce((shown, form) => shown.replaceAll(form, '***'), text);
}

export async function sendEmail(
  { host, port, isSecure, tls, username, password, from }: SmtpSettings,
  to: string,
  notification: Notification,
  signal: AbortSignal,
): Promise<void> {
  const { createTransport } = await import('nodemailer');
  signal.throwIfAborted();
  // The library has no way to break off a message, but it takes a socket.
  const socket = new Socket().on('error', () => {});
  const breakOff = (): void => void socket.destroy();
  signal.addEventListener('abort', breakOff);
  const transport = createTransport({
    ...{ host, port, socket, secure: isSecure, ignoreTLS: tls === 'off' },
    ...(username !== undefined && { auth: { user: username, pass: password } }),
    // A password goes in the clear only if the user has said so.
    requireTLS: username !== undefined && tls !== 'off',
    tls: { rejectUnauthorized: tls === 'on' },
    ...{ connectionTimeout: SEND_MS_MAX, greetingTimeout: SEND_MS_MAX, socketTimeout: SEND_MS_MAX },
  });
  const sending = transport.sendMail({
    from: { name: 'Tidewell', address: from },
    to: { name: '', address: to },
    subject: [...notification.text].slice(0, SUBJECT_LENGTH_MAX).join(''),
    text: bodyOf(notification),
    messageId: `<${notification.id}@${from.split('@')[1]}>`,
    headers: { 'Auto-Submitted': 'auto-generated' },
  });
  try {
    if ((await within(MAIL_MS_MAX, sending)) === LATE) throw new Error('it took too long');
  } catch (error) {
    const {
      message,
      code,
      responseCode = 0,
    } = error as Error & Record<'code' | 'responseCode', never>;
    // A refused login can be mended in the settings while the job waits.
    const Fault = responseCode >= 500 && code !== 'EAUTH' ? HopelessError : Error;
    const reason = withoutPassword(message, username, password);
    throw new Fault(`cannot send mail through ${host}:${port}: ${reason}`);
  } finally {
    signal.removeEventListener('abort', breakOff);
    breakOff();
  }
}
