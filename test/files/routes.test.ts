import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectProblem, startApi } from '../api/api.ts';
import { DAY_MS, ENGINE_PACKED, newKeyspace, read, useDatabase } from '../store/targets.ts';
import { lines, useImports, utc } from './rig.ts';

const { api, post, run, finished, stored } = useImports();
const FILE = lines('time;t (°C)', '31.01.2024 10:00;21,5', 'broken;1');
const spooled = () => readdirSync(join(api.dataDir, 'imports'));

test('a report has the counts and what was detected, and a second import changes nothing', async () => {
  const first = await run(FILE, { device: 'twice' });
  expect(first.report).toMatchObject({
    ...{ state: 'done', error: null, rows: 1, readings: 1, skipped: 1, repeated: 0, tooOld: 0 },
    detected: { separator: ';', decimal: 'comma', timeFormat: 'dmy', zone: 'UTC', headerLine: 1 },
  });
  const second = await run(FILE, { device: 'twice' });
  expect(second.stored).toEqual({ 't (°C)': [[utc('2024-01-31 10:00'), 21.5]] });
  expect(second.report).toEqual({ ...first.report, id: second.report.id });
  expect((await api.store.findDevice('twice')).lastSeenMs).toBeUndefined();
  await expect.poll(spooled).toEqual([]);
});

test('the body is the file, whatever it is labelled, but not a form', async () => {
  const send = (type) => post('imports', FILE, { device: 'label' }, { 'content-type': type });
  for (const type of ['application/json', 'application/x-www-form-urlencoded', 'nonsense']) {
    const reply = await send(type);
    expect(reply.headers.location).toBe(`/api/v1/imports/${reply.json().id}`);
    expect((await finished(reply.json().id)).readings).toBe(1);
  }
  expectProblem(await send('multipart/form-data; boundary=x'), 400, 'bad_request', '--data-binary');
});

test('bad parameters are named at once', async () => {
  for (const [name, value] of Object.entries({
    ...{ tz: 'Mars/Base', timeFormat: 'soon', encoding: 'morse', decimal: 'dash', device: '' },
  })) {
    const reply = await post('imports', FILE, { device: 'd', [name]: value });
    expectProblem(reply, 400, 'invalid_parameter', name);
  }
  expectProblem(await post('imports', FILE), 400, 'missing_parameter', 'device');
  expectProblem(await api.get('imports/nothing'), 404, 'unknown_import');
  await expect.poll(spooled).toEqual([]);
});

test('a preview shows the first readings, and stores nothing', async () => {
  const preview = (await post('imports/preview', FILE, { device: 'seen', tz: ' 01:00' })).json();
  expect(preview).toMatchObject({
    complete: true,
    rows: 1,
    skipped: 1,
    detected: { zone: '+01:00' },
  });
  const ts = utc('2024-01-31 09:00');
  expect(preview.sample).toEqual([
    { line: 2, device: 'seen', sensor: 't (°C)', unit: '°C', ts, value: 21.5 },
  ]);
  expect(await api.store.findDevice('seen')).toBeUndefined();

  const ambiguous = await post('imports/preview', FILE.replace('31', '02'), { device: 'seen' });
  expectProblem(ambiguous, 422, 'unreadable_file');
  expect(ambiguous.json().parameter).toBe('timeFormat');
});

test('a preview looks only at the start of a large file', async () => {
  const file = gzipSync(`ts,note\n${`1700000000,${'x'.repeat(1000)}\n`.repeat(6000)}`);
  const { complete, rows, skipped, sample } = (
    await post('imports/preview', file, { device: 'd' })
  ).json();
  expect([complete, rows, skipped, sample.length]).toEqual([false, 4144, 0, 20]);
});

describe('over a socket', () => {
  async function begin(device: string) {
    if (!api.app.server.listening) await api.app.listen({ host: '127.0.0.1', port: 0 });
    const { port } = api.app.server.address();
    const path = `/api/v1/imports?device=${device}`;
    const call = request({ host: '127.0.0.1', port, path, method: 'POST', agent: false });
    const connected = once(api.app.server, 'connection');
    call.on('error', () => {}).write('time,a\n2024-01-31,1');
    await expect.poll(spooled).toHaveLength(1);
    return { call, socket: (await connected)[0] };
  }

  test('an upload that breaks off is not imported', async () => {
    (await begin('cut')).call.destroy();
    await expect.poll(spooled).toEqual([]);
    expect(await stored('cut')).toEqual({});
  });

  test("an upload may outlast the server's limit on a request", async () => {
    const { call, socket } = await begin('slow');
    const timeout = Object.assign(new Error(), { code: 'ERR_HTTP_REQUEST_TIMEOUT' });
    api.app.server.emit('clientError', timeout, socket);
    const [reply] = await once(call.end('5\n'), 'response');
    await finished(reply.resume().headers.location.split('/').at(-1));
    expect(await stored('slow')).toEqual({ a: [[utc('2024-01-31 00:00'), 15]] });
  });
});

describe("the store's limits", () => {
  const database = useDatabase(ENGINE_PACKED);

  async function importWith(options, payload: string) {
    const api = await startApi(await database.open({ keyspace: newKeyspace(), ...options }));
    onTestFinished(() => api.app.close());
    const url = '/api/v1/imports?device=d';
    const { id } = (await api.app.inject({ method: 'POST', url, payload })).json();
    const report = async () => (await api.get(`imports/${id}`)).json();
    await expect.poll(async () => (await report()).state).not.toBe('running');
    return { report: await report(), store: api.store };
  }

  test('readings older than the retention are counted, and not stored', async () => {
    const file = lines('ts,a,b', `${Date.now() - 9 * DAY_MS},1,2`, `${Date.now()},3,`);
    const { report, store } = await importWith({ retentionMs: DAY_MS }, file);
    expect(report).toMatchObject({ rows: 2, readings: 1, tooOld: 2 });
    expect(report.notes).toEqual([expect.stringContaining('TIDEWELL_RETENTION')]);
    expect(await read(store, 'd', 'a')).toMatchObject([{ value: 3 }]);
  });

  test('a file with too many sensors stores nothing', async () => {
    const file = lines('ts,a,b,c', '1700000000,1,2,', '1700000001,1,2,3');
    const { report, store } = await importWith({ maxSensors: 2 }, file);
    expect(report.error).toMatch(/line 3.*TIDEWELL_MAX_SENSORS/);
    expect(await store.findDevice('d')).toBeUndefined();
  });
});
