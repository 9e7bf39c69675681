/**
 * Request bodies of any length, read as the route asks for them. An upload may take as long as it
 * likes, so the server's limit on a request's time gives way to one on the time between its bytes.
 */
import type { Duplex } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { finishesWithin } from '../services/waiting.ts';
import { Problem } from './problem.ts';

const SILENCE_MS_MAX = 60_000;

const uploading = new WeakSet<object>();

/** Whether a connection's error is only that an upload on it is taking long. */
export function isLongUpload({ code }: NodeJS.ErrnoException, socket: Duplex): boolean {
  return code === 'ERR_HTTP_REQUEST_TIMEOUT' && uploading.has(socket);
}

/** Leaves the body unread for the routes of this plugin, whatever it is labelled. */
export function acceptUploads(app: FastifyInstance): void {
  app.addHook('onRequest', ({ raw: { headers } }, _reply, next) => {
    const isForm = /^multipart\//i.test(headers['content-type'] ?? '');
    delete headers['content-type'];
    const remedy = 'send the file itself as the body, as curl --data-binary @FILE does';
    next(isForm ? new Problem('bad_request', `the body is a form; ${remedy}`) : undefined);
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, next) => next(null));
}

async function* chunksOf({ raw }: FastifyRequest): AsyncGenerator<Buffer> {
  const chunks = raw.iterator({ destroyOnReturn: false }) as AsyncGenerator<Buffer>;
  try {
    for (;;) {
      const next = chunks.next().catch(() => {
        throw new Problem('bad_request', 'the upload broke off');
      });
      if (!(await finishesWithin(SILENCE_MS_MAX, next))) {
        raw.socket.destroySoon();
        throw new Problem('request_timeout', `the upload stalled for ${SILENCE_MS_MAX} ms`);
      }
      const chunk = await next;
      if (chunk.done) return;
      yield chunk.value;
    }
  } finally {
    await chunks.return(undefined);
  }
}

export async function withUpload<T>(
  request: FastifyRequest,
  use: (body: AsyncIterable<Buffer>, bytesAnnounced: number | undefined) => Promise<T>,
): Promise<T> {
  const { raw } = request;
  const { socket } = raw;
  uploading.add(socket);
  try {
    return await use(chunksOf(request), Number(raw.headers['content-length']) || undefined);
  } finally {
    uploading.delete(socket);
    // Many clients read no reply until they have sent everything.
    raw.resume();
  }
}
