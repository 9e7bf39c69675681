/** The broker's topic tree and WebSocket reader, against plain models. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseFilter, TopicTree } from '../../ingest/broker/topic-tree.ts';
import { frameHeader, FrameReader, Opcode } from '../../ingest/broker/websocket-frames.ts';

const RUNS = { seed: 20260101, numRuns: 200 };
const names = (...levels) =>
  fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 4 }).map((all) => all.join('/'));

function matches(filter: string, topic: string): boolean {
  if (topic.startsWith('$') && /^[#+]/.test(filter)) return false;
  const pattern = filter.replaceAll('$', '\\$').replaceAll('+', '[^/]*');
  return new RegExp(`^${pattern.replace('/#', '(/.*)?').replace('#', '.*')}$`).test(topic);
}

/** Holds the first half of the names, after it has held them all. */
function treeOf(all: string[]) {
  const tree = new TopicTree<string>();
  const kept = all.slice(0, Math.ceil(all.length / 2));
  for (const name of all) tree.set(name.split('/'), name);
  for (const name of all.slice(kept.length)) tree.delete(name.split('/'));
  return { tree, kept };
}

test('a tree matches as the rules say, both ways, and gives all its memory back', () => {
  const topics = fc.uniqueArray(names('a', 'b', '', '$a'), { size: 'medium' });
  const filter = names('a', '', '$a', '+', '#').filter((text) => parseFilter(text) !== undefined);
  fc.assert(
    fc.property(topics, fc.uniqueArray(filter, { size: 'medium' }), (topics, filters) => {
      const [ofTopics, ofFilters] = [treeOf(topics), treeOf(filters)];
      expect(topics.map((topic) => ofFilters.tree.matchingTopic(topic).sort())).toEqual(
        topics.map((topic) => ofFilters.kept.filter((one) => matches(one, topic)).sort()),
      );
      expect(
        filters.map((one) => [...ofTopics.tree.matchingFilter(one.split('/'))].sort()),
      ).toEqual(filters.map((one) => ofTopics.kept.filter((topic) => matches(one, topic)).sort()));
      for (const name of ofTopics.kept) ofTopics.tree.delete(name.split('/'));
      expect(ofTopics.tree.bytes).toBe(0);
    }),
    { ...RUNS, numRuns: 50 },
  );
});

function masked(opcode: number, payload: Uint8Array, isFinal = true): Buffer {
  const mask = [1, 2, 3, 0xff];
  const header = frameHeader(opcode, payload.length);
  if (!isFinal) header[0] &= 0x7f;
  header[1] |= 0x80;
  return Buffer.concat([header, Buffer.from(mask), payload.map((byte, at) => byte ^ mask[at & 3])]);
}

test('fragments, with pings between them and split anywhere, give the bytes that were sent', () => {
  const part = fc
    .tuple(fc.constantFrom(0, 1, 125, 126, 300), fc.uint8Array({ minLength: 3, maxLength: 3 }))
    .map(([length, fill]) => Buffer.alloc(length, fill));
  fc.assert(
    fc.property(
      fc.array(part, { minLength: 1 }),
      fc.integer({ min: 1, max: 400 }),
      (parts, step) => {
        const frames = parts.flatMap((payload, at) => [
          masked(at === 0 ? Opcode.binary : Opcode.continuation, payload, at === parts.length - 1),
          masked(Opcode.ping, Buffer.from(`${at}`)),
        ]);
        const close = masked(Opcode.close, Buffer.alloc(0));
        const wire = Buffer.concat([...frames, close, masked(Opcode.binary, Buffer.from('late'))]);
        const reader = new FrameReader();
        const read = [];
        for (let at = 0; at < wire.length; at += step)
          read.push(reader.read(wire.subarray(at, at + step)));
        expect(Buffer.concat(read).equals(Buffer.concat(parts))).toBe(true);
        expect([`${reader.ping}`, reader.ended, reader.fault]).toEqual([
          `${parts.length - 1}`,
          true,
          undefined,
        ]);
      },
    ),
    RUNS,
  );
});

test.each([
  ['is not masked', [0x82, 0]],
  ['has reserved bits', [0xc2, 0x80]],
  ['has the opcode 1', [0x81, 0x80]],
  ['has the opcode 0', [0x80, 0x80]],
  ['for control is long', [0x89, 0xfe]],
  ['is too long', [0x82, 0xff, ...Array(12).fill(0xff)]],
])('a frame that %s ends the stream, after the bytes before it', (cause, bytes) => {
  const reader = new FrameReader();
  const read = reader.read(
    Buffer.concat([masked(Opcode.binary, Buffer.from('good')), Buffer.from(bytes)]),
  );
  expect([`${read}`, reader.fault?.message]).toEqual(['good', expect.stringContaining(cause)]);
});
