/** GET /devices: the registry's devices. */
import Type from 'typebox';
import type { DeviceRecord } from '../../services/store/store.ts';
import type { Resource } from '../context.ts';
import { Cursors } from '../cursor.ts';
import { formatTime } from '../format-time.ts';
import { FETCH_ROWS_MAX, fetchRows, listSchema, sendPage } from '../list.ts';
import { name, PAGE_LIMIT_DEFAULT, pagingParameters, parameters } from '../parameters.ts';
import { problems } from '../problem.ts';

const timeOrNull = (description: string): Type.TSchema =>
  Type.Unsafe({ type: ['string', 'null'], format: 'date-time', description });

const DeviceSchema = Type.Object({
  device: Type.String(),
  lastSeen: timeOrNull('When its last message arrived.'),
  tags: Type.Array(Type.String()),
  wrongClock: Type.Boolean({
    description: 'Whether its last message had a time before 2000 or more than a day ahead.',
  }),
  wrongClockAt: timeOrNull('When the last such message arrived.'),
});

const schema = {
  operationId: 'getDevices',
  tags: ['Devices'],
  summary: 'List devices',
  querystring: parameters({
    q: Type.Optional(name('Only devices whose name contains this, in any letter case.')),
    tag: Type.Optional(name('Only devices with this tag.')),
    ...pagingParameters,
  }),
  response: {
    200: listSchema(DeviceSchema, 'A page, by name.'),
    ...problems(400, 503),
  } as object,
};

async function* matching(
  chunks: AsyncIterable<DeviceRecord[]>,
  { q = '', tag }: { q?: string; tag?: string },
): AsyncGenerator<DeviceRecord[]> {
  const part = q.toLowerCase();
  const matches = ({ device, tags }: DeviceRecord): boolean =>
    device.toLowerCase().includes(part) && (tag === undefined || tags.includes(tag));
  for await (const chunk of chunks) yield chunk.filter(matches);
}

function toJson({ device, lastSeenMs, tags, wrongClock, wrongClockAtMs }: DeviceRecord): string {
  const lastSeen = lastSeenMs === undefined ? null : formatTime(lastSeenMs);
  const wrongClockAt = wrongClockAtMs === undefined ? null : formatTime(wrongClockAtMs);
  return JSON.stringify({ device, lastSeen, tags, wrongClock, wrongClockAt });
}

export const devices: Resource = (app, { store }, done) => {
  app.get('/devices', { schema }, async ({ query }, reply) => {
    const { q, tag, limit = PAGE_LIMIT_DEFAULT } = query;
    const cursors = new Cursors('devices', q, tag);
    const after = cursors.read(query.cursor, 1)?.[0];
    const pageRows = q || tag !== undefined ? FETCH_ROWS_MAX : fetchRows(limit);
    return sendPage(reply, {
      chunks: matching(store.devices({ after, pageRows }), query),
      limit,
      toJson,
      cursorAfter: ({ device }) => cursors.make([device]),
    });
  });
  done();
};
