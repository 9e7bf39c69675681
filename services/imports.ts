/** How the API hands a file to ingest, and what it learns in return. docs/files.md has the meanings. */
import type { Instant, Value } from './reading.ts';
import { HopelessError, type Job } from './jobs/job.ts';

export interface ImportOptions {
  readonly device?: string | undefined;
  readonly sensor?: string | undefined;
  readonly tz?: string | undefined;
  readonly timeColumn?: string | undefined;
  readonly timeFormat?: string | undefined;
  readonly deviceColumn?: string | undefined;
  readonly decimal?: string | undefined;
  readonly encoding?: string | undefined;
}

export type ImportOption = keyof ImportOptions;

/** How the file is read. */
export interface Detected {
  format: 'csv' | 'ndjson' | 'line-protocol';
  gzip: boolean;
  encoding: string;
  zone: string;
  timeFormat: string;
  timeColumns?: string[];
  separator?: string;
  decimal?: string;
  headerLine?: number;
  layout?: 'wide' | 'long';
  ignoredColumns?: string[];
}

export interface SkippedRow {
  readonly line: number;
  readonly cause: string;
}

export interface ImportReport {
  phase: 'waiting' | 'analysing' | 'storing' | 'finished';
  /** The file's size, and how much of it the phase has read. */
  bytes: number;
  bytesRead: number;
  /** Every row up to this line is on disk. */
  storedLine: number;
  rows: number;
  readings: number;
  skipped: number;
  repeated: number;
  tooOld: number;
  /** Only the first of them. */
  skippedRows: SkippedRow[];
  notes: string[];
  sensors: number;
  /** Only the first of them. */
  devices: string[];
  first?: string | undefined;
  last?: string | undefined;
  detected?: Detected | undefined;
}

export interface PreviewRow {
  readonly line: number;
  readonly device: string;
  readonly time: Instant;
  readonly fields: readonly {
    readonly sensor: string;
    readonly value: Value;
    readonly unit?: string | undefined;
    readonly quality?: 'bad' | undefined;
  }[];
}

export interface ImportPreview {
  /** Whether the whole file was looked at. */
  readonly complete: boolean;
  readonly report: ImportReport;
  readonly rows: readonly PreviewRow[];
}

/** How much of a file, and of its unpacked text, a preview looks at. */
export const PREVIEW_BYTES_MAX = 4 * 1024 * 1024;

export interface ImportInput {
  readonly options: ImportOptions;
  readonly bytes: number;
  /** The machine and folder that hold the upload. */
  readonly place: string;
}

export type ImportJob = Job<ImportInput, ImportReport>;

export interface Imports {
  /** Resolves with the job's id once the file and the job are on disk. */
  submit(file: AsyncIterable<Buffer>, options: ImportOptions, bytes?: number): Promise<string>;
  find(id: string): Promise<ImportJob | undefined>;
  preview(file: AsyncIterable<Buffer>, options: ImportOptions): Promise<ImportPreview>;
}

export function emptyReport(bytes: number): ImportReport {
  const counts = { rows: 0, readings: 0, skipped: 0, repeated: 0, tooOld: 0, sensors: 0 };
  const lists = { skippedRows: [], notes: [], devices: [] };
  return { phase: 'waiting', bytes, bytesRead: 0, storedLine: 0, ...counts, ...lists };
}

/** The file cannot be imported as it is. The message names the cause, and the remedy. */
export class FileError extends HopelessError {
  /** The option that would help. */
  readonly option: ImportOption | undefined;

  constructor(message: string, option?: ImportOption) {
    super(message);
    this.option = option;
  }
}

/** An option has a value that no file could be read with. */
export class OptionError extends FileError {}

export class NoRoomError extends HopelessError {}

export const flagOf = (option: string): string =>
  `--${option.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`)}`;

/** An option in a message, which users of both the API and the command must be able to follow. */
export function spelled(option: ImportOption, value: string): string {
  return `${option}=${value} (${flagOf(option)} ${value})`;
}
