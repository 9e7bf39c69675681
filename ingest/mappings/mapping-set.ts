/** Mappings in the order in which they are tried. The first whose pattern matches reads the message. */
import type { SavedMapping } from '../../services/mappings.ts';
import { narrowerFirst } from '../../services/topic-pattern.ts';
import { UnreadableError, type Sample } from '../decode/sample.ts';
import type { CompiledMapping } from './compile.ts';
import { decodeMapped } from './decode.ts';

export interface Entry {
  readonly saved: SavedMapping;
  readonly compiled: CompiledMapping;
}

interface Decoder {
  decode(payload: Buffer, arrivalMs: number): Sample[];
}

function triedFirst(a: Entry, b: Entry): number {
  return (
    (b.saved.definition.priority ?? 0) - (a.saved.definition.priority ?? 0) ||
    narrowerFirst(a.compiled.pattern, b.compiled.pattern) ||
    (a.saved.id < b.saved.id ? -1 : 1)
  );
}

export class MappingSet {
  readonly entries: readonly Entry[];
  private readonly enabled: readonly Entry[];
  private readonly timezone: string | undefined;

  constructor(entries: readonly Entry[], timezone: string | undefined) {
    this.entries = entries.toSorted(triedFirst);
    this.enabled = this.entries.filter(({ saved }) => saved.definition.enabled !== false);
    this.timezone = timezone;
  }

  find(topic: string): Entry | undefined {
    if (this.enabled.length === 0) return undefined;
    const levels = topic.split('/');
    return this.enabled.find(({ compiled }) => compiled.pattern.matches(levels));
  }

  match(topic: string): Decoder | 'ignore' | undefined {
    const entry = this.find(topic);
    if (entry === undefined) return undefined;
    if (entry.compiled.ignore) return 'ignore';
    return { decode: (payload, arrivalMs) => this.decode(entry, topic, payload, arrivalMs) };
  }

  private decode({ saved, compiled }: Entry, topic: string, payload: Buffer, arrivalMs: number) {
    const { timezone } = this;
    try {
      return decodeMapped(compiled, { topic: topic.split('/'), payload, arrivalMs, timezone });
    } catch (error) {
      if (!(error instanceof UnreadableError) || saved.id === '') throw error;
      throw new UnreadableError(`mapping ${saved.id}: ${error.message}`);
    }
  }
}
