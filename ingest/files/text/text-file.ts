/**
 * A file as text, in small pieces, as often as it is asked for: unpacked if it is gzip, and decoded.
 * The event loop gets a turn between pieces, so whoever reads them holds up nothing else.
 */
import { isUtf8 } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { constants, createGunzip } from 'node:zlib';
import { FileError, spelled } from '../../../services/imports.ts';

/** About two milliseconds of work. */
export const PIECE_BYTES_MAX = 32 * 1024;
const SNIFFED_BYTES = 512;
const [LINE_FEED, CARRIAGE_RETURN] = [0x0a, 0x0d];

const OTHER_FORMATS: readonly [magic: RegExp, what: string][] = [
  [/^504b0304/, 'a zip archive or an .xlsx workbook; unpack it, or save the sheet as CSV'],
  [/^d0cf11e0/, 'an .xls workbook; save the sheet as CSV'],
  [/^(?:425a683\d31|fd377a585a|28b52ffd|377abcaf)/, 'packed, but not with gzip; unpack it'],
  [/^1f8b/, 'packed with gzip twice; unpack it once'],
  [/^(?:50415231|25504446|53514c69746520666f726d6174)/, 'not text; export it as CSV'],
  [/^(?:fffe0000|0000feff)/, 'UTF-32; save it as UTF-8'],
  [/^.{514}7573746172/, 'a tar archive; unpack it, and import each file'],
];

export interface FileBytes {
  open(): AsyncIterable<Buffer> | Iterable<Buffer>;
  /** Whether they are only the start of a file. */
  readonly cut?: boolean;
  /** Reading stops after about so many unpacked bytes. */
  readonly unpackedBytesMax?: number;
}

type Decode = (bytes: Buffer, isLast: boolean) => string;

async function firstBytes(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of chunks) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length >= SNIFFED_BYTES) break;
  }
  return bytes.subarray(0, SNIFFED_BYTES);
}

