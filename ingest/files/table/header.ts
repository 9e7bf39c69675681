/**
 * Finds the table in the start of a file: its separator, the header among titles and unit rows, and
 * the first rows of data.
 */
import { DOWNLOAD_COLUMNS, EXPORT_COLUMNS } from '../../../services/export-columns.ts';
import { FileError } from '../../../services/imports.ts';
import { FIELDS_MAX } from '../../decode/sample.ts';
import { splitHead, type TextRecord } from '../text/splitter.ts';
import { isDate, isTimeNumber, type TimeFormat } from '../time/time-format.ts';
import { isTimeName, looksLikeUnit, timeRank, trimmed } from './names.ts';

/** The comma comes last, and so loses a tie, because it may be a decimal mark. */
const SEPARATORS = ['\t', ';', '|', ','];
const SAMPLE_CELLS_MAX = 20_000;
const SAMPLE_ROWS_MIN = 16;
const SAMPLE_ROWS_MAX = 400;
/** So many lines above the header, such as "Start, 2024-01-01", may look like data. */
const FALSE_ROWS_MAX = 20;
const TIME_NAME_POINTS = 2;
const NUMBER = /^[+\-−]?(?:\d+(?:[.,]\d*)*|[.,]\d+)(?:e[+-]?\d+)?$/i;
export const ANNOTATION = /^#(?:group|datatype|default)$/;

interface Line {
  readonly record: TextRecord;
  /** Trimmed. */
  readonly cells: string[];
}

export interface Header {
  readonly separator: string;
  /** Undefined if the file has none. */
  readonly record: TextRecord | undefined;
  /** One for each column; empty where the file gives none. */
  readonly names: readonly string[];
  readonly units: readonly string[];
  /** The rows above the data, other than the header. */
  readonly preamble: readonly (readonly string[])[];
  readonly firstDataLine: number;
  /** Lines above the header that have a time and a number, and so may be readings. */
  readonly strayLines: readonly number[];
  /** The first rows of data, trimmed. */
  readonly sample: readonly (readonly string[])[];
  /** Set if the time is known to be in this column alone. */
  readonly timeColumn?: number;
}

function linesOf(text: string, isWhole: boolean, separator: string): Line[] {
  const lines: Line[] = [];
  let count = 0;
  for (const record of splitHead(text, isWhole, separator)) {
    const cells = record.cells.slice(0, FIELDS_MAX + 1).map(trimmed);
    if (record.fault === undefined && cells.some(Boolean)) lines.push({ record, cells });
    count += cells.length;
    if (lines.length >= (count > SAMPLE_CELLS_MAX ? SAMPLE_ROWS_MIN : SAMPLE_ROWS_MAX)) break;
  }
  return lines;
}

export const tooManyColumns = (): FileError =>
  new FileError(`the file has more than ${FIELDS_MAX} columns; split it`);

const isNumber = (cell: string): boolean => NUMBER.test(cell);
const isDatum = (cell: string): boolean => isNumber(cell) || isDate(cell);
const countOf = <T>(items: readonly T[], test: (item: T, at: number) => unknown): number =>
  items.filter(test).length;

/** The right separator cuts out the most numbers and dates. */
function findSeparator(text: string, isWhole: boolean): string {
  const [, declared] = /^"?sep=(.)"?[,;\t]*[\r\n]/.exec(text) ?? [];
  if (declared) return declared;
  const scores = SEPARATORS.map((separator) => {
    let score = 0;
    for (const { cells } of linesOf(text, isWhole, separator).slice(-2 * SAMPLE_ROWS_MIN)) {
      // A little for each row that it cuts at all, which decides in a table of text.
      if (cells.length > 1) score += 0.01 + countOf(cells, isNumber) + 4 * countOf(cells, isDate);
    }
    return score;
  });
  const best = Math.max(...scores);
  if (best > 0) return SEPARATORS[scores.indexOf(best)]!;
  throw new FileError(
    'the file is not NDJSON or line protocol, and its lines have no comma, semicolon, tab or | ' +
      'between a time and a value',
  );
}

