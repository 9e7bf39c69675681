/** JSON that keeps every digit: an integer that a double cannot hold becomes a bigint. */
import { parse, stringify } from 'lossless-json';

const LONG_INTEGER = /[:,[\s]-?\d{16,}\s*[,}\]]/;

function parseNumber(text: string): number | bigint {
  const number = Number(text);
  return Number.isSafeInteger(number) || !/^-?\d+$/.test(text) ? number : BigInt(text);
}

export function parseJson(text: string): unknown {
  // The browser's parser is many times faster, and right for all other replies.
  return LONG_INTEGER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text);
}

export function stringifyJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? 'null';
}
