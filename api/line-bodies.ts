/**
 * Reads the bodies of line-protocol requests, gzipped or not. They are far larger than messages, and
 * a little gzip can stand for a lot, so each has a limit and all share a budget.
 */
import type { IncomingMessage } from 'node:http';
import { createGunzip } from 'node:zlib';
import { Problem, quoted } from './problem.ts';

/** Before and after gunzip. Telegraf's usual batch of 1,000 lines is a hundredth of this. */
export const LINES_BYTES_MAX = 32 * 1024 * 1024;
const HELD_BYTES_MAX = 2 * LINES_BYTES_MAX;

function tooLarge(): Problem {
  return new Problem(
    'message_too_large',
    `a write may have at most ${LINES_BYTES_MAX} bytes, before and after gunzip; ` +
      "send fewer lines at a time (Telegraf's metric_batch_size)",
  );
}

export class LineBodies {
  private heldBytes = 0;

  /** The body counts against the budget until `use` has settled. */
  async read<T>(request: IncomingMessage, use: (body: Buffer) => Promise<T>): Promise<T> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      await stream(request, (chunk) => {
        if (bytes + chunk.length > LINES_BYTES_MAX) return tooLarge();
        if (this.heldBytes + chunk.length > HELD_BYTES_MAX) {
          return new Problem('ingest_busy', 'too many large writes are under way');
        }
        bytes += chunk.length;
        this.heldBytes += chunk.length;
        chunks.push(chunk);
        return undefined;
      });
      return await use(Buffer.concat(chunks.splice(0)));
    } finally {
      this.heldBytes -= bytes;
    }
  }
}

/** Hands `take` the plain bytes, until it returns a problem. */
function stream(
  request: IncomingMessage,
  take: (chunk: Buffer) => Problem | undefined,
): Promise<void> {
  const encoding = request.headers['content-encoding']?.toLowerCase() || 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip') {
    throw new Problem(
      'bad_request',
      `the encoding ${quoted(encoding)} is unknown; use gzip or none`,
    );
  }
  return new Promise((resolve, reject) => {
    const gunzip = encoding === 'gzip' ? createGunzip() : undefined;
    let sentBytes = 0;
    let failed = false;
    const fail = (problem: Problem | undefined): void => {
      if (problem === undefined || failed) return;
      failed = true;
      // The rest is read and dropped, since a client that cannot finish sending sees no answer.
      request.unpipe().resume();
      gunzip?.destroy();
      reject(problem);
    };
    request.on('error', () => fail(new Problem('bad_request', 'the body was cut short')));
    request.on('data', (chunk: Buffer) => {
      if ((sentBytes += chunk.length) > LINES_BYTES_MAX && !failed) fail(tooLarge());
    });
    gunzip?.on('error', ({ message }) => {
      fail(new Problem('bad_request', `the body is not valid gzip: ${message}`));
    });
    (gunzip ? request.pipe(gunzip) : request)
      .on('data', (chunk: Buffer) => failed || fail(take(chunk)))
      .on('end', resolve);
  });
}
