/** Reads a file of Influx line protocol, as `influx_inspect export` and Telegraf write them. */
import { OptionError } from '../../services/imports.ts';
import { UnreadableError, type Sample } from '../decode/sample.ts';
import { parseLine } from '../formats/line-protocol.ts';
import type { RowReader, RowSink } from './rows.ts';
import type { TextRecord } from './text/splitter.ts';
import { epochs, type TimeFormat } from './time/time-format.ts';

const UNIT_NANOS = new Map(Object.entries({ s: 10n ** 9n, ms: 10n ** 6n, us: 1000n, ns: 1n }));
const STATEMENT = /^CREATE (?:DATABASE|RETENTION POLICY) /;
/** A string that is still open after so many lines has lost its closing quote. */
const STRING_LINES_MAX = 256;
const SNIFFED_LINES = 16;

function parsed(text: string, unitNanos?: bigint): Sample | UnreadableError | undefined {
  try {
    return STATEMENT.test(text) ? undefined : parseLine(text, unitNanos);
  } catch (error) {
    if (error instanceof UnreadableError) return error;
    throw error;
  }
}

const isOpen = ({ message }: UnreadableError): boolean => message.endsWith('is not closed');

export function isLineProtocol(head: readonly TextRecord[]): boolean {
  const lines = head.flatMap(({ cells }) => parsed(cells[0]!) ?? []).slice(0, SNIFFED_LINES);
  const foreign = lines.filter((line) => line instanceof UnreadableError && !isOpen(line));
  return foreign.length < lines.length * 0.75;
}

export class ProtocolLinesReader implements RowReader {
  readonly timeFormat: TimeFormat;
  readonly #unitNanos: bigint | undefined;
  /** The lines of a point whose string value goes on. */
  #open: TextRecord[] = [];

  constructor(format = epochs()) {
    this.timeFormat = format;
    this.#unitNanos = UNIT_NANOS.get(format.name ?? '');
    if (this.#unitNanos === undefined && format.name !== 'epoch') {
      throw new OptionError('timeFormat must be s, ms, us or ns for line protocol', 'timeFormat');
    }
  }

  read(record: TextRecord, sink: RowSink): void {
    const records = this.#open;
    records.push(record);
    const { line } = records[0]!;
    const sample = parsed(records.map(({ cells }) => cells[0]).join('\n'), this.#unitNanos);
    if (sample instanceof UnreadableError) {
      if (isOpen(sample) && records.length < STRING_LINES_MAX) return;
      return this.#giveUp(records.length > 1 ? 'a string is not closed' : sample.message, sink);
    }
    this.#open = [];
    if (sample === undefined) return;
    const { device, fields, tags } = sample;
    if (sample.time === undefined) return sink.skip(line, 'it has no time');
    const time = { ...sample.time.instant, date: undefined, offsetMs: 0 };
    const timeText = String(sample.time.sent.value);
    sink.row({ line, device, series: fields[0]?.sensor ?? '', time, timeText, fields, tags });
  }

  end(sink: RowSink): void {
    while (this.#open.length > 0) this.#giveUp('a string is not closed', sink);
  }

  describe(): ReturnType<RowReader['describe']> {
    return { format: 'line-protocol' };
  }

  /** Skips the first of the open lines, and gives the others a chance of their own. */
  #giveUp(cause: string, sink: RowSink): void {
    const [first, ...others] = this.#open.splice(0);
    sink.skip(first!.line, cause);
    for (const record of others) this.read(record, sink);
  }
}
