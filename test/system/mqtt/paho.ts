/** paho-mqtt, for the conformance cases. One Python process runs all its clients. */
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Library } from '../../mqtt/peer.ts';
import { outputOf } from '../../support/program.ts';
import { cached } from '../cql-clients/install.ts';

const sourcePath = (name) => fileURLToPath(new URL(`paho/${name}`, import.meta.url));

export async function startPaho(): Promise<{ library: Library; stop(): void }> {
  const folder = await cached('../mqtt/paho', ['requirements.txt'], async (folder) => {
    await outputOf('python3', ['-m', 'venv', folder]);
    await outputOf(join(folder, 'bin/pip'), ['install', '-r', sourcePath('requirements.txt')]);
  });
  const python = spawn(join(folder, 'bin/python'), [sourcePath('clients.py')], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });

  // An answer may come before the call that says which packet identifier to wait for has returned.
  const slots = new Map();
  const slot = (...key) => {
    if (!slots.has(`${key}`)) {
      const made = {};
      made.filled = new Promise((fill) => (made.fill = fill));
      slots.set(`${key}`, made);
    }
    return slots.get(`${key}`);
  };
  const listeners = [];
  createInterface(python.stdout).on('line', (line) => {
    const event = JSON.parse(line);
    if (event.event === 'message') listeners[event.client](event.message);
    else slot(event.client, event.event, event.call ?? event.mid).fill(event);
  });

  let calls = 0;
  const library: Library = async (port, options, onMessage) => {
    const client = listeners.push(onMessage) - 1;
    const call = async (name, ...args) => {
      const id = ++calls;
      python.stdin.write(`${JSON.stringify({ id, client, name, args })}\n`);
      const { result, error } = await slot(client, 'returned', id).filled;
      if (error) throw new Error(error);
      return result;
    };
    const ask = async (name, ...args) =>
      (await slot(client, 'answer', await call(name, ...args)).filled).codes[0];
    await call('connect', port, options);
    const { code, connack } = await slot(client, 'connack', undefined).filled;
    if (code !== 0) throw new Error(`the broker refused paho with ${code}`);
    return {
      connack,
      publish: (...args) => ask('publish', ...args),
      subscribe: (...args) => ask('subscribe', ...args),
      unsubscribe: (filter) => ask('unsubscribe', filter),
      disconnect: (reasonCode, properties) => call('disconnect', reasonCode, properties ?? null),
    };
  };
  return { library, stop: () => void python.kill() };
}
