/** `tidewell backup DIR` and `tidewell restore DIR`. The engine does the copying and the checking. */
import { resolve } from 'node:path';
import { describeFiles, runEngineTool, type FileCount } from '../engine/tool.ts';
import type { Invocation } from './command.ts';

interface Copy extends FileCount {
  readonly copiedFiles: number;
  readonly copiedBytes: number;
}

export async function backup(invocation: Invocation): Promise<number> {
  const folder = resolve(invocation.args[0]!);
  const copy = await runEngineTool<Copy>(invocation, 'backup', ['--folder', folder]);
  const copied = describeFiles({ files: copy.copiedFiles, bytes: copy.copiedBytes });
  process.stdout.write(`backed up to ${folder}: ${describeFiles(copy)}; copied ${copied}\n`);
  return 0;
}

export async function restore(invocation: Invocation): Promise<number> {
  const folder = resolve(invocation.args[0]!);
  const copy = await runEngineTool<Copy>(invocation, 'restore', ['--folder', folder]);
  const { dataDir } = invocation.settings;
  process.stdout.write(`checked ${folder} and restored it to ${dataDir}: ${describeFiles(copy)}\n`);
  return 0;
}
