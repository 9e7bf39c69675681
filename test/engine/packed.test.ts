/** Frames are built here from docs/packed.md alone, not with the store's writer. */
import { expect, test } from 'vitest';
import { INVALID, openDatabase, refusal } from './database.ts';

const [ABSENT, CONSTANT, PLAIN, SPARSE, DICTIONARY] = [0, 1, 2, 3, 4];
const INSERT = 'INSERT INTO k.t (p, c, state, v, note) PACKED ?';

const part = (array) => {
  const bytes = Buffer.from(array.buffer, array.byteOffset, array.byteLength);
  return Buffer.concat([bytes], Math.ceil(bytes.length / 8) * 8);
};
const ints = (...values) => part(Int32Array.from(values));
const doubles = (...values) => part(Float64Array.from(values));
const texts = (ends, text) => Buffer.concat([ints(...ends), part(Buffer.from(text, 'latin1'))]);
const column = (layout, count, ...parts) => Buffer.concat([ints(layout, count), ...parts]);
const frame = (rows, columns, version = 1) =>
  Buffer.concat([ints(version | (columns.length << 16), rows), ...columns]);

const COLUMNS = [
  column(CONSTANT, 1, ints(7)),
  column(PLAIN, 3, ints(2, -1, 0)),
  column(DICTIONARY, 2, part(Uint8Array.of(1, 0, 1)), texts([2, 5], 'onoff')),
  column(SPARSE, 2, ints(0, 2), doubles(2.5, -0)),
  column(ABSENT, 0),
];

async function open(options = '') {
  const db = await openDatabase();
  await db.run(`CREATE TABLE k.t (p int, c int, state text, v double, note text,
    PRIMARY KEY (p, c)) ${options}`);
  return db;
}

test.each(['', 'WITH write_times = false'])('every layout makes ordinary rows %s', async (it) => {
  const db = await open(it);
  await db.run("INSERT INTO k.t (p, c, v, note) VALUES (7, -1, 9, 'kept')");
  await db.run(`${INSERT} USING TTL 1000`, [frame(3, COLUMNS)]);
  await db.crash();
  expect(await db.rows('SELECT c, state, v, note FROM k.t WHERE p = 7')).toEqual([
    [-1, 'on', 9, 'kept'],
    [0, 'off', -0, null],
    [2, 'off', 2.5, null],
  ]);
  const ttls = await db.rows('SELECT TTL(state), TTL(v) FROM k.t WHERE p = 7 AND c = -1');
  expect(ttls).toEqual([[expect.toSatisfy((ttl) => ttl > 900 && ttl <= 1000), null]]);
});

test('a packed select gives a frame a page', async () => {
  const db = await open();
  await db.run(INSERT, [frame(3, COLUMNS)]);
  const query = 'SELECT PACKED c, state, note FROM k.t WHERE p = ? ORDER BY c DESC BYPASS CACHE';
  const [off, on] = [texts([3], 'off'), texts([2], 'on')].map((it) => column(CONSTANT, 1, it));
  expect(await db.rows(query, [7], 2)).toEqual([
    [frame(2, [column(PLAIN, 2, ints(2, 0)), off, column(ABSENT, 0)])],
    [frame(1, [column(CONSTANT, 1, ints(-1)), on, column(ABSENT, 0)])],
  ]);
  expect(await db.rows(query, [8])).toEqual([]);
});

test('a bad frame is refused with its cause, and takes its whole batch with it', async () => {
  const db = await open();
  const replacing = (at, replacement) => frame(3, COLUMNS.with(at, replacement));
  const huge = column(CONSTANT, 1, texts([100], 'x'.repeat(100)));
  const cases = {
    'version 2': frame(3, COLUMNS, 2),
    'has 4 columns': frame(3, COLUMNS.slice(1)),
    'ends too early': frame(3, COLUMNS).subarray(0, -8),
    'goes on after': Buffer.concat([frame(3, COLUMNS), ints(0)]),
    'past the limit': frame(2 ** 20 + 1, COLUMNS),
    'expands past': frame(2 ** 20, [COLUMNS[0], COLUMNS[0], huge, COLUMNS[4], COLUMNS[4]]),
    'every row needs a c': replacing(1, column(SPARSE, 1, ints(0), ints(1))),
    'no layout 9': replacing(1, column(9, 0)),
    'cannot have 2 values': replacing(1, column(PLAIN, 2, ints(1, 2))),
    'not in the dictionary': replacing(1, column(DICTIONARY, 1, ints(0x0100), ints(1))),
    'out of order': replacing(3, column(SPARSE, 2, ints(1, 1), doubles(1, 2))),
    'offsets do not rise': replacing(4, column(PLAIN, 3, texts([2, 1, 3], 'abc'))),
    'note: it is not valid UTF-8': replacing(4, column(CONSTANT, 1, texts([1], '\xff'))),
  };
  for (const [cause, bytes] of Object.entries(cases)) {
    const good = { query: 'INSERT INTO k.t (p, c) VALUES (?, ?)', params: [1, 1] };
    const batch = db.batch([good, { query: INSERT, params: [bytes] }]);
    await expect(batch, cause).rejects.toMatchObject(refusal(INVALID, cause));
  }
  expect(await db.rows('SELECT * FROM k.t')).toEqual([]);
});
