/** A child process whose output a test can wait for and inspect. */
import { execFileSync, spawn, spawnSync, type SpawnOptions } from 'node:child_process';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface Program {
  readonly pid: number;
  readonly stdout: string;
  readonly stderr: string;
  /** Resolves once the process has ended and all its output is read. */
  readonly exited: Promise<Exit>;
  /** Resolves with the first match in stdout or stderr; rejects if the process ends without one. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
  /** Does nothing to a process that has already ended. */
  signal(name: NodeJS.Signals): Promise<Exit>;
}

export function launch(command: string, args: string[], options: SpawnOptions = {}): Program {
  const child = spawn(command, args, { ...options, stdio: 'pipe' });
  const output = { stdout: '', stderr: '' };
  const watchers = new Set<() => void>();
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      for (const watch of watchers) watch();
    });
  }
  child.on('error', (error) => (output.stderr += `${error.message}\n`));
  const exited = new Promise<Exit>((resolve) => {
    child.on('close', (code, signal) => resolve({ code, signal, ...output }));
  });

  const waitFor = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const watch = () => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (!match) return;
        watchers.delete(watch);
        resolve(match);
      };
      watchers.add(watch);
      watch();
      void exited.then(({ code, signal, stderr }) =>
        reject(new Error(`${command} ended (${code ?? signal}) before ${pattern}: ${stderr}`)),
      );
    });

  return {
    pid: child.pid!,
    get stdout() {
      return output.stdout;
    },
    get stderr() {
      return output.stderr;
    },
    exited,
    waitFor,
    signal(name) {
      child.kill(name);
      return exited;
    },
  };
}

/** What a program prints; rejects if it fails. */
export async function outputOf(...args: Parameters<typeof launch>): Promise<string> {
  const { code, signal, stdout, stderr } = await launch(...args).exited;
  if (code !== 0) throw new Error(`${args[0]} failed (${code ?? signal}): ${stdout}${stderr}`);
  return stdout;
}

export function childrenOf(pid: number): number[] {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, parent]) => parent === pid)
    .map(([child]) => child);
}

/** A zombie counts as ended, since a container's first process may never reap it. */
export function isRunning(pid: number): boolean {
  const { stdout, error } = spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' });
  if (error) throw error;
  return /^\s*[^Z\s]/.test(stdout);
}
