/** A real Mosquitto on loopback, which can be stopped and started again with its files. */
import { readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { connectAsync } from 'mqtt';
import { PROJECT_DIR, tempFolder } from '../support/folders.ts';
import { freePort } from '../support/ports.ts';
import { launch, outputOf, type Program } from '../support/program.ts';

export const PASSWORD = 'sec/ret#1';

function documentedSettings(folder: string): string {
  const page = readFileSync(join(PROJECT_DIR, 'docs/outside-brokers.md'), 'utf8');
  return /```conf\n([^`]+)```/.exec(page)![1].replace('/var/lib/mosquitto', folder);
}

/** It is not running yet. With `defaults` it lacks the settings that the docs ask for. */
export async function prepareMosquitto({ defaults = false, verbose = false } = {}) {
  const folder = tempFolder();
  const port = await freePort();
  const [config, passwords] = [join(folder, 'mosquitto.conf'), join(folder, 'passwords')];
  await outputOf('mosquitto_passwd', ['-b', '-c', passwords, 'plant', PASSWORD]);
  const lines = [
    ...[`listener ${port} 127.0.0.1`, `user ${userInfo().username}`, `password_file ${passwords}`],
    ...[verbose ? 'log_type all' : '', defaults ? '' : documentedSettings(folder)],
  ];
  writeFileSync(config, lines.join('\n'));

  let program: Program | undefined;
  const connect = async () => {
    const options = { username: 'plant', password: PASSWORD, reconnectPeriod: 0 };
    return (await connectAsync(`mqtt://127.0.0.1:${port}`, options)).on('error', () => {});
  };
  return {
    name: `mqtt://127.0.0.1:${port}`,
    url: `mqtt://plant:${PASSWORD}@127.0.0.1:${port}`,
    connect,
    logged: (pattern: RegExp) => program!.stderr.match(pattern)?.length ?? 0,
    async start() {
      const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
      program = launch('mosquitto', ['-c', config], { env });
      await program.waitFor(/version \S+ running/);
    },
    stop: () => program?.signal('SIGTERM'),
    /** Resolves once Mosquitto has them all. */
    async publish(topic: string, payloads: (string | Buffer)[], options = {}) {
      const device = await connect();
      const queue = payloads.values();
      const send = async () => {
        for (const payload of queue)
          await device.publishAsync(topic, payload, { qos: 1, ...options });
      };
      await Promise.all(Array.from({ length: 100 }, send));
      await device.endAsync();
    },
  };
}
