import { expect, test } from 'vitest';
import { loadSettings } from '../../services/settings.ts';

const load = (url, topics?, port?) =>
  loadSettings({ TIDEWELL_MQTT_URL: url, TIDEWELL_MQTT_TOPICS: topics, TIDEWELL_MQTT_PORT: port });

test('URLs are read as people paste them', () => {
  const urls = 'tcp://u%40x:p,a/s#s?@w:d@One, wss://[::1]/mqtt?version=3.1.1&share=on&clientId=me';
  expect(load(urls).outside).toMatchObject({
    topics: ['#'],
    brokers: [
      { name: 'mqtt://one:1883', username: 'u@x', password: 'p,a/s#s?@w:d', version: undefined },
      {
        name: 'wss://[::1]:443',
        host: '::1',
        path: '/mqtt',
        version: 4,
        share: true,
        clientId: 'me',
      },
    ],
  });
});

test('the built-in broker gives way unless its port is set', () => {
  const only = [load('mqtt://a'), load('mqtt://a', '', '1883'), load('')].map((s) => s.outsideOnly);
  expect(only).toEqual([true, undefined, undefined]);
});

test.each([
  ['u:secret@host:1883', 'does not begin'],
  ['http://u:secret@host', 'does not begin'],
  ['mqtt://u:secret', 'no valid host'],
  ['mqtt://u:secret@host:99999', 'no valid host'],
  ['mqtt://u:secret@a,b', 'no valid host'],
  ['mqtt://u:secret@a,v:secret@b', 'not one URL'],
  ['mqtt://u:secret%@host', '%25'],
  ['mqtt://u:secret@host/plant', 'TIDEWELL_MQTT_TOPICS'],
  ['mqtt://host?password=secret', 'none of clientId'],
  ['mqtt://host?keepalive=secret', 'bad keepalive'],
  ['mqtt://a,mqtt://u:secret@A:1883', 'in URL 2, repeats'],
])('%s is refused without being shown', (url, cause) => {
  expect(() => load(url)).toThrow(cause);
  expect(() => load(url)).toThrow(/^TIDEWELL_MQTT_URL(?!.*secret)/);
});

test('filters must be valid, whole and apart', () => {
  const filters = ['#', '$SYS/#'];
  expect(load('mqtt://a', filters.join(' , ')).outside.topics).toEqual(filters);
  expect(() => load('mqtt://a', 'a/#/b')).toThrow('after a #');
  expect(() => load('mqtt://a', 'a/+b')).toThrow('text after');
  expect(() => load('mqtt://a', 'plant/')).toThrow('in quotes');
  expect(() => load('mqtt://a', 'a/+,$share/g/+/b')).toThrow('overlaps "a/+"');
  expect(() => load('', 'a/#')).toThrow('set TIDEWELL_MQTT_URL too');
});
