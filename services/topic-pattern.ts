/**
 * MQTT topic filters whose wildcards may carry names, as in `plant/+line/#rest`. No topic may hold
 * `+` or `#`, so a level that begins with one is never meant literally.
 */

/** Its message completes a sentence that begins with the name of what held the pattern. */
export class PatternError extends Error {}

const WILDCARD = /^([+#])([A-Za-z_]\w*)?$/;

export class TopicPattern {
  /** Each is literal text, `+` or `#`. */
  readonly levels: readonly string[];
  /** The level of each named wildcard. */
  readonly names = new Map<string, number>();

  constructor(text: string) {
    if (text === '' || text.includes('\0')) throw new PatternError('is empty or holds a NUL');
    this.levels = text.split('/').map((level, at, all) => {
      if (!/[+#]/.test(level)) return level;
      const [, wildcard, name] = WILDCARD.exec(level) ?? [];
      if (wildcard === undefined) {
        throw new PatternError('has a + or # inside a level; a wildcard is a level of its own');
      }
      if (wildcard === '#' && at < all.length - 1) throw new PatternError('has levels after a #');
      if (name === undefined) return wildcard;
      if (this.names.has(name)) throw new PatternError(`names two levels "${name}"`);
      this.names.set(name, at);
      return wildcard;
    });
  }

  /** `topic` is split at its slashes. */
  matches(topic: readonly string[]): boolean {
    for (const [at, level] of this.levels.entries()) {
      if (level === '#') return true;
      if (at >= topic.length || (level !== '+' && level !== topic[at])) return false;
    }
    return topic.length === this.levels.length;
  }

  /** What the wildcard at level `at` stands for in a topic that matches. */
  captured(topic: readonly string[], at: number): string {
    return this.levels[at] === '#' ? topic.slice(at).join('/') : topic[at]!;
  }

  /** Whether some topic matches both. */
  overlaps(other: TopicPattern): boolean {
    for (let at = 0; ; at++) {
      const [mine, theirs] = [this.levels[at], other.levels[at]];
      if (mine === '#' || theirs === '#') return true;
      if (mine === undefined || theirs === undefined) return mine === theirs;
      if (mine !== theirs && mine !== '+' && theirs !== '+') return false;
    }
  }
}

/** For sorting: at the first level where two differ in kind, text comes before `+`, and that before `#`. */
export function narrowerFirst(a: TopicPattern, b: TopicPattern): number {
  const breadth = (level?: string) => (level === undefined ? -2 : ['+', '#'].indexOf(level));
  for (let at = 0; at < Math.max(a.levels.length, b.levels.length); at++) {
    const difference = breadth(a.levels[at]) - breadth(b.levels[at]);
    if (difference !== 0) return difference;
  }
  return 0;
}
