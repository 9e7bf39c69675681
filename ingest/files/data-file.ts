/** A file whose format is known from its start, and whose rows can be read any number of times. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { FileError, OptionError, type ImportOptions } from '../../services/imports.ts';
import { checkName, excerpt, UnreadableError } from '../decode/sample.ts';
import { JsonLinesReader } from './json-lines.ts';
import { isLineProtocol, ProtocolLinesReader } from './protocol-lines.ts';
import type { RowReader, RowSink } from './rows.ts';
import { findOwnTable, findTable } from './table/header.ts';
import { TableReader } from './table/table-reader.ts';
import { RECORD_LENGTH_MAX, splitHead, Splitter } from './text/splitter.ts';
import { PIECE_BYTES_MAX, TextFile, type FileBytes } from './text/text-file.ts';
import { timeFormatNamed } from './time/time-format.ts';
import { zoneNamed } from './time/zone.ts';

const HEAD_LENGTH_MIN = 64 * 1024;
/** Holds a header and a row of the widest table. */
const HEAD_LENGTH_MAX = RECORD_LENGTH_MAX / 2;
const HEAD_LINES_MIN = 16;
const HEAD_LINES_MAX = 400;

/** Throws an `OptionError` for a value that no file could be read with. */
export function checkOptions(options: ImportOptions): void {
  const { tz, timeFormat, encoding } = options;
  for (const option of ['device', 'sensor'] as const) {
    try {
      if (options[option] !== undefined) checkName(`${option} name`, options[option]);
    } catch (error) {
      throw new OptionError((error as Error).message, option);
    }
  }
  if (tz !== undefined && !zoneNamed(tz)) {
    const forms = 'an IANA zone such as Europe/Vienna, or an offset such as +01:00';
    throw new OptionError(`tz must be ${forms}, not ${excerpt(tz)}`, 'tz');
  }
  if (timeFormat !== undefined) timeFormatNamed(timeFormat);
  try {
    if (encoding !== undefined) new TextDecoder(encoding);
  } catch {
    const forms = 'a name such as utf-8, windows-1250 or shift_jis';
    throw new OptionError(`encoding must be ${forms}, not ${excerpt(encoding!)}`, 'encoding');
  }
}

async function chooseReader(text: TextFile, options: ImportOptions): Promise<RowReader> {
  const [head, isWhole] = await text.head(HEAD_LENGTH_MIN, HEAD_LINES_MIN, HEAD_LENGTH_MAX);
  if (isWhole && head.trim() === '') throw new FileError('the file is empty');
  if (/^\s*<[?!a-z]/i.test(head)) throw new FileError('the file is XML or HTML; export it as CSV');
  const format = options.timeFormat === undefined ? undefined : timeFormatNamed(options.timeFormat);
  const own = findOwnTable(head, isWhole);
  if (own) return new TableReader(own, options, format);
  const lines = splitHead(head, isWhole).slice(0, HEAD_LINES_MAX);
  const objects = lines.filter(({ cells }) => /^\s*\{\s*"/.test(cells[0]!));
  if (/^\s*(?:\{|\[\s*[{[])/.test(head) || objects.length > lines.length / 2) {
    return new JsonLinesReader(lines, options, format);
  }
  if (isLineProtocol(lines)) return new ProtocolLinesReader(format);
  await nextTurn();
  const header = findTable(head, isWhole, format);
  for (const name of header.names) text.checkLegible(name);
  await nextTurn();
  return new TableReader(header, options, format);
}

export class DataFile {
  readonly text: TextFile;
  readonly reader: RowReader;
  readonly options: ImportOptions;

  private constructor(text: TextFile, reader: RowReader, options: ImportOptions) {
    this.text = text;
    this.reader = reader;
    this.options = options;
  }

  static async open(
    bytes: FileBytes,
    options: ImportOptions,
    signal?: AbortSignal,
  ): Promise<DataFile> {
    const text = await TextFile.open(bytes, options.encoding, signal);
    return new DataFile(text, await chooseReader(text, options), options);
  }

  /** Gives every row to the sink. `pause` is awaited after each piece of the file. */
  async read(sink: RowSink, pause: () => Promise<void> | void): Promise<void> {
    const splitter = new Splitter(this.reader.separator);
    for await (const piece of this.text.pieces()) {
      splitter.push(piece);
      await this.#drain(splitter, sink, pause);
    }
    if (!this.text.cut) splitter.end();
    await this.#drain(splitter, sink, pause);
    this.reader.end?.(sink);
  }

  async #drain(splitter: Splitter, sink: RowSink, pause: () => Promise<void> | void) {
    for (let round = 0; ; round++) {
      const records = splitter.take(2 * PIECE_BYTES_MAX);
      if (records.length === 0) return;
      // There is more than a piece only after a quote that was never closed.
      if (round > 0) await nextTurn();
      for (const record of records) {
        try {
          this.reader.read(record, sink);
        } catch (error) {
          if (!(error instanceof UnreadableError)) throw error;
          sink.skip(record.line, error.message);
        }
      }
      await pause();
    }
  }
}
