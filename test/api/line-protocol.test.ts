import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { LINES_BYTES_MAX } from '../../api/line-bodies.ts';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

const T = 1773130500000;
const GZIP = { 'content-encoding': 'gzip' };

describe.each(API_TARGETS)("InfluxDB's write routes on $name", (target) => {
  const api = useApi(target);
  const post = (url, payload, headers = {}) =>
    api.app.inject({ method: 'POST', url, payload, headers });
  const readings = async (device) => (await api.pages('readings', { device, sensor: 'v' })).flat();

  test.each([
    ['/write?db=t&rp=&consistency=any', `${T}000001`, '2026-03-10T08:15:00.000000001Z'],
    ['/write?precision=u', `${T}001`, '2026-03-10T08:15:00.000001Z'],
    ['/write?precision=m', `${T / 60_000}`, '2026-03-10T08:15:00.000Z'],
    ['/api/v2/write?org=o&bucket=b&precision=ms', `${T + 1}`, '2026-03-10T08:15:00.001Z'],
    ['/api/v2/write?precision=s', `${T / 1000}`, '2026-03-10T08:15:00.000Z'],
  ])('%s', async (url, time, ts) => {
    const headers = { ...GZIP, 'content-type': 'application/json' };
    const reply = await post(url, gzipSync(`m,at=${time} v=1 ${time}\n`), headers);
    expect(reply.statusCode).toBe(204);
    const [reading] = await readings(`m,at=${time}`);
    expect(reading.ts.replace(/0*Z/, '')).toBe(ts.replace(/0*Z/, ''));
    expect((await api.get('devices', { tag: `at=${time}` })).json().data).toHaveLength(1);
  });

  test('a batch may be larger than a message, and have more fields', async () => {
    const lines = Array.from(
      { length: 12_000 },
      (_, i) => `big,pad=${'x'.repeat(90)} v=${i} ${T + i}`,
    );
    expect((await post('/write', lines.join('\n'))).statusCode).toBe(204);
    expect(await readings(`big,pad=${'x'.repeat(90)}`)).toHaveLength(12_000);
  });

  test('a bad line becomes a dead letter, since its sender drops the batch', async () => {
    const reply = await post('/write', `part v=1 ${T}\npart v=hot\npart v=2 ${T + 1}`);
    expectProblem(reply, 400, 'bad_request', 'line 2');
    expect(reply.json().error).toMatch(/^partial write: 2 readings were stored/);
    expect(await readings('part')).toHaveLength(2);
    const letters = (await api.get('dead-letters')).json().data;
    expect(letters.map(({ payload }) => atob(payload))).toEqual(['part v=hot']);
  });

  test('what no retry can mend is a 4xx, and gzip is bounded', async () => {
    expectProblem(await post('/write', '{"a":1}'), 400, 'bad_request', 'unable to parse line 1');
    expectProblem(await post('/write', 'm v=1', GZIP), 400, 'bad_request', 'gzip');
    expectProblem(await post('/write', 'm v=1', { 'content-encoding': 'br' }), 400, 'bad_request');
    expectProblem(await post('/write?precision=d', 'm v=1'), 400, 'invalid_parameter', 'precision');
    const huge = gzipSync(Buffer.alloc(LINES_BYTES_MAX + 1, '\n'));
    for (let i = 0; i < 3; i++) {
      expectProblem(await post('/write', huge, GZIP), 413, 'message_too_large', 'batch_size');
    }
    expect((await post('/write', '')).statusCode).toBe(204);
  });

  test('what a retry can mend is a 503', async () => {
    const connected = vi.spyOn(api.store, 'connected', 'get').mockReturnValue(false);
    const reply = await post('/api/v2/write', 'm v=1');
    connected.mockRestore();
    expectProblem(reply, 503, 'store_unavailable');
    expect(reply.headers['retry-after']).toBeDefined();
  });

  test('clients may ping and create their database, but not query', async () => {
    expect((await api.app.inject('/ping')).statusCode).toBe(204);
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    const created = await post('/query', 'q=CREATE+DATABASE+%22telegraf%22', form);
    expect(created.json()).toEqual({ results: [{ statement_id: 0 }] });
    expectProblem(await api.app.inject('/query?q=SELECT+1'), 400, 'bad_request', 'readings');
  });
});
