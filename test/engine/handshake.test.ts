import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { openDatabase } from './database.ts';

const [ERROR, OPTIONS, SUPPORTED, QUERY] = [0x00, 0x05, 0x06, 0x07];

/** Sends one frame on stream 7 of a new connection, and gives the reply. */
async function exchange(port, version, opcode, body = Buffer.alloc(0), length = body.length) {
  const socket = connect(port, '127.0.0.1');
  const header = Buffer.from([version, 0, 0, 7, opcode, 0, 0, 0, 0]);
  header.writeUInt32BE(length, 5);
  socket.write(Buffer.concat([header, body]));
  const [reply] = await once(socket, 'data');
  socket.destroy();
  expect([...reply.subarray(0, 4)]).toEqual([0x84, 0, 0, 7]);
  return { opcode: reply[4], code: reply.readInt32BE(9), text: reply.toString('latin1', 9) };
}

test.each([0x42, 5, 3])('version %i is refused in the words that drivers know', async (version) => {
  const db = await openDatabase();
  expect(await exchange(db.port(), version, OPTIONS)).toEqual({
    opcode: ERROR,
    code: 0x0a,
    text: expect.stringContaining('Invalid or unsupported protocol version'),
  });
});

test('SUPPORTED and system.local advertise the extensions', async () => {
  const db = await openDatabase();
  const { opcode, text } = await exchange(db.port(), 4, OPTIONS);
  expect(opcode).toBe(SUPPORTED);
  expect(text).toContain('TIDEWELL_PACKED\x00\x01\x00\x011');
  expect(text).toContain('TIDEWELL_BYPASS_CACHE');
  expect(await db.rows('SELECT packed_versions FROM system.local')).toEqual([[[1]]]);
});

test('a frame that breaks the protocol gets an error, and the engine goes on', async () => {
  const db = await openDatabase();
  const query = Buffer.from('\0\0\0\x05USE k\0\x01\0', 'latin1');
  const replies = await Promise.all([
    exchange(db.port(), 4, QUERY, query),
    exchange(db.port(), 4, QUERY, query.subarray(0, 6)),
    exchange(db.port(), 4, 0x7f),
    exchange(db.port(), 4, QUERY, Buffer.alloc(0), 2 ** 31),
  ]);
  const causes = ['STARTUP must come first', 'ends too early', 'opcode 0x7f', 'past the limit'];
  expect(replies).toEqual(
    causes.map((cause) => ({ opcode: ERROR, code: 0x0a, text: expect.stringContaining(cause) })),
  );
  expect(await db.rows('SELECT key FROM system.local')).toEqual([['local']]);
});
