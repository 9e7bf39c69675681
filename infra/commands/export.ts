/** `tidewell export`: streams readings from the running instance to standard output or a file. */
import { createWriteStream } from 'node:fs';
import { open, rename, rm, lstat } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { ApiClient } from '../api-client.ts';
import type { Invocation } from './command.ts';
import { readArguments } from './options.ts';

const USAGE = {
  command: 'export',
  intro: [
    'Usage: tidewell export [FILE] [FLAGS]',
    'Writes the readings of the running instance, all or a selection, as "tidewell import" reads them.',
    'Without FILE they go to standard output. A FILE that ends in .gz is gzipped.',
  ],
  flags: {
    device: ['NAME', 'Only this device'],
    sensor: ['NAME', 'Only sensors of this name'],
    from: ['TIME', 'The start, inclusive: ISO 8601, epoch milliseconds, or as now-6h'],
    to: ['TIME', 'The end, exclusive'],
    format: ['FORMAT', 'csv or ndjson; by default as FILE ends, or else csv'],
    output: ['FILE', 'The same as FILE'],
  },
} as const;

async function sync(path: string): Promise<void> {
  const file = await open(path, 'r');
  await file.sync().finally(() => file.close());
}

/** The file appears only once it is whole, so a failure never passes for a backup, nor spoils one. */
async function save(reply: IncomingMessage, path: string): Promise<void> {
  const write = (target: string): Promise<void> =>
    /\.gz$/i.test(path)
      ? pipeline(reply, createGzip(), createWriteStream(target))
      : pipeline(reply, createWriteStream(target));
  const existing = await lstat(path).catch(() => undefined);
  // A pipe, a device or a link must not be replaced.
  if (existing && !existing.isFile()) return write(path);
  const partial = `${path}.${process.pid}.partial`;
  try {
    await write(partial);
    await sync(partial);
    await rename(partial, path);
    await sync(dirname(path));
  } finally {
    await rm(partial, { force: true });
  }
}

export async function exportReadings({ settings, args, stop }: Invocation): Promise<number> {
  const given = readArguments(args, USAGE);
  if (!given) return 0;
  const { output = given.file ?? '-', ...query } = given.values;
  query.format ??= /\.(?:ndjson|jsonl?)(?:\.gz)?$/i.test(output) ? 'ndjson' : 'csv';
  const reply = await new ApiClient(settings, stop.signal).open('export', query);
  try {
    await (output === '-' ? pipeline(reply, process.stdout, { end: false }) : save(reply, output));
  } catch (cause) {
    stop.signal.throwIfAborted();
    const { code, message } = cause as NodeJS.ErrnoException;
    // The reader, such as head, has had enough.
    if (code === 'EPIPE') return 0;
    throw new Error(
      code === 'ECONNRESET'
        ? "the export was cut off, and is not complete: see the instance's log, and export again"
        : `cannot write ${JSON.stringify(output)} (${message}): check the path and its free space`,
      { cause },
    );
  }
  return 0;
}
