/** The routes for supervisors and Prometheus. They ignore parameters, which some probes add. */
import Type from 'typebox';
import type { Resource } from '../context.ts';
import { createExposition } from '../exposition.ts';
import { problems } from '../problem.ts';

const tags = ['Operations'];
const status = (word: string, description: string): Type.TSchema =>
  Type.Object({ status: Type.String({ enum: [word] }) }, { description });

const healthSchema = {
  operationId: 'getHealth',
  tags,
  summary: 'Check that the process is alive',
  response: { 200: status('ok', 'It is, whatever the state of the store.') },
};

const readinessSchema = {
  operationId: 'getReadiness',
  tags,
  summary: 'Check that the store answers',
  response: { 200: status('ready', 'It has just answered a read.'), ...problems(503) },
};

const metricsSchema = {
  operationId: 'getMetrics',
  tags,
  summary: 'Read the metrics',
  response: {
    200: {
      description: "In Prometheus's text format.",
      content: { 'text/plain': { schema: Type.String() } },
    },
  },
};

export const operations: Resource = (app, { store, registry }, done) => {
  const exposition = createExposition(store, registry);
  app.get('/healthz', { schema: healthSchema }, () => ({ status: 'ok' }));
  app.get('/readyz', { schema: readinessSchema }, async () => {
    await store.ping();
    return { status: 'ready' };
  });
  app.get('/metrics', { schema: metricsSchema }, async (_request, reply) => {
    const text = await exposition();
    return reply.type(registry.contentType).send(text);
  });
  done();
};
