/** GET /dead-letters: the messages that could not be read. */
import Type from 'typebox';
import type { DeadLetterKey, StoredDeadLetter } from '../../services/store/store.ts';
import type { Resource } from '../context.ts';
import { Cursors, instantFromPart, instantToPart, invalidCursor } from '../cursor.ts';
import { TimeSchema } from '../format-readings.ts';
import { formatTime } from '../format-time.ts';
import { listSchema, sendPage } from '../list.ts';
import { choice, PAGE_LIMIT_DEFAULT, pagingParameters, parameters } from '../parameters.ts';
import { problems } from '../problem.ts';

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

const DeadLetterSchema = Type.Object({
  id: Type.String({ format: 'uuid' }),
  ts: TimeSchema,
  topic: Type.String(),
  payload: Type.String({ description: 'As it came, in base64.' }),
  reason: Type.String({ description: 'Why it could not be read.' }),
});

const schema = {
  operationId: 'getDeadLetters',
  tags: ['Ingest'],
  summary: 'List the MQTT messages that could not be read',
  querystring: parameters({
    order: Type.Optional(choice(['desc', 'asc'], 'By arrival time.')),
    ...pagingParameters,
  }),
  response: {
    200: listSchema(DeadLetterSchema, 'A page. Large payloads make it shorter than `limit`.'),
    ...problems(400, 503),
  } as object,
};

function toKey([arrival, id]: [string, string]): DeadLetterKey {
  if (!UUID.test(id)) throw invalidCursor();
  return { arrival: instantFromPart(arrival), id };
}

function toJson({ id, arrival, topic, payload, reason }: StoredDeadLetter): string {
  const ts = formatTime(arrival.ms, arrival.nanos);
  return JSON.stringify({ id, ts, topic, payload: payload.toString('base64'), reason });
}

export const deadLetters: Resource = (app, { store }, done) => {
  app.get('/dead-letters', { schema }, async ({ query }, reply) => {
    const { order = 'desc', limit = PAGE_LIMIT_DEFAULT } = query;
    const cursors = new Cursors('dead-letters', order);
    const position = cursors.read(query.cursor, 2);
    return sendPage(reply, {
      chunks: store.deadLetters({ order, after: position && toKey(position) }),
      limit,
      toJson,
      cursorAfter: ({ arrival, id }) => cursors.make([instantToPart(arrival), id]),
    });
  });
  done();
};
