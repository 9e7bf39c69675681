/** The engine's subcommands, which work on its folder and each print one JSON object. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Settings } from '../../services/settings.ts';
import type { Invocation } from '../commands/command.ts';
import { BINARY, EXIT_FOLDER_LOCKED } from './process.ts';
import { engineFolderOf, prepareFolder } from './supervisor.ts';

/** Not a failure of `verify`: it still prints its report. */
const EXIT_DAMAGE_REMAINS = 6;
const SIZE_UNITS = ['bytes', 'KB', 'MB', 'GB', 'TB'];

const ON_A_CLUSTER = {
  verify: 'nodetool verify',
  backup: 'nodetool snapshot',
  restore: 'sstableloader',
};

type Tool = keyof typeof ON_A_CLUSTER;

export interface FileCount {
  readonly files: number;
  readonly bytes: number;
}

/** Such as `3 files, 1.5 MB`. */
export function describeFiles({ files, bytes }: FileCount): string {
  const power = Math.min(SIZE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const size = (bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1);
  return `${files} ${files === 1 ? 'file' : 'files'}, ${size} ${SIZE_UNITS[power]}`;
}

function folderFor(tool: Tool, { cqlHosts, dataDir }: Settings): string {
  if (cqlHosts.length > 0) {
    throw new Error(
      `${tool} works on the bundled engine's files, and TIDEWELL_CQL_HOSTS is set: on a cluster, use ${ON_A_CLUSTER[tool]}`,
    );
  }
  if (tool === 'restore') return prepareFolder(dataDir);
  const folder = engineFolderOf(dataDir);
  if (existsSync(folder) && readdirSync(folder).length > 0) return folder;
  throw new Error(`there is no data in ${dataDir}: set TIDEWELL_DATA_DIR to the instance's folder`);
}

export async function runEngineTool<Report>(
  { settings, stop, prepareEngine }: Invocation,
  tool: Tool,
  flags: string[],
): Promise<Report> {
  const folder = folderFor(tool, settings);
  await prepareEngine(stop.signal);
  const child = spawn(BINARY, [tool, '--data-dir', folder, ...flags], {
    stdio: ['ignore', 'pipe', 'pipe'],
    signal: stop.signal,
  });
  const closed = once(child, 'close').catch((cause: Error) => {
    throw new Error(`cannot run the engine (${cause.message}): build it with "npm run build"`, {
      cause,
    });
  });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), closed]);
  const code = child.exitCode;
  if (code === 0 || code === EXIT_DAMAGE_REMAINS) return JSON.parse(stdout) as Report;
  if (code === EXIT_FOLDER_LOCKED) {
    throw new Error(
      `the data folder ${settings.dataDir} is in use: stop Tidewell, and ${tool} again`,
    );
  }
  const cause = stderr
    .trim()
    .split('\n')
    .at(-1)!
    .replace(/^error: /, '');
  throw new Error(`cannot ${tool}: ${cause || `the engine ended (${child.signalCode ?? code})`}`);
}
