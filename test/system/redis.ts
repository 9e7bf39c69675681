/** A real Redis on loopback, with a password and no persistence, so that it restarts empty. */
import { Redis } from 'ioredis';
import { tempFolder } from '../support/folders.ts';
import { freePort } from '../support/ports.ts';
import { launch, type Program } from '../support/program.ts';

export const PASSWORD = 'sec/ret#of@redis';

/** It is not running yet. */
export async function prepareRedis() {
  const port = await freePort();
  let program: Program | undefined;
  return {
    url: `redis://:${PASSWORD}@127.0.0.1:${port}/2`,
    async start() {
      const args = ['--bind', '127.0.0.1', '--port', `${port}`, '--requirepass', PASSWORD];
      program = launch('redis-server', [...args, '--save', ''], { cwd: tempFolder() });
      await program.waitFor(/Ready to accept connections/);
    },
    kill: () => program?.signal('SIGKILL'),
    signal: (name: 'SIGSTOP' | 'SIGCONT') => void program!.signal(name),
    async call(command: string, ...args: string[]) {
      const client = new Redis({ host: '127.0.0.1', port, db: 2, password: PASSWORD });
      return client.call(command, ...args).finally(() => client.disconnect());
    },
  };
}
