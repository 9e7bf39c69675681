/** `tidewell import FILE`: sends a file to the running instance, and follows its import to the end. */
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { PREVIEW_BYTES_MAX, type ImportReport } from '../../services/imports.ts';
import { ApiClient, RefusedError, type Upload } from '../api-client.ts';
import { ProgressBar } from '../progress-bar.ts';
import type { Invocation } from './command.ts';
import { readArguments } from './options.ts';

const POLL_MS_MIN = 20;
const POLL_MS_MAX = 250;
const SKIPPED_ROWS_SHOWN_MAX = 20;

const USAGE = {
  command: 'import',
  intro: [
    'Usage: tidewell import FILE --device NAME [FLAGS]',
    'Imports CSV, TSV, NDJSON or line protocol, gzipped or not, into the running instance.',
    'With - as FILE it reads standard input. docs/files.md says what is found without flags.',
  ],
  flags: {
    device: ['NAME', 'The device of rows that name none'],
    sensor: ['NAME', 'The sensor of a file with one column of values'],
    tz: ['ZONE', 'The zone of times that carry none, such as Europe/Vienna or +01:00'],
    timeColumn: ['NAME', "The time column's name or number, or several with commas"],
    timeFormat: ['FORMAT', 'dmy, mdy, ymd, epoch, s, ms, us, ns, serial, or as "DD/MM/YYYY HH:mm"'],
    deviceColumn: ['NAME', 'The column that names the device'],
    decimal: ['MARK', 'point or comma'],
    encoding: ['NAME', 'Such as windows-1250 or shift_jis'],
    preview: ['', 'Print, as JSON, how the file would be read, and store nothing'],
  },
} as const;

interface Status extends ImportReport {
  readonly state: 'running' | 'done' | 'failed';
  readonly error: string | null;
}

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

async function openFile(path: string): Promise<Upload> {
  if (path === '-') return { body: process.stdin, bytes: undefined };
  const file = await open(path).catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'ENOENT' ? 'there is no such file' : cause.message;
    throw new Error(`cannot read ${JSON.stringify(path)}: ${why}; check the path`, { cause });
  });
  const stats = await file.stat();
  if (stats.isDirectory()) {
    await file.close();
    throw new Error(`${JSON.stringify(path)} is a folder: import its files one by one`);
  }
  if (!stats.isFile() || stats.size === 0)
    return { body: file.createReadStream(), bytes: undefined };
  // A logger may still be adding to it.
  return { body: file.createReadStream({ end: stats.size - 1 }), bytes: stats.size };
}

/** The upload, with `see` told of its bytes so far. It ends early once `see` returns false. */
function watched({ body }: Upload, see: (bytes: number) => boolean): Readable {
  async function* chunks(): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      yield chunk;
      if (!see((bytes += chunk.length))) return;
    }
  }
  return Readable.from(chunks(), { objectMode: false });
}

async function follow(api: ApiClient, id: string, bar: ProgressBar, signal: AbortSignal) {
  for (let waitMs = POLL_MS_MIN; ; waitMs = Math.min(POLL_MS_MAX, 2 * waitMs)) {
    const status = await api.json<Status>(`imports/${id}`).catch((cause: Error) => {
      if (signal.aborted) throw cause;
      const when = cause instanceof RefusedError ? 'goes on' : 'goes on once the instance runs';
      throw new Error(`${cause.message}; the import ${when}: see /api/v1/imports/${id}`, { cause });
    });
    if (status.state !== 'running') return status;
    const { phase, bytes, bytesRead, readings } = status;
    bar.show(phase, bytesRead / (bytes || 1), readings > 0 ? counted(readings, 'reading') : '');
    await sleep(waitMs, undefined, { signal });
  }
}

function summary(status: Status): string[] {
  const { rows, readings, sensors, devices, first, last, skipped, skippedRows, detected } = status;
  const found = Object.entries(detected ?? {})
    .filter(([, value]) => value !== false && String(value) !== '')
    .map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  const shown = skippedRows.slice(0, SKIPPED_ROWS_SHOWN_MAX);
  return [
    `imported ${counted(readings, 'reading')} of ${counted(sensors, 'sensor')} from ${counted(rows, 'row')}, ${first} to ${last}`,
    `devices: ${devices.map((device) => JSON.stringify(device)).join(', ')}`,
    `read as: ${found.join(', ')}`,
    ...status.notes.map((note) => `note: ${note}`),
    ...(skipped > 0 ? [`skipped ${counted(skipped, 'row')}:`] : []),
    ...shown.map(({ line, cause }) => `  line ${line}: ${cause}`),
    ...(skipped > shown.length ? [`  and ${skipped - shown.length} more`] : []),
  ];
}

function failureOf({ state, error, readings, tooOld, storedLine }: Status): string | undefined {
  if (state === 'failed') {
    const stored =
      storedLine > 0 ? `rows up to line ${storedLine} are stored` : 'the import failed';
    return `${readings + storedLine === 0 ? 'nothing was stored' : stored}: ${error}`;
  }
  if (readings > 0) return undefined;
  return `nothing was stored: all ${tooOld} readings are older than the retention; raise TIDEWELL_RETENTION`;
}

export async function importFile({ settings, args, stop }: Invocation): Promise<number> {
  const given = readArguments(args, USAGE);
  if (!given) return 0;
  const { preview, ...options } = given.values;
  if (!given.file) throw new Error('FILE is missing: run "tidewell import FILE --device NAME"');
  const api = new ApiClient(settings, stop.signal);
  const file = await openFile(given.file);
  if (preview !== undefined) {
    const body = watched(file, (bytes) => bytes <= PREVIEW_BYTES_MAX);
    const reply = await api.open('imports/preview', options, { body, bytes: undefined });
    process.stdout.write(`${await text(reply)}\n`);
    return 0;
  }

  const bar = new ProgressBar(process.stderr);
  const body = watched(file, (bytes) => {
    bar.show('sending', file.bytes && bytes / file.bytes);
    return true;
  });
  let id: string | undefined;
  let status: Status;
  try {
    ({ id } = await api.json<{ id: string }>('imports', options, { body, bytes: file.bytes }));
    status = await follow(api, id, bar, stop.signal);
  } finally {
    bar.clear();
    if (id !== undefined && stop.signal.aborted) {
      process.stderr.write(`the import goes on in the instance: see /api/v1/imports/${id}\n`);
    }
  }
  const failure = failureOf(status);
  if (failure) throw new Error(failure);
  process.stdout.write(`${summary(status).join('\n')}\n`);
  return 0;
}
