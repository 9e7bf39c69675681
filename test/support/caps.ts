/** Runs a program under the kernel's caps, so that a limit which does not hold ends it. */

export interface Caps {
  readonly memoryMiB: number;
  readonly cpuSeconds: number;
  readonly files?: number;
}

/** The arguments for `launch`. Only Linux enforces the cap on memory. */
export function capped(caps: Caps, command: string, args: string[]): [string, string[]] {
  const limits = [`ulimit -t ${caps.cpuSeconds}`];
  if (process.platform === 'linux') limits.push(`ulimit -d ${caps.memoryMiB * 1024}`);
  if (caps.files) limits.push(`ulimit -n ${caps.files}`);
  return ['/bin/sh', ['-c', `${limits.join(' && ')} && exec "$0" "$@"`, command, ...args]];
}
