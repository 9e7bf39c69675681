/** What a notification says, whichever way it goes. */
import { randomUUID } from 'node:crypto';
import type { Alert } from '../alert.ts';
import type { Rule } from '../rule.ts';

/** How every notification begins, by which ingest knows one that comes back from a broker. */
const START = '{"tidewell":"alert",';
/** For a receiver to answer. */
export const SEND_MS_MAX = 10_000;

/** A job's input. The rest of its destination is looked up in the rule, for each attempt. */
export interface Delivery {
  readonly key: string;
  readonly alert: Alert;
}

export interface Notification {
  /** The same for each attempt, so that a receiver can tell a repeat. */
  readonly id: string;
  readonly event: Alert['state'] | 'test';
  /** One line for people. Chat services show a member of this name. */
  readonly text: string;
  readonly alert: Alert;
}

export function deliveryId({ key, alert }: Delivery, state = alert.state): string {
  return `${alert.id}-${state}-${key}`;
}

function summary(label: string, { name, message }: Alert): string {
  return `[${label}] ${name}: ${message}`.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ');
}

export function notificationOf(delivery: Delivery): Notification {
  const { alert } = delivery;
  const text = summary(alert.state === 'firing' ? alert.severity : 'resolved', alert);
  return { id: deliveryId(delivery), event: alert.state, text, alert };
}

export function testNotification({ id: rule, name, severity, device, sensor }: Rule): Notification {
  const [id, now] = [randomUUID(), new Date().toISOString()];
  const alert: Alert = {
    ...{ id, rule, name, severity, device: device ?? 'test', sensor: sensor ?? null },
    ...{ message: 'this is a test, and nothing has fired', value: null, state: 'firing' },
    ...{ since: now, firedAt: now, resolvedAt: null, resolution: null },
    ...{ acknowledgedAt: null, note: null, mutedUntil: null },
  };
  return { id, event: 'test', text: summary('test', alert), alert };
}

export function toJson(notification: Notification): string {
  // Slack and its kin read <!channel> and <url|label> in `text`, which a device's name must not set off.
  const text = notification.text.replaceAll('<', '‹').replaceAll('>', '›');
  return START + JSON.stringify({ ...notification, text }).slice(1);
}

export function isNotification(payload: Buffer): boolean {
  // Most messages fail on one byte, with no string made.
  const isLikely = payload[START.length - 1] === START.charCodeAt(START.length - 1);
  return isLikely && payload.toString('latin1', 0, START.length) === START;
}
