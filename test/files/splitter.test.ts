import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Splitter } from '../../ingest/files/text/splitter.ts';

function split(text: string, pieceLength: number) {
  const splitter = new Splitter(',');
  const records = [];
  for (let at = 0; at < text.length; at += pieceLength) {
    splitter.push(text.slice(at, at + pieceLength));
    records.push(...splitter.take());
  }
  splitter.end();
  return [...records, ...splitter.take()];
}

const text = fc.string({ unit: fc.constantFrom(...'a1 ,"\r\n\t'), maxLength: 12 });
const pieceLength = fc.integer({ min: 1, max: 9 });

test('well-formed rows are cut as csv-parse cuts them', () => {
  const cell = text.map((cell) =>
    /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell,
  );
  const rows = fc.array(fc.array(cell, { minLength: 2, maxLength: 4 }));
  fc.assert(
    fc.property(rows, fc.constantFrom('\n', '\r\n', '\r'), pieceLength, (rows, end, length) => {
      const file = rows.map((row) => row.join() + end).join('');
      const expected = parse(file, { relax_column_count: true, record_delimiter: end });
      expect(split(file, length).map(({ cells }) => cells)).toEqual(expected);
    }),
    { seed: 5, numRuns: 500 },
  );
});

test('any text gives the same records wherever its pieces end', () => {
  fc.assert(
    fc.property(fc.array(text), pieceLength, (parts, length) => {
      const file = parts.join('');
      expect(split(file, length)).toEqual(split(file, Infinity));
    }),
    { seed: 5, numRuns: 1000 },
  );
});
