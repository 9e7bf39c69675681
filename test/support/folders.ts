/** Temporary folders. They all lie in one folder a run, which is removed when the run ends. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PROJECT_DIR = fileURLToPath(new URL('../..', import.meta.url));

export function tempFolder(): string {
  return mkdtempSync(join(process.env.TEST_TEMP_DIR ?? tmpdir(), 'tidewell-'));
}

/** Vitest's global set-up. */
export function setup(): () => void {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tidewell-test-')));
  process.env.TEST_TEMP_DIR = folder;
  return () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
