/** The arguments of a command whose flags take values, and that may name one file. */
import { parseArgs } from 'node:util';
import { flagOf } from '../../services/imports.ts';

export interface Usage<Name extends string> {
  readonly command: string;
  /** The lines of `--help` above the flags. */
  readonly intro: readonly string[];
  /** By their names in the API. One whose value is '' takes none. */
  readonly flags: Readonly<Record<Name, readonly [value: string, help: string]>>;
}

export interface Arguments<Name extends string> {
  readonly file: string | undefined;
  readonly values: Partial<Record<Name, string>>;
}

/** Undefined if the arguments ask for help, which is then printed. */
export function readArguments<Name extends string>(
  args: string[],
  { command, intro, flags }: Usage<Name>,
): Arguments<Name> | undefined {
  const names = Object.keys(flags) as Name[];
  if (args.includes('--help') || args.includes('-h')) {
    const rows = names.map(
      (name) => `  ${`${flagOf(name)} ${flags[name][0]}`.padEnd(24)}${flags[name][1]}`,
    );
    process.stdout.write(`${[...intro, '', ...rows].join('\n')}\n`);
    return undefined;
  }
  const typeOf = (name: Name) => (flags[name][0] === '' ? 'boolean' : 'string');
  const options = Object.fromEntries(
    names.map((name) => [flagOf(name).slice(2), { type: typeOf(name) }] as const),
  );
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const fault = (what: string): Error => new Error(`${what}: see "tidewell ${command} --help"`);
  const values: Arguments<Name>['values'] = {};
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const name = names.find((name) => flagOf(name) === token.rawName);
    if (name === undefined) throw fault(`unknown flag ${JSON.stringify(token.rawName)}`);
    if (name in values) throw fault(`${token.rawName} is given more than once`);
    const isMissing = !token.value || (!token.inlineValue && token.value.startsWith('--'));
    if (typeOf(name) === 'string' && isMissing) throw fault(`${token.rawName} needs a value`);
    values[name] = token.value ?? '';
  }
  if (positionals.length > 1) throw fault(`unknown argument ${JSON.stringify(positionals[1])}`);
  return { file: positionals[0], values };
}
