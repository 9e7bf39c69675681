/** POST /ingest/<topic>: a message over HTTP, read by the same rules as one over MQTT. */
import Type from 'typebox';
import { MESSAGE_BYTES_MAX, type IngestOutcome } from '../../services/ingestion.ts';
import type { Resource } from '../context.ts';
import { parameters } from '../parameters.ts';
import { Problem, problems } from '../problem.ts';

/** Ingest retries a commit for ever, but an HTTP client wants an answer. */
export const COMMIT_WAIT_MS_MAX = 10_000;
const NO_PAYLOAD = Buffer.alloc(0);

const schema = {
  operationId: 'ingest',
  tags: ['Ingest'],
  summary: 'Send a message',
  description:
    'The body is the payload, read as an MQTT message on this topic would be, whatever its content ' +
    'type. The answer comes once its readings are on disk.',
  params: Type.Object({
    '*': Type.String({ description: 'The topic. It may contain slashes, such as `plant/oven`.' }),
  }),
  querystring: parameters({}),
  response: {
    200: Type.Object(
      { stored: Type.Integer({ description: 'The number of readings.' }) },
      { description: 'The readings are on disk.' },
    ),
    ...problems(400, 413, 422, 503),
  } as object,
};

async function withinDeadline(outcome: Promise<IngestOutcome>): Promise<IngestOutcome> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const detail =
        `the store has not confirmed the message in ${COMMIT_WAIT_MS_MAX / 1000} seconds; ` +
        'it may still be stored';
      reject(new Problem('store_unavailable', detail));
    }, COMMIT_WAIT_MS_MAX);
  });
  return Promise.race([outcome, deadline]).finally(() => clearTimeout(timer));
}

export const ingest: Resource = (app, { store, ingestion }, done) => {
  // Devices label payloads in any way, or in ways that Fastify refuses, so the label is dropped.
  app.addHook('onRequest', (request, _reply, next) => {
    delete request.raw.headers['content-type'];
    next();
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, next) => next(null, body));

  app.post('/ingest/*', { schema, bodyLimit: MESSAGE_BYTES_MAX }, async (request) => {
    const topic = request.params['*'];
    if (topic === '') {
      throw new Problem('bad_request', 'the topic is missing; post to /api/v1/ingest/<topic>');
    }
    if (!store.connected) {
      throw new Problem('store_unavailable', 'the store is unavailable, so nothing was stored');
    }
    const payload = (request.body as Buffer | undefined) ?? NO_PAYLOAD;
    const outcome = await withinDeadline(ingestion.submit(topic, payload));
    if (outcome.status === 'stored') return { stored: outcome.readings };
    const code = outcome.status === 'busy' ? 'ingest_busy' : 'unreadable_message';
    throw new Problem(code, outcome.reason);
  });
  done();
};
