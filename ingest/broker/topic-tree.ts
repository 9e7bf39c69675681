/**
 * Values under topic names or filters, level by level, and MQTT's rules for matching the two. A
 * filter that starts with a wildcard matches no topic that starts with `$`.
 */
import { TOPIC_LEVELS_MAX } from './limits.ts';

/** A node, with its map and its entry in the map of its parent. */
const NODE_BYTES = 200;
const SHARE_PREFIX = '$share/';

export function isTopicName(topic: string): boolean {
  return /^[^#+\0]+$/.test(topic);
}

/** Undefined for more levels than a tree takes. */
export function levelsOf(name: string): string[] | undefined {
  const levels = name.split('/', TOPIC_LEVELS_MAX + 1);
  return levels.length > TOPIC_LEVELS_MAX ? undefined : levels;
}

export interface Filter {
  readonly levels: readonly string[];
  /** Of a shared subscription. */
  readonly group: string | undefined;
}

/** Undefined if it is not valid. */
export function parseFilter(text: string): Filter | undefined {
  let group: string | undefined;
  if (text.startsWith(SHARE_PREFIX)) {
    const groupEnd = text.indexOf('/', SHARE_PREFIX.length);
    group = text.slice(SHARE_PREFIX.length, groupEnd);
    if (groupEnd < 0 || !isTopicName(group)) return undefined;
    text = text.slice(groupEnd + 1);
  }
  const levels = text === '' ? undefined : levelsOf(text);
  const isValid = (level: string, at: number, all: string[]): boolean =>
    level === '+' || (level === '#' && at === all.length - 1) || !/[#+]/.test(level);
  return levels?.every(isValid) ? { levels, group } : undefined;
}

/** The most that a tree grows by for one more name. */
export function treeBytesOf(levels: readonly string[]): number {
  return levels.reduce((bytes, level) => bytes + NODE_BYTES + 2 * level.length, 0);
}

class Node<T> {
  value: T | undefined = undefined;
  children: Map<string, Node<T>> | undefined = undefined;
}

export class TopicTree<T> {
  /** The memory of the nodes, without their values. */
  bytes = 0;
  private readonly root = new Node<T>();

  get(levels: readonly string[]): T | undefined {
    let node: Node<T> | undefined = this.root;
    for (const level of levels) node = node?.children?.get(level);
    return node?.value;
  }

  set(levels: readonly string[], value: T): void {
    let node = this.root;
    for (const level of levels) {
      node.children ??= new Map();
      let child = node.children.get(level);
      if (child === undefined) {
        // A piece of a split string would keep the whole alive, after its topic has gone.
        node.children.set(Buffer.from(level).toString(), (child = new Node()));
        this.bytes += treeBytesOf([level]);
      }
      node = child;
    }
    node.value = value;
  }

  delete(levels: readonly string[]): void {
    this.prune(this.root, levels, 0);
  }

  /** In a tree of filters, the values of those that match a topic. */
  matchingTopic(topic: string): T[] {
    // No filter is deep enough to tell a longer topic from its beginning.
    const levels = topic.split('/', TOPIC_LEVELS_MAX + 1);
    const found: T[] = [];
    const visit = ({ value, children }: Node<T>, depth: number): void => {
      const wild = depth > 0 || !topic.startsWith('$');
      const rest = wild ? children?.get('#')?.value : undefined;
      if (rest !== undefined) found.push(rest);
      if (depth === levels.length) return void (value !== undefined && found.push(value));
      const exact = children?.get(levels[depth]!);
      if (exact !== undefined) visit(exact, depth + 1);
      const any = wild ? children?.get('+') : undefined;
      if (any !== undefined) visit(any, depth + 1);
    };
    visit(this.root, 0);
    return found;
  }

  /** In a tree of topics, the values of those that a filter matches. The tree may change meanwhile. */
  matchingFilter(levels: readonly string[]): Generator<T, undefined> {
    return this.walk(this.root, levels, 0);
  }

  private *walk(node: Node<T>, levels: readonly string[], depth: number): Generator<T, undefined> {
    const level = levels[depth];
    if ((level === undefined || level === '#') && node.value !== undefined) yield node.value;
    if (level === undefined || node.children === undefined) return;
    if (level === '#' || level === '+') {
      for (const [name, child] of node.children) {
        if (node === this.root && name.startsWith('$')) continue;
        yield* this.walk(child, levels, level === '#' ? depth : depth + 1);
      }
      return;
    }
    const child = node.children.get(level);
    if (child !== undefined) yield* this.walk(child, levels, depth + 1);
  }

  private prune(node: Node<T>, levels: readonly string[], depth: number): void {
    const level = levels[depth];
    if (level === undefined) return void (node.value = undefined);
    const child = node.children?.get(level);
    if (child === undefined) return;
    this.prune(child, levels, depth + 1);
    if (child.value !== undefined || child.children !== undefined) return;
    node.children!.delete(level);
    if (node.children!.size === 0) node.children = undefined;
    this.bytes -= treeBytesOf([level]);
  }
}
