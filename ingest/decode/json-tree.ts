/**
 * JSON as a tree, for formats whose envelope must be looked into. Its scalars mean what they mean
 * to the generic rules. Objects are maps, so no key is special, not even `__proto__`.
 */
import type { Value } from '../../services/reading.ts';
import { OPEN_BRACE } from './ascii.ts';
import { HEAD_DIGITS_MAX } from './decimal.ts';
import { JsonLeaves, tooDeep } from './json-leaves.ts';
import { checkName, FIELDS_MAX, NESTING_MAX, tooManyFields, type Field } from './sample.ts';
import { BROKEN, Scanner } from './scanner.ts';

/** Null stands for every gap: null, NaN and the infinities. */
export type Json = Value | null | Json[] | JsonObject;

export class JsonObject extends Map<string, Json> {
  /** The digits of those numbers that a double may have rounded, which matters for times. */
  digits: Map<string, string> | undefined;

  object(key: string): JsonObject | undefined {
    const value = this.get(key);
    return value instanceof JsonObject ? value : undefined;
  }

  /** Undefined for empty text too. */
  text(key: string): string | undefined {
    const value = this.get(key);
    return typeof value === 'string' && value !== '' ? value : undefined;
  }

  number(key: string): number | undefined {
    const value = this.get(key);
    return typeof value === 'number' ? value : undefined;
  }

  /** A scalar as text, with every digit that was sent. */
  spelled(key: string): string | undefined {
    const value = this.get(key);
    if (value === undefined || typeof value === 'object') return undefined;
    return this.digits?.get(key) ?? String(value);
  }

  /** The objects among the elements of a list. */
  objects(key: string): JsonObject[] {
    const value = this.get(key);
    return Array.isArray(value) ? value.filter(isObject) : [];
  }
}

export function isObject(json: Json | undefined): json is JsonObject {
  return json instanceof JsonObject;
}

/** Undefined unless the payload starts as an object or array; throws if it then is broken. */
export function parseContainer(payload: Buffer): JsonObject | Json[] | undefined {
  const scanner = new Scanner();
  scanner.open(payload, 0, payload.length);
  if (!scanner.atContainer()) return undefined;
  const syntax = new JsonLeaves(scanner);
  const tree = readValue(scanner, syntax, 0);
  scanner.skipSpace();
  if (scanner.position < scanner.end) throw syntax.broken('more follows the end of the value');
  return tree as JsonObject | Json[];
}

export function parseObject(payload: Buffer): JsonObject | undefined {
  const tree = parseContainer(payload);
  return isObject(tree) ? tree : undefined;
}

function readValue(scanner: Scanner, syntax: JsonLeaves, depth: number): Json {
  if (!scanner.atContainer()) {
    const scalar = scanner.scalar();
    if (scalar === BROKEN) throw syntax.broken(scanner.fault);
    return scanner.value(scalar) ?? null;
  }
  if (depth === NESTING_MAX) throw tooDeep();
  if (scanner.peek() !== OPEN_BRACE) {
    const list: Json[] = [];
    syntax.members(() => list.push(readValue(scanner, syntax, depth + 1)));
    return list;
  }
  const object = new JsonObject();
  syntax.members(() => {
    const key = syntax.memberName();
    const start = scanner.position;
    const value = readValue(scanner, syntax, depth + 1);
    object.set(key, value);
    object.digits?.delete(key);
    if (typeof value === 'number' && scanner.position - start > HEAD_DIGITS_MAX) {
      (object.digits ??= new Map()).set(
        key,
        scanner.bytes.toString('latin1', start, scanner.position),
      );
    }
  });
  return object;
}

/** Gathers the fields of one sample. Of two with one name, the last is kept. */
export class Fields extends Map<string, Field> {
  /** Adds the scalars of `json`, named as the generic rules name them. */
  add(sensor: string, json: Json | undefined, quality?: Field['quality']): this {
    if (json === null || json === undefined) return this;
    checkName('sensor name', sensor);
    if (typeof json === 'object') {
      for (const [key, value] of json.entries()) this.add(`${sensor}.${key}`, value, quality);
    } else this.set(sensor, { sensor, value: json, quality });
    if (this.size > FIELDS_MAX) throw tooManyFields();
    return this;
  }

  /** Adds each member of `object` under its own key, but for those `except`. */
  addMembers(object: JsonObject, except: readonly string[] = [], prefix = ''): this {
    for (const [key, value] of object) if (!except.includes(key)) this.add(prefix + key, value);
    return this;
  }

  list(): Field[] {
    return [...this.values()];
  }
}
