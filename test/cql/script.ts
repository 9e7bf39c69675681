/** CQL scripts: statements, each followed by Cassandra's answer. docs/cql.md gives the format. */
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROJECT_DIR } from '../support/folders.ts';
import { answer, comparable } from './answer.ts';
import type { Server } from './server.ts';

const LINES_SHOWN_MAX = 3;
const CONDITIONAL = /^(INSERT|UPDATE|DELETE|BEGIN).* IF /s;

export interface Step {
  /** A statement, a directive, a comment or a blank line. */
  text: string;
  /** Recorded from Cassandra. */
  expected: string[];
  /** Written, not recorded: the engine's answer, where it differs or its message matters. */
  onEngine: string[];
}

export const step = (text: string): Step => ({ text, expected: [], onEngine: [] });

export function parseScript(source: string): Step[] {
  const steps: Step[] = [];
  for (const line of source.trimEnd().split('\n')) {
    const last = steps.at(-1)!;
    if (/^[=|!?@]/.test(line)) last.expected.push(line);
    else if (line.startsWith('~ ')) last.onEngine.push(line.slice(2));
    else if (line.startsWith(' ')) last.text += `\n${line}`;
    else steps.push(step(line));
  }
  return steps;
}

export function scriptText(steps: Step[]): string {
  const lines = steps.flatMap(({ text, expected, onEngine }) => [
    text,
    ...expected,
    ...onEngine.map((line) => `~ ${line}`),
  ]);
  return `${lines.join('\n')}\n`;
}

/** The scripts of the project, or those in the folder CQL_SCRIPTS, such as a saved history. */
export function loadScripts() {
  const folder = process.env.CQL_SCRIPTS ?? join(PROJECT_DIR, 'test/cql/scripts');
  return readdirSync(folder)
    .filter((file) => file.endsWith('.cql'))
    .map((file) => join(folder, file))
    .map((path) => ({
      path,
      name: basename(path, '.cql'),
      steps: parseScript(readFileSync(path, 'utf8')),
    }));
}

/** Cassandra can order a conditional and a plain write of one millisecond either way. */
async function inOwnMillisecond(cassandra: Server, text: string): Promise<string[]> {
  await sleep(3);
  return answer(cassandra, text).finally(() => sleep(3));
}

async function perform(server: Server, text: string): Promise<string[]> {
  if (/^(FLUSH|COMPACT|RESTART|CRASH)$/.test(text)) await server.disturb(text);
  else if (/^SLEEP \d+$/.test(text)) await sleep(Number(text.slice(6)) * 1000);
  else if (!server.isEngine && CONDITIONAL.test(text)) return inOwnMillisecond(server, text);
  else if (text !== '' && !text.startsWith('--')) return answer(server, text);
  return [];
}

export async function record(cassandra: Server, steps: Step[]): Promise<Step[]> {
  if (cassandra.isEngine) throw new Error('answers are recorded from Cassandra only');
  const recorded = [];
  for (const each of steps)
    recorded.push({ ...each, expected: await perform(cassandra, each.text) });
  return recorded;
}

function isPinned(actual: string[], pinned: string[]): boolean {
  if (pinned[0] === 'ok') return actual.length === 0;
  const words = /^(?:@\d+ )?! \w+: (.*)/.exec(pinned.at(-1)!)?.[1] ?? '';
  return comparable(actual) === comparable(pinned) && actual.at(-1)!.includes(words);
}

/** Both answers, from the first line in which they differ. */
function difference(expected: string[], actual: string[]): string[] {
  let same = 0;
  while (same < expected.length && expected[same] === actual[same]) same++;
  const show = (label: string, lines: string[]) =>
    (lines.length > same ? lines.slice(same, same + LINES_SHOWN_MAX) : ['no more']).map(
      (line) => `  ${label} ${line}`,
    );
  return [`  after ${same} equal lines`, ...show('want', expected), ...show(' got', actual)];
}

/** Runs the steps, and describes each answer that is not the expected one. */
export async function mismatches(server: Server, steps: Step[]): Promise<string[]> {
  const found = [];
  for (const { text, expected, onEngine } of steps) {
    const actual = await perform(server, text);
    const pinned = server.isEngine && onEngine.length > 0;
    if (pinned ? isPinned(actual, onEngine) : comparable(actual) === comparable(expected)) continue;
    found.push([text, ...difference(pinned ? onEngine : expected, actual)].join('\n'));
  }
  return found;
}
