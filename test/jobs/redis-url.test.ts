import { expect, test } from 'vitest';
import { loadSettings } from '../../services/settings.ts';

const read = (url: string) => loadSettings({ TIDEWELL_REDIS_URL: url }).redis;

test.each([
  ['redis://cache', { name: 'redis://cache:6379', db: 0, isTls: false, password: undefined }],
  ['rediss://ann:p%40ss@[::1]:7000/3', { host: '::1', db: 3, isTls: true, password: 'p@ss' }],
  ['redis://:a/b#c@d:e@cache/', { host: 'cache', username: undefined, password: 'a/b#c@d:e' }],
  ['valkey://secret@cache', { name: 'redis://cache:6379', password: 'secret' }],
])('reads %s', (url, address) => expect(read(url)).toMatchObject(address));

test.each([
  'http://:secret@cache',
  'redis://:secret@cache:0',
  'redis://:secret@cache/jobs',
  'redis://ann:secret',
  'redis://:secret%@cache',
])('refuses %s without quoting it', (url) => {
  expect(() => read(url)).toThrow(/^TIDEWELL_REDIS_URL (?!.*secret)/);
});