/** Gives the test for a row of data: one with a time, or failing that a number, where most have one. */
function findDataTest(lines: readonly Line[], format?: TimeFormat): (line: Line) => boolean {
  const isWritten = (cell: string): boolean =>
    isDate(cell) || (!isNumber(cell) && format?.read(cell) !== undefined);
  const columns = [isWritten, isTimeNumber, isNumber].map((test) => {
    const counts: number[] = [];
    for (const { cells } of lines) {
      cells.forEach((cell, at) => (counts[at] = (counts[at] ?? 0) + Number(test(cell))));
    }
    const count = counts.reduce((most, count) => Math.max(most, count), 0);
    const at = counts.indexOf(count);
    const firstRow = lines.findIndex(({ cells }) => test(cells[at] ?? ''));
    const isNamed =
      count > 0 && lines.slice(0, firstRow).some(({ cells }) => timeRank(cells[at] ?? '') === 2);
    return { test, count, at, isNamed };
  });
  const most = Math.max(...columns.map(({ count }) => count));
  const { test, at } =
    columns.find(({ count, isNamed }) => isNamed || count > most / 2) ?? columns[0]!;
  return ({ cells }) => test(cells[at] ?? '');
}

function commonestWidth(rows: readonly (readonly string[])[]): number {
  const counts = new Map<number, number>();
  for (const { length } of rows) counts.set(length, (counts.get(length) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]![0];
}

/** What the rows of data have in each column. */
class Body {
  readonly width: number;
  readonly filled: boolean[];
  readonly timeColumns: number[];

  constructor(rows: readonly (readonly string[])[]) {
    this.width = commonestWidth(rows);
    if (this.width > FIELDS_MAX) throw tooManyColumns();
    const columns = Array.from({ length: this.width }, (_, at) => at);
    this.filled = columns.map((at) => rows.some((row) => row[at]));
    const isTime = (cell = ''): boolean => isDate(cell) || isTimeNumber(cell);
    const last = rows.slice(-SAMPLE_ROWS_MIN);
    this.timeColumns = columns.filter(
      (at) => countOf(last, (row) => isTime(row[at])) > last.length / 2,
    );
  }

  /** Whether the header lacks a name for a first column of row numbers, as R writes it. */
  isShort(cells: readonly string[]): boolean {
    if (cells.length !== this.width - 1) return false;
    const [at] = this.timeColumns;
    if (at === undefined) return this.filled.at(-1)!;
    const [before, above] = [isTimeName(cells[at - 1]), isTimeName(cells[at])];
    return before === above ? at > 0 && this.filled.at(-1)! : before;
  }

  aligned(cells: readonly string[]): readonly string[] {
    return this.isShort(cells) ? ['', ...cells] : cells;
  }

  namesTime(cells: readonly string[]): boolean {
    const names = this.aligned(cells);
    return (
      names.length > 1 && this.timeColumns.some((at) => isTimeName(names[at]) || names[at] === 't')
    );
  }

  /** How well the cells would do as names. Units, numbers and repeated group names do badly. */
  score(cells: readonly string[]): number {
    if (ANNOTATION.test(cells[0]!) || (cells[0] && countOf(cells, Boolean) === 1)) return 0;
    const names = [...new Set(this.aligned(cells).filter((cell, at) => cell && this.filled[at]))];
    const poor = countOf(names, (name) => isNumber(name) || looksLikeUnit(name));
    return names.length - 0.75 * poor + (this.namesTime(cells) ? TIME_NAME_POINTS : 0);
  }
}

/** The index of the header among the lines, or -1. */
function findHeader(lines: readonly Line[], isData: readonly boolean[], body: Body): number {
  // Campbell Scientific's rows of loggers and of units can outdo a header of a few columns.
  const isCampbell = lines[0]!.cells[0] === 'TOA5';
  if (isCampbell) return lines.findIndex(({ cells }, at) => at > 0 && cells.some(isTimeName));
  let [best, bestScore, dataRows, filledMax] = [-1, 0, 0, 0];
  for (const [at, { cells }] of lines.slice(0, isData.lastIndexOf(true)).entries()) {
    const filled = countOf(cells, Boolean);
    if (isData[at]) {
      filledMax = Math.max(filledMax, filled);
      if (++dataRows > FALSE_ROWS_MAX || (best >= 0 && body.namesTime(lines[best]!.cells))) break;
      continue;
    }
    // Below what looks like data, only a sure header is more than a broken row.
    const isWidest = filled > filledMax && !cells.some(isNumber);
    const score = dataRows === 0 || isWidest || body.namesTime(cells) ? body.score(cells) : 0;
    const isUnitRow = at === best + 1 && countOf(cells, looksLikeUnit) > 0;
    if (score > bestScore || (score === bestScore && score > 0 && !isUnitRow)) {
      [best, bestScore] = [at, score];
    }
  }
  return best;
}

/** The table of a file that Tidewell wrote, whose text values could pass for anything. */
export function findOwnTable(text: string, isWhole: boolean): Header | undefined {
  const [first = ''] = text.split(/[\r\n]/, 1);
  // Saved again by pandas or R, an export has its rows numbered, and perhaps its names in quotes.
  const unquoted = first.replaceAll('"', '');
  const exported = [EXPORT_COLUMNS, ['', ...EXPORT_COLUMNS]].find((it) => it.join() === unquoted);
  const names = first === DOWNLOAD_COLUMNS.join() ? DOWNLOAD_COLUMNS : exported;
  if (!names) return undefined;
  const [header, ...rows] = linesOf(text, isWhole, ',');
  if (isWhole && rows.length === 0) throw new FileError('the file has a header, but no rows');
  // If the start ends inside a long text, the lines of that text are no rows.
  const open = isWhole ? undefined : splitHead(text, isWhole, ',').find(({ fault }) => fault);
  const whole = rows.filter(({ record }) => record.line < (open?.line ?? Infinity));
  const sample = whole.map(({ cells }) => cells);
  const { record } = header!;
  const bare = { units: [], preamble: [], strayLines: [], timeColumn: names.indexOf('ts') };
  return { separator: ',', record, names, ...bare, firstDataLine: 2, sample };
}

export function findTable(text: string, isWhole: boolean, format?: TimeFormat): Header {
  const separator = findSeparator(text, isWhole);
  const lines = linesOf(text, isWhole, separator);
  const isData = lines.map(findDataTest(lines, format));
  if (!isData.includes(true)) {
    throw new FileError(
      `the file has no row with a date or a number${isWhole ? '' : ' near its start'}`,
    );
  }
  const rowsAfter = (start: number) =>
    lines.filter((_, at) => at > start && isData[at]).map(({ cells }) => cells);
  const at = findHeader(lines, isData, new Body(rowsAfter(-1)));
  const sample = rowsAfter(at);
  if (sample.length === 0) throw new FileError('the file has a header, but no rows');
  const body = new Body(sample);

  // Rows without a number, between the header and the data, describe the columns.
  // In a table of text they must leave the time empty, or could be data whose time is broken.
  const timeOfData = sample.some((cells) => cells.some(isNumber)) ? /^\d/ : /^[^([]/;
  const isAbove = ({ cells }: Line): boolean =>
    !cells.some(isNumber) && !body.timeColumns.some((at) => timeOfData.test(cells[at] ?? ''));
  const first = lines.findIndex((line, index) => index > at && (isData[index] || !isAbove(line)));
  const header = lines[at];
  const shift = header && body.isShort(header.cells) ? [''] : [];
  return {
    separator,
    record: header?.record,
    names: header ? [...shift, ...header.cells] : Array<string>(body.width).fill(''),
    units: header && first > at + 1 ? [...shift, ...lines[at + 1]!.cells] : [],
    preamble: lines
      .slice(0, first)
      .filter((line) => line !== header)
      .map(({ cells }) => cells),
    firstDataLine: lines[first]!.record.line,
    strayLines: lines
      .filter(({ cells }, index) => index < at && isData[index] && countOf(cells, isDatum) > 1)
      .map(({ record }) => record.line),
    sample,
  };
}
