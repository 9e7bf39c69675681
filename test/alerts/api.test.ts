/** Rules, alerts and notifications through the API. Messages go to a process that does not evaluate. */
import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { catchUp } from '../../services/alerts/catch-up.ts';
import { readSmtpSettings } from '../../services/alerts/notifications/smtp-settings.ts';
import { Watch } from '../../services/alerts/watch.ts';
import { API_TARGETS, startApi } from '../api/api.ts';
import { openStream } from '../live/stream.ts';
import { useDatabase } from '../store/targets.ts';
import { clientOf, eventually } from './client.ts';
import { startMailServer, startWebhooks } from './receivers.ts';

const HOT = { sensor: 't', condition: { type: 'above', threshold: 10 } };

describe.each(API_TARGETS)('$name', (target) => {
  const database = useDatabase(target);
  let first, second, url, api, send, hooks, mail;
  const hook = (path: string) => ({ type: 'webhook', url: hooks.url + path });
  const events = (path: string) => hooks.taken(path).map(({ event }) => event);
  const heard = (path: string, expected: string[]) =>
    eventually(() => expect(events(path)).toEqual(expected));

  beforeAll(async () => {
    hooks = await startWebhooks((path) => {
      if (path === '/flaky') return hooks.to(path).length === 0 ? 503 : 200;
      return path === '/dead' ? undefined : path === '/redirect' ? 307 : 204;
    });
    mail = await startMailServer();
    const server = `smtp://me:p@ss/word@127.0.0.1:${mail.port}?tls=unverified`;
    const smtp = readSmtpSettings(server, 'tidewell@example.com', []);
    first = await startApi(await database.open(), undefined, { smtp });
    api = clientOf((url = await first.app.listen({ host: '127.0.0.1', port: 0 })));
    await api.addRule({ ...HOT, device: 'takes the lease' });
    second = await startApi(await database.open());
    ({ send } = clientOf(await second.app.listen({ host: '127.0.0.1', port: 0 })));
  });
  afterAll(async () => {
    await Promise.all([first?.app.close(), second?.app.close()]);
    hooks?.close();
    mail?.close();
  });

  test('an alert fires, is acknowledged and resolves, and a stream follows it', async () => {
    const stream = await openStream(url, 'alerts=true&readings=false');
    const rule = await api.addRule({ ...HOT, device: 'oven', name: 'Hot', severity: 'critical' });
    await send('oven', { t: 11.5 });
    const [alert] = await api.until(rule, ['firing']);
    expect(alert).toMatchObject({ name: 'Hot', severity: 'critical', device: 'oven', value: 11.5 });
    expect(alert.message).toBe('t of oven is 11.5, above 10');
    await eventually(() => expect(stream.items('alert')).toEqual([alert]));
    const seen = await api.ok('POST', `alerts/${alert.id}/acknowledge`, { note: 'on it' });
    expect(await api.ok('POST', `alerts/${alert.id}/acknowledge`)).toEqual(seen);
    expect((await api.ok('GET', 'alerts?state=firing')).data).toEqual([seen]);
    await send('oven', { t: 9 });
    const [ended] = await api.until(rule, ['resolved']);
    expect(ended).toMatchObject({ id: alert.id, note: 'on it', resolution: 'recovered' });
    expect((await api.ok('GET', 'alerts?state=firing')).data).toEqual([]);
    await eventually(() => expect(stream.items('alert').at(-1)).toEqual(ended));
  });

  test.concurrent('backfill fires nothing, before or after the rule is made', async () => {
    await send('past', { ts: Date.now() - 3_600_000, t: 91 });
    const rule = await api.addRule({ ...HOT, device: 'past' });
    await send('past', { ts: Date.now() - 1_800_000, t: 92 });
    const payload = `time,t\n${new Date().toISOString()},93\n`;
    const upload = { method: 'POST', url: '/api/v1/imports?device=past', payload };
    const { id } = (await first.app.inject(upload)).json();
    await eventually(async () => expect((await api.ok('GET', `imports/${id}`)).state).toBe('done'));
    await send('past', { t: 94 });
    expect(await api.until(rule, ['firing'])).toMatchObject([{ value: 94 }]);
  });

  test.concurrent(
    'a present value counts, and its duration elapses with no more readings',
    async () => {
      await send('steady', { t: '12.50' });
      const rule = await api.addRule({ ...HOT, device: 'steady', for: '1s' });
      const [{ value, firedAt }] = await api.until(rule, ['firing']);
      expect(value).toBe(12.5);
      expect(Date.parse(firedAt) - Date.parse(rule.createdAt)).toBeGreaterThanOrEqual(1000);
    },
  );

  test.concurrent(
    'silence fires for a device and for a sensor, and a message ends it',
    async () => {
      const silence = { device: 'quiet', condition: { type: 'silence' }, for: '1s' };
      const rules = [await api.addRule(silence), await api.addRule({ ...silence, sensor: 't' })];
      await send('quiet', { t: 1 });
      for (const rule of rules) await api.until(rule, ['firing']);
      await send('quiet', { other: 1 });
      await api.until(rules[0], ['resolved', 'firing']);
      expect(await api.alertsOf(rules[1])).toMatchObject([{ state: 'firing', value: null }]);
      for (const { id } of rules) await api.ok('DELETE', `alert-rules/${id}`);
    },
  );

  test.concurrent('a rule on a tag follows the tag', async () => {
    await send('tag/a', { t: 11 });
    await send('tag/b', { t: 12 });
    await api.ok('PATCH', 'devices?device=tag/a', { tags: ['ovens'] });
    const rule = await api.addRule({ ...HOT, tag: 'ovens' });
    await api.until(rule, ['firing']);
    await api.ok('PATCH', 'devices?device=tag/a', { tags: [] });
    await api.ok('PATCH', 'devices?device=tag/b', { tags: ['ovens'] });
    expect(await api.until(rule, ['resolved', 'firing'])).toMatchObject([
      { device: 'tag/a', resolution: 'device_removed' },
      { device: 'tag/b', value: 12 },
    ]);
  });

  test.concurrent('a rule follows a renamed device, and a deleted one resolves', async () => {
    const rule = await api.addRule({ ...HOT, device: 'old' });
    await send('old', { t: 1 });
    await first.editor.make({ action: 'rename', device: 'old', heir: 'new' }, 30_000);
    expect(await api.ok('GET', `alert-rules/${rule.id}`)).toMatchObject({ device: 'new' });
    await send('new', { t: 11 });
    await api.until(rule, ['firing']);
    await api.ok('DELETE', 'devices?device=new');
    expect(await api.until(rule, ['resolved'])).toMatchObject([{ resolution: 'device_removed' }]);
  });

  test.concurrent('an edit ends an alert only if it changes what is watched', async () => {
    const rule = await api.addRule({ ...HOT, device: 'edited' });
    const route = `alert-rules/${rule.id}`;
    await send('edited', { t: 11 });
    await api.until(rule, ['firing']);
    await api.ok('PUT', route, { ...rule, name: 'Another name', for: '0m' });
    await api.ok('PUT', route, { ...rule, condition: { type: 'above', threshold: 5 } });
    await api.until(rule, ['resolved', 'firing']);
    await api.ok('DELETE', route);
    const alerts = await api.until(rule, ['resolved', 'resolved']);
    expect(alerts.map(({ resolution }) => resolution)).toEqual(['rule_changed', 'rule_removed']);
    expect((await api.call('GET', route)).body.code).toBe('unknown_alert_rule');
  });

  test.concurrent(
    'a webhook is signed, retried and in order, and its secret shows once',
    async () => {
      const rule = await api.addRule({ ...HOT, device: 'signed', notify: [hook('/flaky')] });
      const route = `alert-rules/${rule.id}`;
      const shown = await api.ok('PUT', route, await api.ok('GET', route));
      expect(shown.notify).toEqual([hook('/flaky')]);
      await send('signed', [{ t: 11 }, { t: 1 }]);
      await heard('/flaky', ['firing', 'resolved']);
      const key = Buffer.from(rule.notify[0].secret.replace('whsec_', ''), 'base64');
      const requests = hooks.to('/flaky');
      for (const { headers, body } of requests) {
        const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
        const digest = createHmac('sha256', key).update(signed).digest('base64');
        expect(headers['webhook-signature']).toBe(`v1,${digest}`);
      }
      expect(requests[0].body).toBe(requests[1].body);
      expect(JSON.stringify(await api.ok('GET', 'jobs?kind=webhook'))).not.toMatch(/whsec_|flaky/);
    },
  );

  test.concurrent('a mute holds notifications back until it ends', async () => {
    const rule = await api.addRule({ ...HOT, device: 'muted', notify: [hook('/muted')] });
    await api.ok('POST', `alert-rules/${rule.id}/mute`, { for: '1h' });
    await send('muted', [{ t: 11 }, { t: 1 }, { t: 12 }]);
    const [, alert] = await api.until(rule, ['resolved', 'firing']);
    const { mutedUntil } = await api.ok('POST', `alerts/${alert.id}/mute`, { for: '2h' });
    expect(mutedUntil > alert.mutedUntil).toBe(true);
    expect(await api.ok('DELETE', `alert-rules/${rule.id}/mute`)).toMatchObject({
      mutedUntil: null,
    });
    await send('muted', [{ t: 1 }, { t: 13 }]);
    await api.until(rule, ['resolved', 'resolved', 'firing']);
    await api.ok('DELETE', `alerts/${alert.id}/mute`);
    await heard('/muted', ['firing']);
    expect(hooks.taken('/muted')[0].alert.value).toBe(13);
  });

  test.concurrent("a mail goes to each address, and users' text adds no header", async () => {
    const notify = [{ type: 'email', to: ['a@example.com', 'nobody@example.com'] }];
    await api.addRule({ ...HOT, device: 'mailed', name: 'Hot\r\nBcc: b@example.com', notify });
    await send('mailed', { t: 11 });
    await eventually(async () => {
      const { data } = await api.ok('GET', 'jobs?kind=email');
      expect(data.map(({ state }) => state).sort()).toEqual(['done', 'failed']);
    });
    expect(mail.mails).toMatchObject([{ to: ['a@example.com'], isSecure: true }]);
    expect(mail.mails[0].source).toMatch(/^Subject: \[warning\] Hot Bcc: b@example.com: t of/m);
    expect(mail.mails[0].source).not.toMatch(/^Bcc/im);
  });

  test.concurrent('a test says how each receiver answered, and follows no redirect', async () => {
    const notify = [hook('/test'), hook('/redirect'), { type: 'mqtt', topic: 'alerts' }];
    const { id } = await api.addRule({ ...HOT, device: 'tested', notify });
    expect((await api.ok('POST', `alert-rules/${id}/test`)).data).toMatchObject([
      { target: hooks.url, delivered: true },
      { delivered: false, error: expect.stringContaining('307') },
      { delivered: false, error: expect.stringContaining('has an MQTT broker') },
    ]);
    expect([events('/test'), hooks.to('/moved')]).toEqual([['test'], []]);
  });

  test('a failure between recording an alert and queuing its jobs loses and doubles nothing', async () => {
    const rule = await api.addRule({ ...HOT, device: 'torn', notify: [hook('/a'), hook('/b')] });
    const add = vi.spyOn(first.jobs, 'add').mockRejectedValueOnce(new Error('a crash'));
    await send('torn', { t: 11 });
    for (const path of ['/a', '/b']) await heard(path, ['firing']);
    expect(add).toHaveBeenCalledTimes(4);
    add.mockRestore();
    await send('torn', { t: 1 });
    for (const path of ['/a', '/b']) await heard(path, ['firing', 'resolved']);
    await api.until(rule, ['resolved']);
  });

  test('the end of an alert is not retained if another has fired since', async () => {
    const published: string[] = [];
    first.alerts.brokers.offer('a broker', ({ payload, retain }) => {
      const { event, alert } = JSON.parse(payload);
      published.push(`${event} ${alert.value} ${retain}`);
    });
    const notify = [{ type: 'mqtt', topic: 'siren', retain: true }];
    await api.addRule({ ...HOT, device: 'siren', notify });
    await send('siren', [{ t: 11 }, { t: 1 }, { t: 12 }]);
    await eventually(() => expect(published).toHaveLength(3));
    await send('siren', { t: 1 });
    const expected = ['firing 11 true', 'firing 12 true', 'resolved 11 false', 'resolved 12 true'];
    await eventually(() => expect(published.toSorted()).toEqual(expected));
  });

  test('what a broker has queued during an outage is backfill to the catch-up too', async () => {
    const nowMs = Date.now();
    const fired = async (device: string, listeningSinceMs: number) => {
      const values: unknown[] = [];
      const rule = { ...HOT, condition: { ...HOT.condition, hysteresis: 0 }, for: '0s' };
      const watch = new Watch(
        rule as never,
        device,
        {},
        {
          happened: (_, { firing, ending }) => ending ?? values.push(firing.value),
          changed() {},
        },
      );
      const sources = { store: second.store, backfillAfterMs: 300_000, listeningSinceMs };
      await catchUp(sources, watch, { fromMs: nowMs - 60 * 60_000, takesPresent: false });
      return values;
    };
    const ago = (minutes: number, t: number) => ({ ts: nowMs - minutes * 60_000, t });
    await send('queued', [ago(59.5, 11), ago(59, 1), ago(30, 12), ago(29, 1), ago(1, 13)]);
    await send('stale', ago(30, 12));
    expect([await fired('queued', nowMs), await fired('stale', nowMs)]).toEqual([[11, 13], []]);
    // If only the evaluation was held up, they may all have been live.
    expect(await fired('queued', 0)).toEqual([11, 12, 13]);
  });

  test('a process that has lost the lease can record nothing', async () => {
    const { states } = second.store.alerts;
    const row = { edition: 'e', device: 'd', alert: 'late', json: '{}' };
    expect(await states.write('a former holder', '{}', [row])).toBe(false);
    expect(await states.takeLease('a former holder', 'me')).toBe(false);
    expect(await states.firingIds()).not.toContain('late');
  });

  test('the history is paged, and pruned of all but what is firing', async () => {
    const all = (await api.ok('GET', 'alerts')).data;
    const ids = (alerts) => alerts.map(({ id }) => id);
    const firing = all.filter(({ state }) => state === 'firing');
    expect(all.length - firing.length).toBeGreaterThan(4);
    expect((await first.pages('alerts', { limit: 4 })).flat()).toEqual(all);
    expect((await first.pages('alerts', { limit: 2, state: 'firing' })).flat()).toEqual(firing);
    const from = all[3].firedAt;
    const recent = all.filter(({ firedAt }) => firedAt >= from);
    expect((await api.ok('GET', `alerts?from=${from}`)).data).toEqual(recent);
    expect((await api.ok('GET', `alerts?to=${from}`)).data).toEqual(all.slice(recent.length));
    await first.store.alerts.history.prune(3);
    const kept = all.filter(({ state }, at) => at < 3 || state === 'firing');
    expect(ids((await api.ok('GET', 'alerts')).data)).toEqual(ids(kept));
  });

  test.each([
    ['device', { tag: 'both' }],
    ['sensor', { sensor: undefined }],
    ['for', { for: '5 minutes' }],
    ['for', { condition: { type: 'silence' } }],
    ['condition.type', { condition: { type: 'over' } }],
    ['condition.threshold', { condition: { type: 'above', threshold: '10' } }],
    ['condition.high', { condition: { type: 'outside', low: 2, high: 1 } }],
    ['condition.hysteresis', { condition: { type: 'outside', low: 0, high: 2, hysteresis: 2 } }],
    ['condition.per', { condition: { type: 'rate', threshold: 1 } }],
    ['notify[0].url', { notify: [{ type: 'webhook', url: 'ftp://127.0.0.1/' }] }],
    ['notify[0].topic', { notify: [{ type: 'mqtt', topic: 'alerts/#' }] }],
    ['notify[0].to[0]', { notify: [{ type: 'email', to: ['a@example.com\nBcc: b@example.com'] }] }],
  ])('a fault in %s is named', async (parameter, fault) => {
    const { body } = await api.call('POST', 'alert-rules', {
      name: 'x',
      device: 'd',
      ...HOT,
      ...fault,
    });
    expect(body).toMatchObject({ status: 400, code: 'invalid_body', parameter });
  });

  test('a receiver that hangs takes only a few slots, and the others get everything', async () => {
    const rule = await api.addRule({
      ...HOT,
      device: 'busy',
      notify: [hook('/dead'), hook('/alive')],
    });
    await send(
      'busy',
      Array.from({ length: 40 }, (_, at) => ({ t: at % 2 === 0 ? 11 : 1 })),
    );
    await api.until(rule, Array(20).fill('resolved'));
    await eventually(() => expect(hooks.taken('/alive')).toHaveLength(40));
    // Four from each process at most, and it takes a time-out of 10 s to free one of those.
    const times = hooks.to('/dead').map(({ ms }) => ms);
    expect(times.filter((ms) => ms < times[0] + 5000).length).toBeLessThanOrEqual(8);
    expect(new Set(hooks.taken('/alive').map(({ id }) => id)).size).toBe(40);
  });
});
