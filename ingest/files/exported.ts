/** Reads the parts of a row that only Tidewell's own export has, in CSV or NDJSON. */
import type { Value } from '../../services/reading.ts';
import { excerpt, UnreadableError } from '../decode/sample.ts';

const NUMBER = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const INTEGER = /^-?\d{1,19}$/;

/** The value that `text` spells, as the type that stands beside it. */
export function typedValue(type: string, text: string): Value {
  if (type === 'text') return text;
  if (type === 'number' && NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (type === 'boolean' && /^(?:true|false)$/i.test(text)) return text.length === 4;
  if (type === 'integer' && INTEGER.test(text)) {
    const integer = BigInt(text);
    if (BigInt.asIntN(64, integer) === integer) return integer;
  }
  throw new UnreadableError(`${excerpt(text)} is not a value of type ${excerpt(type)}`);
}

export function exportedTags(json: string): string[] | undefined {
  if (json === '') return undefined;
  try {
    const tags: unknown = JSON.parse(json);
    if (Array.isArray(tags) && tags.every((tag) => typeof tag === 'string')) return tags;
  } catch {
    // The message below covers broken JSON too.
  }
  throw new UnreadableError(`the tags ${excerpt(json)} are not a JSON array of strings`);
}
