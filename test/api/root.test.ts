import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { PROBLEM_STATUS } from '../../api/problem.ts';
import { API_TARGETS, expectProblem, useApi } from './api.ts';

describe.each(API_TARGETS)('the routes at the root on $name', (target) => {
  const api = useApi(target);

  test('health, readiness and metrics answer', async () => {
    expect((await api.app.inject('/healthz?probe=1')).json()).toEqual({ status: 'ok' });
    expect((await api.app.inject('/readyz')).json()).toEqual({ status: 'ready' });
    await api.post('private/topic', '1');
    const { body } = await api.app.inject('/metrics');
    expect(body).toContain('_count{method="POST",route="/api/v1/ingest/*",status="200"} 1');
    expect(body).not.toContain('private');
  });

  test('a wrong route or method is a problem too', async () => {
    expectProblem(await api.get('reading'), 404, 'unknown_route', '/api/v1/reading');
    const reply = await api.get('ingest/a');
    expectProblem(reply, 405, 'method_not_allowed', 'POST');
    expect(reply.headers.allow).toBe('POST');
    const asJson = { payload: 'ON', headers: { 'content-type': 'application/json' } };
    const put = await api.app.inject({ method: 'PUT', url: '/api/v1/ingest/a', ...asJson });
    expectProblem(put, 405, 'method_not_allowed', 'POST');
    const astray = await api.app.inject({ method: 'POST', url: '/ingest/a', ...asJson });
    expectProblem(astray, 404, 'unknown_route', '/ingest/a');
  });

  test('the OpenAPI file has every route', async () => {
    const { info, paths, components } = (await api.app.inject('/openapi.json')).json();
    expect(info.version).toBe('1.2.3');
    const served = [
      ...api.app.printRoutes({ commonPrefix: false }).matchAll(/ (api\S+) \((.*)\)/g),
    ];
    expect(served.length).toBeGreaterThan(10);
    for (const [, path, methods] of served) {
      const wanted = methods
        .toLowerCase()
        .split(', ')
        .filter((method) => method !== 'head');
      const described = Object.keys(paths[`/${path.replace(/:(\w+)/g, '{$1}')}`] ?? {});
      expect(described.sort(), path).toEqual(wanted.sort());
    }
    const others = ['/api/v1/mappings/{id}', '/write', '/healthz', '/readyz', '/metrics'];
    expect(Object.keys(paths)).toEqual(expect.arrayContaining(others));
    const { parameters, responses } = paths['/api/v1/readings'].get;
    expect(parameters.filter((p) => p.required).map((p) => p.name)).toEqual(['device', 'sensor']);
    expect(responses[404].content['application/problem+json'].schema.$ref).toBe(
      '#/components/schemas/Problem',
    );
    expect(components.schemas.Problem.required).toContain('detail');
    expect(paths['/api/v1/ingest/{topic}'].post.parameters).toMatchObject([
      { name: 'topic', in: 'path' },
    ]);
  });

  test('every file of the docs is served from here', async () => {
    const page = await api.app.inject('/docs');
    const links = [...page.body.matchAll(/(?:src|href)="([^"]+)"/g)].map(([, link]) => link);
    expect(links.length).toBeGreaterThan(2);
    for (const link of links) {
      const url = new URL(link, 'http://localhost/docs');
      expect(url.host).toBe('localhost');
      expect((await api.app.inject(url.pathname)).statusCode).toBe(200);
    }
  });
});

test('docs/api.md lists every error code with its status', () => {
  const text = readFileSync(new URL('../../docs/api.md', import.meta.url), 'utf8');
  const rows = [...text.matchAll(/^\| (\d{3}) +\| `(\w+)`/gm)];
  expect(Object.fromEntries(rows.map(([, status, code]) => [code, +status]))).toEqual(
    PROBLEM_STATUS,
  );
});
