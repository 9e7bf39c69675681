/** Text with places in braces that a message fills: `{topic}`, `{level}`, `{$.path}` and `{*1}`. */
import { PatternError, type TopicPattern } from '../../services/topic-pattern.ts';
import { excerpt, UnreadableError } from '../decode/sample.ts';
import { Leaf, type Node } from './document.ts';
import { Path, type Key } from './path.ts';

/** What fills a template. */
export interface Scope {
  /** Split at its slashes. */
  readonly topic: readonly string[];
  readonly root: Node;
  readonly keys: readonly Key[];
}

type Part = string | Path | ((scope: Scope) => string);

const WHOLE_PATH = /^\$(?:$|[.[])/;
const PIECE = /\{\{|\}\}|[^{}]+|\{(?=\$)|\{([^{}]*)\}/y;

export class Template {
  /** How many wildcards the path of the value must have, at least. */
  wildcards = 0;
  private readonly parts: Part[] = [];
  /** Its field in the mapping, for reasons. */
  private readonly field: string;

  constructor(field: string, text: string, pattern: TopicPattern) {
    this.field = field;
    if (WHOLE_PATH.test(text)) this.addPath(Path.parse(text));
    else for (let at = 0; at < text.length;) at = this.readPiece(text, at, pattern);
  }

  get paths(): Path[] {
    return this.parts.filter((part) => part instanceof Path);
  }

  /** The text, if no message can change it. */
  get constant(): string | undefined {
    return this.parts.every((part) => typeof part === 'string') ? this.parts.join('') : undefined;
  }

  /** Throws an `UnreadableError` if the message lacks a part. */
  fill(scope: Scope): string {
    const filled = this.attempt(scope);
    if (typeof filled === 'string') return filled;
    const place = scope.keys.length > 0 ? ` (at ${excerpt(scope.keys.join('.'))})` : '';
    throw new UnreadableError(
      `"${this.field}" needs ${filled.text}, where the message has no single value${place}`,
    );
  }

  fillIfThere(scope: Scope): string | undefined {
    const filled = this.attempt(scope);
    return typeof filled === 'string' ? filled : undefined;
  }

  /** The text, or the first path that leads to no value. */
  private attempt(scope: Scope): string | Path {
    let text = '';
    for (const part of this.parts) {
      if (part instanceof Path) {
        const leaf = part.follow(scope.root, scope.keys);
        if (!(leaf instanceof Leaf) || leaf.value === undefined) return part;
        leaf.spent = true;
        text += leaf.text;
      } else text += typeof part === 'string' ? part : part(scope);
    }
    return text;
  }

  private addPath(path: Path): void {
    this.parts.push(path);
    this.wildcards = Math.max(this.wildcards, path.wildcards);
  }

  /** Returns where the next piece starts. */
  private readPiece(text: string, at: number, pattern: TopicPattern): number {
    PIECE.lastIndex = at;
    const [piece, name] = PIECE.exec(text) ?? [];
    if (piece === undefined) {
      throw new PatternError('has a brace without its partner; write {{ or }} for the character');
    }
    if (piece === '{') {
      const path = Path.read(text, at + 1);
      const end = at + 1 + path.text.length;
      if (text[end] !== '}') {
        throw new PatternError(
          `needs a } after ${path.text}; write a key with spaces or dots as ['a key']`,
        );
      }
      this.addPath(path);
      return end + 1;
    }
    if (name !== undefined) this.parts.push(this.lookUp(name, pattern));
    else this.parts.push(piece === '{{' || piece === '}}' ? piece[0]! : piece);
    return at + piece.length;
  }

  private lookUp(name: string, pattern: TopicPattern): Part {
    const level = pattern.names.get(name);
    if (level !== undefined) return ({ topic }) => pattern.captured(topic, level);
    if (name === 'topic') return ({ topic }) => topic.join('/');
    if (/^\*[1-9]?$/.test(name)) {
      const number = Number(name[1] ?? 1);
      this.wildcards = Math.max(this.wildcards, number);
      return ({ keys }) => String(keys[number - 1]);
    }
    const known = ['topic', ...pattern.names.keys(), '$.path', '*1'].map((each) => `{${each}}`);
    throw new PatternError(
      `has {${name}}, which is none of ${known.join(', ')}; name a level in "topic" as +name`,
    );
  }
}
