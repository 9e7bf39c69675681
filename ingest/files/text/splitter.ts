/**
 * Cuts text into records as it arrives: plain lines, or rows of cells as RFC 4180 has them. It is
 * written here because csv-parse is many times slower, cannot cheaply say which cells were quoted,
 * and loses the rest of a file to one open quote. A test holds the two to the same results.
 */
import { FileError } from '../../../services/imports.ts';

/** Holds the longest text that a message can carry, however it is escaped. */
export const RECORD_LENGTH_MAX = 8 * 1024 * 1024;
const [TAB, LINE_FEED, CARRIAGE_RETURN, SPACE, QUOTE] = [9, 10, 13, 32, 34];
const INCOMPLETE = -1;
const NOT_QUOTED = -2;
const NOT_CLOSED = -3;

export interface TextRecord {
  /** Where it starts, counted from 1. */
  readonly line: number;
  readonly cells: string[];
  /** Bit `n` is set if cell `n`, of the first 32, was in quotes. */
  readonly quoted: number;
  /** Whether a line end follows it. */
  readonly ended: boolean;
  /** Why it could not be cut into cells. */
  readonly fault: string | undefined;
}

const lineBreaksIn = (text: string): number => text.match(/\r\n?|\n/g)?.length ?? 0;

export class Splitter {
  #text = '';
  #at = 0;
  #line = 1;
  #isLast = false;
  /** A long record is tried again only when its text has doubled. */
  #lengthWanted = 0;
  /** The value of the quoted cell that was read last. */
  #cell = '';
  readonly #separator: number;

  /** Without a separator, each line is one cell, and quotes mean nothing. */
  constructor(separator?: string) {
    this.#separator = separator?.charCodeAt(0) ?? -1;
  }

  push(piece: string): void {
    // Joining makes one flat string, which is far quicker to scan than a chain of two.
    if (this.#text.length + piece.length < this.#lengthWanted) this.#text += piece;
    else this.#text = [this.#text.slice(this.#at), piece].join('');
    this.#at = 0;
  }

  /** Says that no more text will come. */
  end(): void {
    this.#isLast = true;
  }

  /** The next records, of about `lengthMax` characters; none if more text is needed. */
  take(lengthMax = Infinity): TextRecord[] {
    const records: TextRecord[] = [];
    if (!this.#isLast && this.#text.length < this.#lengthWanted) return records;
    this.#lengthWanted = 0;
    const end = Math.min(this.#text.length, this.#at + lengthMax);
    while (this.#at < end) {
      const record = this.#separator < 0 ? this.#plainLine() : this.#row();
      if (record === undefined) {
        this.#awaitMore();
        break;
      }
      records.push(record);
    }
    return records;
  }

  #awaitMore(): void {
    this.#text = this.#text.slice(this.#at);
    this.#at = 0;
    if (this.#text.length > RECORD_LENGTH_MAX) {
      throw new FileError(
        `line ${this.#line} is longer than ${RECORD_LENGTH_MAX} characters; ` +
          'the file must have one row or one JSON object a line',
      );
    }
    this.#lengthWanted = Math.min(2 * this.#text.length, RECORD_LENGTH_MAX + 1);
  }

  #plainLine(fault?: string): TextRecord | undefined {
    const text = this.#text;
    let at = this.#at;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === LINE_FEED || code === CARRIAGE_RETURN) break;
    }
    return this.#finish(at, [text.slice(this.#at, at)], 0, 0, fault);
  }

  #row(): TextRecord | undefined {
    const text = this.#text;
    const separator = this.#separator;
    const cells: string[] = [];
    let quoted = 0;
    let lineBreaks = 0;
    for (let at = this.#at; ; at++) {
      const start = at;
      while (at < text.length && text.charCodeAt(at) === SPACE) at++;
      const isQuote = at < text.length && text.charCodeAt(at) === QUOTE;
      const end = isQuote ? this.#quotedCell(at) : NOT_QUOTED;
      if (end === INCOMPLETE) return undefined;
      if (end === NOT_CLOSED) return this.#plainLine('a quote is not closed');
      if (end === NOT_QUOTED) {
        for (; at < text.length; at++) {
          const code = text.charCodeAt(at);
          if (code === separator || code === LINE_FEED || code === CARRIAGE_RETURN) break;
        }
        cells.push(text.slice(start, at));
      } else {
        if (cells.length < 32) quoted |= 1 << cells.length;
        cells.push(this.#cell);
        lineBreaks += lineBreaksIn(this.#cell);
        at = end;
      }
      if (at === text.length || text.charCodeAt(at) !== separator) {
        return this.#finish(at, cells, quoted, lineBreaks, undefined);
      }
    }
  }

  /** Gives where the cell ends. Text after its closing quote shows that the quotes were plain text. */
  #quotedCell(open: number): number {
    const text = this.#text;
    let close = text.indexOf('"', open + 1);
    let hasQuotes = false;
    while (close >= 0 && text[close + 1] === '"') {
      hasQuotes = true;
      close = text.indexOf('"', close + 2);
    }
    if (close < 0) {
      return this.#isLast || text.length - this.#at > RECORD_LENGTH_MAX ? NOT_CLOSED : INCOMPLETE;
    }
    const inside = text.slice(open + 1, close);
    for (let at = close + 1; ; at++) {
      const code = at < text.length ? text.charCodeAt(at) : LINE_FEED;
      if (code === this.#separator || code === LINE_FEED || code === CARRIAGE_RETURN) {
        this.#cell = hasQuotes ? inside.replaceAll('""', '"') : inside;
        return at;
      }
      if (code !== SPACE && code !== TAB) return lineBreaksIn(inside) > 0 ? NOT_CLOSED : NOT_QUOTED;
    }
  }

  #finish(
    end: number,
    cells: string[],
    quoted: number,
    lineBreaks: number,
    fault: string | undefined,
  ): TextRecord | undefined {
    const text = this.#text;
    const ended = end < text.length;
    const isReturn = ended && text.charCodeAt(end) === CARRIAGE_RETURN;
    // The line feed that belongs to a return may be in the next piece.
    if (!this.#isLast && end + (isReturn ? 1 : 0) >= text.length) return undefined;
    const line = this.#line;
    this.#line += 1 + lineBreaks;
    this.#at = end + (isReturn && text[end + 1] === '\n' ? 2 : 1);
    return { line, cells, quoted, ended, fault };
  }
}

/** The whole records in the start of a file. */
export function splitHead(text: string, isWhole: boolean, separator?: string): TextRecord[] {
  const splitter = new Splitter(separator);
  splitter.push(text);
  splitter.end();
  return splitter.take().filter(({ ended }) => ended || isWhole);
}
