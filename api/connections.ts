/** What the API does with a connection outside any request. */
import { maxHeaderSize, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { Problem, PROBLEM_STATUS, PROBLEM_TYPE, problemJson } from './problem.ts';

function problemOf({ code, message }: NodeJS.ErrnoException): Problem {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
    return new Problem('request_timeout', 'the request took too long to arrive');
  }
  if (code === 'HPE_HEADER_OVERFLOW') {
    const detail = `the URL and the headers may have at most ${maxHeaderSize} bytes together`;
    return new Problem('headers_too_large', detail);
  }
  const hint = 'a space in a URL must be written as %20';
  return new Problem('bad_request', `the request is not valid HTTP (${message}); ${hint}`);
}

/** Fastify's handler for bytes that never become a request. */
export function refuseConnection(error: NodeJS.ErrnoException, socket: Socket): void {
  if (socket.writable && error.code !== 'ECONNRESET') {
    const problem = problemOf(error);
    const status = PROBLEM_STATUS[problem.code];
    const body = problemJson(problem);
    socket.write(
      `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n` +
        `content-type: ${PROBLEM_TYPE}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
    );
  }
  socket.destroy();
}

/**
 * At a shutdown, closes each connection once it has no request under way. Node would wait for one
 * that has never been used, as browsers keep, and for one that is kept alive after its last reply.
 */
export function closeWhenIdle(app: FastifyInstance): void {
  const connections = new Map<Socket, { requests: number }>();
  let closing = false;
  const closeIfIdle = (socket: Socket): void => {
    if (closing && connections.get(socket)?.requests === 0) socket.destroySoon();
  };

  app.server.on('connection', (socket: Socket) => {
    connections.set(socket, { requests: 0 });
    socket.once('close', () => connections.delete(socket));
    closeIfIdle(socket);
  });
  app.server.on('request', ({ socket }, response) => {
    const connection = connections.get(socket);
    if (connection === undefined) return;
    connection.requests++;
    response.once('close', () => {
      connection.requests--;
      closeIfIdle(socket);
    });
  });
  app.addHook('preClose', (done) => {
    closing = true;
    for (const socket of connections.keys()) closeIfIdle(socket);
    done();
  });
}
