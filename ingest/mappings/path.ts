/**
 * JSON paths: `$`, then keys, indices, wildcards and equality filters. The path of a value fans out
 * at each wildcard or filter. Any other path follows it: its first wildcard stands for the key that
 * the value's first took, and so on, which is how a reading finds its own record's name and time.
 */
import { PatternError } from '../../services/topic-pattern.ts';
import { excerpt } from '../decode/sample.ts';
import { Leaf, type Node } from './document.ts';

/** A number is an array's index, from the end if negative. */
export type Key = string | number;

interface Wildcard {
  /** Passes only members in which this path leads to this text, or to the number that it spells. */
  readonly filter?: { readonly path: Path; readonly equals: string | number };
}

type Step = Key | Wildcard;

/** A place that the path of a value has led to. */
export interface Match {
  readonly node: Node;
  /** What each wildcard took. */
  readonly keys: readonly Key[];
  /** The innermost object that a wildcard took from an array, or else the root. */
  readonly record: Node;
  /** The keys from there. */
  readonly way: readonly Key[];
}

const QUOTED = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`;
const NAME = String.raw`[^.[\]{}\s*='"()]+`;
const STEP = new RegExp(
  String.raw`\.?\[\s*(?:(?<index>-?\d+)|(?<quoted>${QUOTED})|\*|` +
    String.raw`\?\(?\s*@(?<left>(?:\.${NAME}|\[(?:\d+|${QUOTED})\])*)\s*==\s*` +
    String.raw`(?<right>${QUOTED}|[\w.+-]+)\s*\)?)\s*\]|\.\*|\.(?<name>${NAME})`,
  'y',
);

const unquote = (text: string): string => text.slice(1, -1).replace(/\\(.)/g, '$1');
const isWildcard = (step: Step | undefined): step is Wildcard => typeof step === 'object';

function toStep({ index, quoted, left, right, name }: Record<string, string | undefined>): Step {
  if (index !== undefined) return Number(index);
  if (quoted !== undefined) return unquote(quoted);
  if (name !== undefined) return name;
  if (right === undefined) return {};
  const bare = Number.isFinite(Number(right)) ? Number(right) : right;
  const equals = /^['"]/.test(right) ? unquote(right) : bare;
  return { filter: { path: Path.parse(`$${left}`), equals } };
}

function child(node: Node | undefined, key: Key): Node | undefined {
  if (node instanceof Map) return node.get(String(key));
  if (!Array.isArray(node)) return undefined;
  return typeof key === 'number' || /^\d+$/.test(key) ? node.at(Number(key)) : undefined;
}

function passes({ filter }: Wildcard, member: Node): boolean {
  if (filter === undefined) return true;
  const leaf = filter.path.follow(member, []);
  if (!(leaf instanceof Leaf)) return false;
  const { equals } = filter;
  if (typeof leaf.value === 'bigint') return leaf.text === String(equals);
  return leaf.value === equals || leaf.text === String(equals);
}

export class Path {
  readonly text: string;
  readonly wildcards: number;
  private readonly steps: readonly Step[];

  private constructor(text: string, steps: readonly Step[]) {
    this.text = text;
    this.steps = steps;
    this.wildcards = steps.filter(isWildcard).length;
  }

  /** Reads as much of `text` as is a path, from the `$` at `start`. */
  static read(text: string, start: number): Path {
    const steps: Step[] = [];
    let end = start + 1;
    for (;;) {
      STEP.lastIndex = end;
      const step = STEP.exec(text);
      if (step === null) return new Path(text.slice(start, end), steps);
      end += step[0].length;
      steps.push(toStep(step.groups!));
    }
  }

  static parse(text: string): Path {
    if (!text.startsWith('$')) {
      throw new PatternError('must be a path that begins with $, such as $.temp or $.data[*].v');
    }
    const path = Path.read(text, 0);
    if (path.text === text) return path;
    throw new PatternError(
      `is no path from ${excerpt(text.slice(path.text.length))} on; ` +
        `a step is .key, ['any key'], [0], .*, [*] or [?(@.key=='text')]`,
    );
  }

  get lastKey(): string | undefined {
    return this.steps.findLast((step) => typeof step === 'string');
  }

  /** Whether it takes whatever is there, as opposed to one thing that it names. */
  get endsInWildcard(): boolean {
    return isWildcard(this.steps.at(-1));
  }

  /** Whether it is written for a payload that is an array. */
  get startsInArray(): boolean {
    const [first] = this.steps;
    return typeof first === 'number' || (isWildcard(first) && /^\$\.?\[/.test(this.text));
  }

  /** Where the path leads when its wildcards stand for `keys`. */
  follow(root: Node, keys: readonly Key[]): Node | undefined {
    let node: Node | undefined = root;
    let taken = 0;
    for (const step of this.steps) node = child(node, isWildcard(step) ? keys[taken++]! : step);
    return node;
  }

  /** Visits every match. Returns false if the payload has nothing of the shape, not even an empty list. */
  each(root: Node, visit: (match: Match) => void): boolean {
    return this.walk(0, { node: root, keys: [], record: root, way: [] }, visit);
  }

  private walk(at: number, here: Match, visit: (match: Match) => void): boolean {
    const step = this.steps[at];
    const { node, keys, record, way } = here;
    if (step === undefined) {
      visit(here);
      return true;
    }
    if (node instanceof Leaf) return at > 0 && node.value === undefined;
    if (!isWildcard(step)) {
      const next = child(node, step);
      if (next === undefined) return false;
      return this.walk(at + 1, { node: next, keys, record, way: [...way, step] }, visit);
    }
    let tried = false;
    let found = false;
    for (const [key, member] of node.entries()) {
      if (!passes(step, member)) continue;
      const isRecord = typeof key === 'number' && member instanceof Map;
      const place = isRecord ? { record: member, way: [] } : { record, way: [...way, key] };
      tried = true;
      if (this.walk(at + 1, { node: member, keys: [...keys, key], ...place }, visit)) found = true;
    }
    return found || !tried;
  }
}
