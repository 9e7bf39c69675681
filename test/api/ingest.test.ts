import { describe, expect, test } from 'vitest';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

describe.each(API_TARGETS)('POST /ingest on $name', (target) => {
  const api = useApi(target);
  const latest = async (device) => (await api.get('latest', { device })).json().data;

  test.each([
    undefined,
    'application/json',
    'text/plain; charset=utf-16',
    'application/x-www-form-urlencoded',
    'multipart/form-data',
    'nonsense;;',
  ])('takes a payload labelled %s, or an empty one', async (type) => {
    const headers = type ? { 'content-type': type } : {};
    const value = `sent as ${type}`;
    const reply = await api.post('typed', JSON.stringify({ a: value, b: 2 }), headers);
    expect(reply.json()).toEqual({ stored: 2 });
    expect((await latest('typed'))[0].value).toBe(value);
    expect((await api.post('typed', '', headers)).json()).toEqual({ stored: 0 });
  });

  test.each([
    ['hall%201/%C3%B6ven', 'hall 1/öven'],
    ['a%2Fb', 'a/b'],
    ['100%25/%2541', '100%/%41'],
    ['what%3F;x=1', 'what?;x=1'],
    ['n'.repeat(1_000), 'n'.repeat(1_000)],
  ])('decodes the topic (%#)', async (path, device) => {
    await api.post(`${path}/temp`, '21.5');
    expect(await latest(device)).toMatchObject([{ device, sensor: 'temp', value: 21.5 }]);
  });

  test('takes 1 MiB and no more', async () => {
    expect((await api.post('big/text', 'x'.repeat(2 ** 20))).json()).toEqual({ stored: 1 });
    expectProblem(await api.post('big/text', 'x'.repeat(2 ** 20 + 1)), 413, 'message_too_large');
  });

  test('refuses what it cannot read, and keeps nothing of it', async () => {
    expectProblem(await api.post('bad', '{"a":1,'), 422, 'unreadable_message', 'JSON');
    expectProblem(await api.post('bad', Buffer.of(0xff, 0xfe)), 422, 'unreadable_message');
    expectProblem(await api.post('bad?qos=1', '1'), 400, 'unknown_parameter', 'qos');
    expectProblem(await api.post('bad%ff', '1'), 400, 'bad_request', 'percent');
    expectProblem(await api.post('', '1'), 400, 'bad_request', 'topic');
    expectProblem(await api.get('latest', { device: 'bad' }), 404, 'unknown_device');
    expect((await api.get('dead-letters')).json().data).toEqual([]);
  });
});
