/** Each short cut of the engine and of its packed reader, beside the plain way to the same rows. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FrameWriter } from '../../services/store/packed/frame-writer.ts';
import { pagesOf } from '../../services/store/packed/rows.ts';
import { openDatabase } from './database.ts';

const RUNS = { seed: 1, numRuns: 40 };
const TYPES = { p: 'uuid', c: 'int', at: 'timestamp', id: 'uuid', flag: 'boolean', note: 'text' };
const NAMES = Object.keys(TYPES).join();
const COLUMNS = Object.entries(TYPES).map((column) => column.join(' '));

const uuid = (run, byte) => Buffer.alloc(16, byte).fill(run, 0, 1);
const rowsOf = (nil) => {
  const cell = (values) => fc.option(values, { nil: undefined, freq: nil });
  const row = fc.tuple(
    fc.nat(5),
    fc.integer({ min: -20, max: 20 }),
    cell(fc.integer({ min: -(2 ** 42), max: 2 ** 42 })),
    cell(fc.uint8Array({ minLength: 16, maxLength: 16 }).map(Buffer.from)),
    cell(fc.boolean()),
    cell(fc.string({ unit: 'grapheme', maxLength: 4 })),
  );
  return fc.array(row, { minLength: 1, maxLength: 150, size: 'max' });
};
/** Columns with no gap take other paths than those with some. */
const anyRows = fc.oneof(rowsOf(3), rowsOf(1e6));

const plainCell = (cell) => cell?.getBuffer?.() ?? (cell instanceof Date ? +cell : (cell ?? null));
const plain = (rows) => rows.map((row) => row.map(plainCell));
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

test('packed frames and whole runs give the rows that single statements and rows do', async () => {
  const db = await openDatabase();
  for (const table of ['packed', 'single']) {
    await db.run(
      `CREATE TABLE k.${table} (${COLUMNS}, PRIMARY KEY (p, c)) WITH write_times = false`,
    );
  }
  const session = {
    async *pages(query, params, fetchSize) {
      for await (const row of await db.run(query, params, { fetchSize })) yield [row];
    },
  };
  const context = { session, server: { hasPacked: true } };
  const insert = `INSERT INTO k.single (${NAMES}) VALUES (?, ?, ?, ?, ?, ?)`;
  let run = 0;
  const pageRows = fc.integer({ min: 1, max: 60 });
  const property = fc.asyncProperty(
    fc.record({ drawn: anyRows, pageRows, isFlushed: fc.boolean(), isReversed: fc.boolean() }),
    async ({ drawn, pageRows, isFlushed, isReversed }) => {
      run++;
      const rows = drawn.map(([p, ...rest]) => [uuid(run, p), ...rest]);
      const frame = new FrameWriter().rows(Object.values(TYPES), rows);
      await db.run(`INSERT INTO k.packed (${NAMES}) PACKED ?`, [frame]);
      for (const params of rows) await db.run(insert, params);
      if (isFlushed) await db.run('FLUSH');

      const keys = [0, 1, 2, 3, 4, 5].map((p) => uuid(run, p));
      const rest = `WHERE p = ?${isReversed ? ' ORDER BY c DESC' : ''}`;
      const all = [];
      for (const key of keys) {
        // With the partition key among them, the columns are worked out row by row.
        const right = plain(await db.rows(`SELECT ${NAMES} FROM k.single ${rest}`, [key]));
        const stored = `SELECT c, at, id, flag, note FROM k.packed ${rest}`;
        expect(plain(await db.rows(stored, [key], pageRows))).toEqual(
          right.map((row) => row.slice(1)),
        );
        all.push(...right);
      }
      expect(all).toHaveLength(new Set(drawn.map(([p, c]) => `${p} ${c}`)).size);

      const unpacked = [];
      const select = { columns: TYPES, from: 'k.packed WHERE p IN ?' };
      for await (const page of pagesOf(context, select, [keys], pageRows)) {
        unpacked.push(...page.map((row) => Object.keys(TYPES).map((name) => row[name])));
      }
      expect(sorted(plain(unpacked))).toEqual(sorted(all));
    },
  );
  await fc.assert(property, RUNS);
});

test('a set that is sent sorted is stored as one that is sent in any order', async () => {
  const db = await openDatabase();
  await db.run('CREATE TABLE k.t (p int PRIMARY KEY, members set<int>)');
  const property = fc.asyncProperty(fc.array(fc.integer(), { minLength: 1 }), async (drawn) => {
    const members = [...new Set(drawn)].sort((a, b) => a - b);
    for (const sent of [members, [...drawn, drawn[0]]]) {
      await db.run('INSERT INTO k.t (p, members) VALUES (1, ?)', [sent]);
      expect(await db.rows('SELECT members FROM k.t WHERE p = 1')).toEqual([[members]]);
    }
  });
  await fc.assert(property, RUNS);
});
