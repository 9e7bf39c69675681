import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ENGINE_PACKED } from '../store/targets.ts';
import { expectProblem, useApi } from './api.ts';

const api = useApi(ENGINE_PACKED);
const get = (url: string, headers = {}) => api.app.inject({ url, headers });

function put(name: string, content: string | Buffer): void {
  mkdirSync(join(api.webDir, 'assets'), { recursive: true });
  writeFileSync(join(api.webDir, name), content);
}

test('the page is checked at each visit, and says so if it is not built', async () => {
  expectProblem(await get('/'), 404, 'unknown_route', 'npm run build');
  put('index.html', 'one');
  const { body, headers } = await get('/?from=a-link');
  expect([body, headers['cache-control']]).toEqual(['one', 'no-cache']);
  expect((await get('/', { 'if-none-match': headers.etag })).statusCode).toBe(304);
  put('index.html', 'two');
  expect((await get('/', { 'if-none-match': headers.etag })).body).toBe('two');
});

test('assets are kept for ever, and compressed as far as the client takes it', async () => {
  put('assets/app-1a.js', 'plain');
  put('assets/app-1a.js.gz', gzipSync('plain'));
  const asset = (accepted: string) => get('/assets/app-1a.js', { 'accept-encoding': accepted });
  const zipped = await asset('br, gzip;q=0.5');
  expect(zipped.rawPayload).toEqual(gzipSync('plain'));
  expect(zipped.headers).toMatchObject({
    'content-type': 'text/javascript; charset=utf-8',
    'content-encoding': 'gzip',
    'cache-control': 'public, max-age=31536000, immutable',
    vary: 'accept-encoding',
  });
  for (const accepted of ['', 'gzip;q=0']) expect((await asset(accepted)).body).toBe('plain');
});

test('nothing but the assets is served, and none of it is in the OpenAPI file', async () => {
  put('beside.js', 'private');
  for (const name of ['..%2Fbeside.js', 'missing.js', 'app-1a.js.gz', '%00.js']) {
    const reply = await get(`/assets/${name}`);
    expectProblem(reply, 404, 'unknown_route');
    expect(reply.headers['cache-control']).toBeUndefined();
  }
  const paths = Object.keys((await get('/openapi.json')).json().paths);
  expect(paths.filter((path) => path === '/' || path.startsWith('/assets'))).toEqual([]);
});
