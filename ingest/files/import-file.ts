/** What can be done with a file: check its start, preview it, or import it. */
import { createReadStream } from 'node:fs';
import { emptyReport, FileError, PREVIEW_BYTES_MAX } from '../../services/imports.ts';
import type { ImportJob, ImportOptions, ImportPreview } from '../../services/imports.ts';
import type { ImportReport, PreviewRow } from '../../services/imports.ts';
import type { Attempt } from '../../services/jobs/job.ts';
import type { Bulk } from '../pipeline.ts';
import { analyse } from './analysis.ts';
import { DataFile } from './data-file.ts';
import { Loader } from './loader.ts';
import { Placement } from './placement.ts';
import type { Spool } from './spool.ts';
import type { FileBytes } from './text/text-file.ts';

export { checkOptions } from './data-file.ts';

const PREVIEW_ROWS_MAX = 20;

export interface ImportContext {
  readonly bulk: Bulk;
  readonly spool: Spool;
  /** For times that carry no zone, in a file that names none. */
  readonly timezone: string | undefined;
}

const bytesAt = (path: string): FileBytes => ({ open: () => createReadStream(path) });

/** Throws if the file needs a device and has none. Any other fault is left for its job to report. */
export async function requireDevice(path: string, options: ImportOptions): Promise<void> {
  if (options.device !== undefined) return;
  await DataFile.open(bytesAt(path), options).catch((error: unknown) => {
    if (!(error instanceof FileError) || error.option === 'device') throw error;
  });
}

export async function previewFile(
  { bulk: { writer }, timezone }: ImportContext,
  start: Buffer,
  cut: boolean,
  options: ImportOptions,
): Promise<ImportPreview> {
  const bytes = { open: () => [start], cut, unpackedBytesMax: PREVIEW_BYTES_MAX };
  const file = await DataFile.open(bytes, options);
  const report = emptyReport(start.length);
  const rows: PreviewRow[] = [];
  const placement = new Placement(report, await analyse(file, writer, timezone, () => {}), {
    retainedFromMs: writer.retainedFromMs,
    add({ line, device, fields }, ms, nanos) {
      if (rows.length < PREVIEW_ROWS_MAX) rows.push({ line, device, time: { ms, nanos }, fields });
    },
  });
  await file.read(placement, () => {});
  placement.finish(options.device);
  return { complete: !file.text.cut, report: { ...report, bytesRead: start.length }, rows };
}

/**
 * Reads the file twice: to understand it, and to store it. After an interruption both readings run
 * again from the top, which gives the same report, but rows that are on disk are not written again.
 */
export async function importFile(
  { bulk, spool, timezone }: ImportContext,
  { id, input, progress }: ImportJob,
  attempt: Attempt<ImportReport>,
): Promise<ImportReport> {
  const { signal } = attempt;
  const storedLine = progress?.storedLine ?? 0;
  const report: ImportReport = { ...emptyReport(input.bytes), phase: 'analysing', storedLine };
  const file = await DataFile.open(bytesAt(spool.pathOf(id)), input.options, signal);
  const snapshot = (): ImportReport => ({ ...report, bytesRead: file.text.bytesRead });
  const analysis = await analyse(file, bulk.writer, timezone, () => attempt.report(snapshot()));

  report.phase = 'storing';
  const loader = new Loader(bulk, storedLine, signal);
  const placement = new Placement(report, analysis, loader);
  await file.read(placement, async () => {
    if (await loader.pace()) await spool.requireRoom(0);
    if (loader.storedLine === report.storedLine) return attempt.report(snapshot());
    report.storedLine = loader.storedLine;
    attempt.checkpoint(snapshot());
  });
  await loader.finish();
  if (report.rows === 0) {
    const [{ line, cause }] = report.skippedRows as [ImportReport['skippedRows'][0]];
    throw new FileError(`the file has no readings: line ${line}: ${cause}`);
  }
  placement.finish(input.options.device);
  return { ...report, bytesRead: input.bytes, storedLine: loader.storedLine };
}
