/** Real sensor files, as the messages that a device would send and the readings that must result. */
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { readAll, type Reading } from '../support/clients.ts';
import { PROJECT_DIR } from '../support/folders.ts';
import type { Tidewell } from '../support/tidewell.ts';

const FOLDER = process.env.TEST_DATA_DIR ?? join(PROJECT_DIR, '../shared/data/clean');
/** No power of two or ten, so that pages end inside blocks and partitions. */
const PAGE_READINGS = 4999;

export interface DataFile {
  readonly name: string;
  /** One for each row, in the file's order. */
  readonly messages: { ms: number; payload: string }[];
  /** For each sensor, in order of time. Of two rows with one time, the later counts. */
  readonly expected: Map<string, Reading[]>;
}

const isNumber = (cell: string) => /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(cell);

/** A number keeps the file's own digits, but for leading zeros, which JSON forbids. */
const toJson = (cell: string) =>
  isNumber(cell) ? cell.replace(/^(-?)0+(?=\d)/, '$1') : JSON.stringify(cell);

function readFile(name: string): DataFile {
  const [[, ...sensors], ...rows] = parse(readFileSync(join(FOLDER, name)));
  const columns = sensors.map(() => new Map<number, number | string>());
  const messages = rows.map(([ts, ...cells]) => {
    const fields = [`"ts":${ts}`];
    for (const [index, cell] of cells.entries()) {
      if (cell === '') continue;
      fields.push(`${JSON.stringify(sensors[index])}:${toJson(cell)}`);
      columns[index].set(Number(ts), isNumber(cell) ? Number(cell) : cell);
    }
    return { ms: Number(ts), payload: `{${fields.join(',')}}` };
  });
  const inOrder = (column: Map<number, number | string>) =>
    [...column]
      .sort(([a], [b]) => a - b)
      .map(([ms, value]) => ({ ts: new Date(ms).toISOString(), value }));
  const expected = new Map(sensors.map((sensor, index) => [sensor, inOrder(columns[index])]));
  return { name: basename(name, '.csv'), messages, expected };
}

export function readDataFiles(): DataFile[] {
  const files = readdirSync(FOLDER).filter((name) => name.endsWith('.csv'));
  if (files.length === 0) throw new Error(`no CSV files in ${FOLDER}: set TEST_DATA_DIR`);
  return files.map(readFile);
}

/** Compares every time and value. On a million readings, a plain `toEqual` would be slow and unreadable. */
export async function expectReadsBack(
  tidewell: Tidewell,
  device: string,
  file: DataFile,
  order: 'asc' | 'desc' = 'asc',
): Promise<void> {
  for (const [sensor, expected] of file.expected) {
    const read = await readAll(tidewell, { device, sensor, order, limit: PAGE_READINGS });
    if (order === 'desc') read.reverse();
    const wrong = expected.findIndex(
      ({ ts, value }, index) => read[index]?.ts !== ts || !Object.is(read[index].value, value),
    );
    expect(read[wrong], `${device} ${sensor}, reading ${wrong}`).toEqual(expected[wrong]);
    expect(read.length, `${device} ${sensor}`).toBe(expected.length);
  }
}
