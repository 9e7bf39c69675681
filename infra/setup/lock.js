/**
 * Lets one process at a time install or build in a clone. A contender leaves a file named by its
 * pid, and holds the lock if it then sees no other live one. Nobody ever takes over another's file,
 * so clearing up after a killed holder cannot race.
 */
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { announce, projectPath } from './project.js';

const RETRY_MS = 200;
const HEARTBEAT_MS = 2000;
/** After a power cut the pid in a claim may be another program's, which sends no heartbeat. */
const SILENCE_MS_MAX = 60_000;

/**
 * @param {string} folder
 * @param {string} pid
 */
function isLive(folder, pid) {
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EPERM') return false;
  }
  const claim = statSync(join(folder, pid), { throwIfNoEntry: false });
  return claim !== undefined && Math.abs(Date.now() - claim.mtimeMs) < SILENCE_MS_MAX;
}

/**
 * @param {string} name What the lock guards.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export async function withLock(name, signal, work) {
  const folder = projectPath('.setup', name);
  const claim = join(folder, `${process.pid}`);
  mkdirSync(folder, { recursive: true });
  for (let attempt = 1; ; attempt++) {
    writeFileSync(claim, '');
    const rival = readdirSync(folder).find(
      (pid) => pid !== `${process.pid}` && isLive(folder, pid),
    );
    if (rival === undefined) break;
    rmSync(claim);
    if (attempt === 2) announce(`waiting for process ${rival}, which is setting up this clone`);
    await sleep(RETRY_MS * (0.5 + Math.random()), undefined, { signal });
  }
  const heartbeat = setInterval(() => writeFileSync(claim, `${Date.now()}`), HEARTBEAT_MS);
  try {
    await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(claim, { force: true });
  }
}
