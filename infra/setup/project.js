/**
 * The clone's files, and the stamps that say whether what was built from them is current.
 * But for Vite's configuration, this folder runs before anything is installed, and imports only Node.
 */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROJECT_DIR = fileURLToPath(new URL('../..', import.meta.url));

/** @param {string[]} parts */
export function projectPath(...parts) {
  return join(PROJECT_DIR, ...parts);
}

/** Whether this is a clone or an installed package: npm never packs a lock file. */
export function isClone() {
  return existsSync(projectPath('package-lock.json'));
}

/**
 * @param {string} path In the project.
 * @returns {string | undefined} Undefined if there is no such file.
 */
export function readText(path) {
  return existsSync(projectPath(path)) ? readFileSync(projectPath(path), 'utf8') : undefined;
}

/**
 * @param {string} path
 * @returns {string[]}
 */
function filesAt(path) {
  const stats = statSync(projectPath(path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(projectPath(path))
    .filter((name) => !name.startsWith('.') && name !== 'target' && name !== 'node_modules')
    .sort()
    .flatMap((name) => filesAt(`${path}/${name}`));
}

/**
 * A hash of the names and contents of the files at or under `paths`. Unlike modification times, it
 * survives a copy of the clone and a clock that jumps.
 * @param {string[]} paths
 */
export function fingerprint(paths) {
  const hash = createHash('sha256');
  for (const file of paths.flatMap(filesAt)) {
    const content = readFileSync(projectPath(file));
    hash.update(`${file}\0${content.length}\0`).update(content);
  }
  return hash.digest('hex');
}

/**
 * Set-up speaks on stderr, which leaves stdout to the command that it prepares.
 * @param {string} text
 */
export function announce(text) {
  process.stderr.write(`setup: ${text}\n`);
}
