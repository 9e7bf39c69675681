/** Names this process so that another on the same machine can tell at once when it has died. */
import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';

/** The same wherever process ids mean the same. Undefined on systems that do not say. */
function processSpace(): string | undefined {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
    const hash = createHash('sha256').update(boot + readlinkSync('/proc/self/ns/pid'));
    return hash.digest('hex').slice(0, 16);
  } catch {
    return undefined;
  }
}

const SPACE = processSpace();

export const PROCESS_NAME = `${SPACE ?? 'unknown'}.${process.pid}`;

function isZombie(pid: string): boolean {
  try {
    return /^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}

/** For a name that begins with a process's. False whenever there is doubt. */
export function isKnownDead(name: string): boolean {
  const [space, pid = ''] = name.split('.');
  if (space !== SPACE || !/^[1-9]\d*$/.test(pid)) return false;
  try {
    process.kill(Number(pid), 0);
    // A container's first process may never reap a dead one, which then still takes signals.
    return isZombie(pid);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
