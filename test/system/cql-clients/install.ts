/**
 * The outside CQL clients, installed on first use by their own package managers. Each goes into a
 * cache outside the project, in a folder named after the files that it is made from.
 */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { outputOf } from '../../support/program.ts';

export const INSTALL_TIMEOUT_MS = 600_000;

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'tidewell-clients');

export const sourcePath = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** `name` is the folder of `files`, from here. */
export async function cached(
  name: string,
  files: string[],
  install: (folder: string) => Promise<unknown>,
) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(readFileSync(sourcePath(`${name}/${file}`)));
  const folder = join(CACHE, `${basename(name)}-${hash.digest('hex').slice(0, 12)}`);
  const stamp = join(folder, 'installed');
  if (!existsSync(stamp)) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    await install(folder);
    writeFileSync(stamp, '');
  }
  return folder;
}

/** The folder that holds `python` and the commands of what `name`'s requirements.txt lists. */
export async function installRequirements(name: string): Promise<string> {
  const folder = await cached(name, ['requirements.txt'], async (folder) => {
    await outputOf('python3', ['-m', 'venv', folder]);
    const requirements = sourcePath(`${name}/requirements.txt`);
    await outputOf(join(folder, 'bin/pip'), ['install', '--requirement', requirements]);
  });
  return join(folder, 'bin');
}

/** The folder that holds `python`, with the driver, and `cqlsh`. */
export const installPython = () => installRequirements('python');

/** The built program. */
export async function installGocql(): Promise<string> {
  const folder = await cached('gocql', ['go.mod', 'main.go'], (folder) =>
    outputOf('go', ['build', '-buildvcs=false', '-o', join(folder, 'check')], {
      cwd: sourcePath('gocql'),
    }),
  );
  return join(folder, 'check');
}

/** The class path. */
export async function installJanusGraph(): Promise<string> {
  const folder = await cached('janusgraph', ['pom.xml'], (folder) =>
    outputOf('mvn', [
      ...['--batch-mode', '--quiet', '--file', sourcePath('janusgraph/pom.xml')],
      ...['dependency:copy-dependencies', '-DincludeScope=runtime', `-DoutputDirectory=${folder}`],
    ]),
  );
  return join(folder, '*');
}