/** Without a byte order mark, UTF-16 shows in the zero half of every digit and separator. */
function utf16Of(start: Buffer): string | undefined {
  if (start[0] === 0xff && start[1] === 0xfe) return 'utf-16le';
  if (start[0] === 0xfe && start[1] === 0xff) return 'utf-16be';
  const zeros = [0, 0];
  start.forEach((byte, at) => byte === 0 && zeros[at % 2]!++);
  const [even, odd] = zeros as [number, number];
  if (Math.abs(even - odd) <= start.length / 4) return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

/** Where the last character starts if it may be cut short, else the end. */
function endOfWholeCharacters(bytes: Buffer): number {
  for (let at = bytes.length - 1; at >= Math.max(0, bytes.length - 3); at--) {
    if (bytes[at]! >= 0xc0) return at;
    if (bytes[at]! < 0x80) break;
  }
  return bytes.length;
}

export class TextFile {
  gzip = false;
  /** Of the file as it is stored, in the current reading. */
  bytesRead = 0;
  /** Whether the text ends before the file does. */
  cut: boolean;
  /** Whether some line was not UTF-8, and so was taken for Windows-1252. */
  fellBack = false;
  #encoding: string | undefined;
  readonly #bytes: FileBytes;
  readonly #signal: AbortSignal | undefined;

  private constructor(bytes: FileBytes, signal: AbortSignal | undefined) {
    this.#bytes = bytes;
    this.#signal = signal;
    this.cut = bytes.cut ?? false;
  }

  static async open(bytes: FileBytes, encoding?: string, signal?: AbortSignal): Promise<TextFile> {
    const file = new TextFile(bytes, signal);
    file.gzip = (await firstBytes(bytes.open())).toString('hex').startsWith('1f8b');
    const start = await firstBytes(file.#unpacked());
    const [, what] = OTHER_FORMATS.find(([magic]) => magic.test(start.toString('hex'))) ?? [];
    if (what) throw new FileError(`the file is ${what}`);
    file.#encoding = encoding ?? utf16Of(start);
    const controls = start.filter((byte) => byte > 0 && byte < 9).length;
    if (file.#encoding === undefined && controls > start.length / 64) {
      throw new FileError('the file is not text; export it as CSV, NDJSON or line protocol');
    }
    return file;
  }

  get encoding(): string {
    return this.#encoding ?? (this.fellBack ? 'windows-1252' : 'utf-8');
  }

  /** Throws if the fallback has turned a name in another script into a run of accented letters. */
  checkLegible(name: string): void {
    if (!this.fellBack || !/[\u0080-\u02ff\u2013-\u2122]{4}/.test(name)) return;
    throw new FileError(
      `the file is neither UTF-8 nor Windows-1252, in which a name reads ${JSON.stringify(name)}; ` +
        `save it as UTF-8, or name its encoding, as in ${spelled('encoding', 'shift_jis')}`,
      'encoding',
    );
  }

  async *pieces(): AsyncGenerator<string> {
    const decode = this.#decoder();
    let unpackedBytes = 0;
    for await (const chunk of this.#unpacked()) {
      for (let at = 0; at < chunk.length; at += PIECE_BYTES_MAX) {
        if (unpackedBytes >= (this.#bytes.unpackedBytesMax ?? Infinity)) {
          this.cut = true;
          return;
        }
        const piece = chunk.subarray(at, at + PIECE_BYTES_MAX);
        unpackedBytes += piece.length;
        yield decode(piece, false);
        await nextTurn();
        this.#signal?.throwIfAborted();
      }
    }
    yield decode(Buffer.alloc(0), true);
  }

  /** The start of the text, and whether that is all of it. */
  async head(lengthMin: number, linesMin: number, lengthMax: number): Promise<[string, boolean]> {
    let text = '';
    let lines = 0;
    for await (const piece of this.pieces()) {
      text += piece;
      lines += piece.match(/\r\n?|\n/g)?.length ?? 0;
      if (text.length >= (lines >= linesMin ? lengthMin : lengthMax)) return [text, false];
    }
    return [text, !this.cut];
  }

  async *#stored(): AsyncGenerator<Buffer, void> {
    this.bytesRead = 0;
    for await (const chunk of this.#bytes.open()) {
      this.bytesRead += chunk.length;
      yield chunk;
    }
  }

  async *#unpacked(): AsyncGenerator<Buffer> {
    if (!this.gzip) return yield* this.#stored();
    const finishFlush = this.#bytes.cut ? constants.Z_SYNC_FLUSH : constants.Z_FINISH;
    const gunzip = createGunzip({ chunkSize: PIECE_BYTES_MAX, finishFlush });
    try {
      const stored = Readable.from(this.#stored(), { objectMode: false });
      yield* pipeline(stored, gunzip, () => {}) as AsyncIterable<Buffer>;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (!code?.startsWith('Z_')) throw error;
      throw new FileError(`the gzip file is damaged or cut short (${message}); get a whole copy`);
    }
  }

  #decoder(): Decode {
    if (this.#encoding !== undefined) {
      const decoder = new TextDecoder(this.#encoding);
      return (bytes, isLast) => decoder.decode(bytes, { stream: !isLast });
    }
    let rest = Buffer.alloc(0);
    let isFirst = true;
    return (piece, isLast) => {
      const bytes = Buffer.concat([rest, piece]);
      const end = isLast ? bytes.length : endOfWholeCharacters(bytes);
      rest = bytes.subarray(end);
      const text = this.#utf8OrWindows(bytes.subarray(0, end));
      if (!isFirst || text === '') return text;
      isFirst = false;
      return text.replace(/^\ufeff/, '');
    };
  }

  /** Line by line, so that one damaged or foreign line does not garble the names in the others. */
  #utf8OrWindows(bytes: Buffer): string {
    if (isUtf8(bytes)) return bytes.toString();
    this.fellBack = true;
    const windows = new TextDecoder('windows-1252');
    let text = '';
    for (let start = 0, at = 0; at < bytes.length; at++) {
      const isEnd = bytes[at] === LINE_FEED || bytes[at] === CARRIAGE_RETURN;
      if (!isEnd && at < bytes.length - 1) continue;
      const line = bytes.subarray(start, (start = at + 1));
      // Unless it streams, Node takes this encoding for Latin-1, which has no euro sign.
      text += isUtf8(line) ? line.toString() : windows.decode(line, { stream: true });
    }
    return text;
  }
}
