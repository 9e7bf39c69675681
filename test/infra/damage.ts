/** Damage as a failing card does it: a few bits, somewhere in a file. */
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The paths of the SSTables under a folder, the largest first. */
export function sstablesIn(folder: string): string[] {
  return (readdirSync(folder, { recursive: true }) as string[])
    .filter((name) => name.endsWith('.sst'))
    .map((name) => join(folder, name))
    .sort((a, b) => statSync(b).size - statSync(a).size);
}

/** `share` says how far into the file. */
export function flipByte(path: string, share: number): void {
  const bytes = readFileSync(path);
  bytes[Math.floor(bytes.length * share)] ^= 0xff;
  writeFileSync(path, bytes);
}
