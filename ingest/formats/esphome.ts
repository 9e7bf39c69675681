/** ESPHome: one bare value on `NODE/KIND/NAME/state`. */
import { noteKey, presenceWord } from './format.ts';
import type { Decoded, Message, Note, Route } from './format.ts';
import { oneValue, textOf, valueOf } from './values.ts';

const ENTITY = /^(.+)\/(sensor|binary_sensor|text_sensor|switch|number)\/([^/]+)\/(state|command)$/;
const STATUS = '/status';
const FAILED = /^(?:nan|None)$/;

/** Anybody may have a `status` topic, so it means presence only for a node that is known. */
export function nodeNotes(node: string, { notes }: Message): Note[] {
  const key = noteKey('esphome', node);
  return notes.get(key) === undefined ? [[key, true]] : [];
}

export function esphome(topic: string): Route | undefined {
  if (topic.endsWith(STATUS)) {
    const node = topic.slice(0, -STATUS.length);
    return { read: (message) => readStatus(node, message), takesNoJson: true };
  }
  const [, node, kind, name, last] = ENTITY.exec(topic) ?? [];
  if (node === undefined) return undefined;
  return last === 'command'
    ? 'command'
    : { read: (message) => readState(node, kind!, name!, message) };
}

function readStatus(node: string, { payload, notes }: Message): Decoded | undefined {
  const isKnown = notes.get(noteKey('esphome', node)) !== undefined;
  return isKnown ? presenceWord(node, payload.toString()) : undefined;
}

function readState(
  node: string,
  kind: string,
  name: string,
  message: Message,
): Decoded | undefined {
  const value = kind === 'text_sensor' ? textOf(message.payload) : valueOf(message.payload);
  if (value !== null && typeof value === 'object') return undefined;
  if (value === null || (typeof value === 'string' && FAILED.test(value))) return { samples: [] };
  return { samples: oneValue(node, name, value).samples, notes: nodeNotes(node, message) };
}
