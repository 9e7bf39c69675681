/**
 * The commands of `tidewell`. Each is imported only when it is run, so that a process holds no
 * more than its own job needs. A failure is thrown as an error that names cause and remedy.
 */
import type { Invocation, Launcher } from './commands/command.ts';
import { VERSION } from './package.ts';

interface Command {
  readonly summary: string;
  /** Each flag with what it does. A command that reads its own arguments has `'own'`. */
  readonly flags: Readonly<Record<string, string>> | 'own';
  load(): Promise<(invocation: Invocation) => Promise<number>>;
}

const COMMANDS = new Map(
  Object.entries<Command>({
    start: {
      summary: 'Run the whole product: engine, MQTT broker and HTTP API',
      flags: { '--demo': 'Add a simulated factory with a week of history' },
      load: async () => (await import('./commands/serve.ts')).start,
    },
    engine: {
      summary: 'Run the engine alone',
      flags: {},
      load: async () => (await import('./commands/engine.ts')).engine,
    },
    ingest: {
      summary: 'Run the MQTT broker alone, on a running engine or cluster',
      flags: {},
      load: async () => (await import('./commands/serve.ts')).ingest,
    },
    api: {
      summary: 'Run the HTTP API alone, on a running engine or cluster',
      flags: {},
      load: async () => (await import('./commands/serve.ts')).api,
    },
    simulate: {
      summary: 'Publish the readings of a simulated factory',
      flags: 'own',
      load: async () => (await import('./commands/simulate.ts')).simulate,
    },
    compact: {
      summary: "Flush and merge the running engine's files",
      flags: {},
      load: async () => (await import('./commands/compact.ts')).compact,
    },
  }),
);

const SETTINGS_NOTE =
  'Settings are TIDEWELL_ names in the environment or in .env: see docs/operations.md.';

const isHelp = (arg: string) => arg === '--help' || arg === '-h';
const helpRow = (name: string, text: string) => `  ${name.padEnd(11)}${text}`;

function overview(): string[] {
  return [
    'Usage: tidewell COMMAND [FLAGS]',
    '',
    ...[...COMMANDS].map(([name, { summary }]) => helpRow(name, summary)),
    '',
    helpRow('--help', "Show this, or after a command, that command's flags"),
    helpRow('--version', 'Show the version'),
    '',
    SETTINGS_NOTE,
  ];
}

function print(lines: string[]): number {
  process.stdout.write(`${lines.join('\n')}\n`);
  return 0;
}

function unknown(arg: string, helpCommand: string, plainKind: string): Error {
  const kind = arg.startsWith('-') ? 'flag' : plainKind;
  return new Error(`unknown ${kind} ${JSON.stringify(arg)}: see "${helpCommand} --help"`);
}

/** Resolves with the exit code. */
export async function runCommand([name, ...args]: string[], launcher: Launcher): Promise<number> {
  if (name === undefined) {
    throw new Error(`no command given: use one of ${[...COMMANDS.keys()].join(', ')}, or --help`);
  }
  if (isHelp(name)) return print(overview());
  if (name === '--version') return print([VERSION]);
  const command = COMMANDS.get(name);
  if (!command) throw unknown(name, 'tidewell', 'command');

  const { summary, flags } = command;
  if (flags !== 'own') {
    if (args.some(isHelp)) {
      const rows = Object.entries(flags).map(([flag, text]) => helpRow(flag, text));
      return print([`tidewell ${name}: ${summary}`, ...rows, '', SETTINGS_NOTE]);
    }
    const stray = args.find((arg) => !Object.hasOwn(flags, arg));
    if (stray !== undefined) throw unknown(stray, `tidewell ${name}`, 'argument');
  }

  const { loadSettings, readEnvironment } = await import('../services/settings.ts');
  const settings = loadSettings(readEnvironment());
  const run = await command.load();
  return run({ ...launcher, settings, args });
}
