/** Homie 4 and 5: a bare value on `homie/[5/]ID/NODE/PROPERTY`, described under topics with a `$`. */
import { isObject, parseObject } from '../decode/json-tree.ts';
import { checkName, type Label } from '../decode/sample.ts';
import { noteKey, type Decoded, type Message, type Note, type Route } from './format.ts';
import { oneValue, textOf, valueOf } from './values.ts';

const PROPERTY =
  /^homie\/(?:5\/)?([^/$]+)\/([^/$]+)\/([^/$]+)(?:\/(set|\$unit|\$name|\$datatype))?$/;
const DESCRIPTION = /^homie\/5\/([^/$]+)\/\$description$/;
/** Values of these types stay text, even `1.10` and `true`. */
const TEXT_TYPES = ['string', 'enum', 'color', 'datetime', 'duration'];

export function homie(topic: string): Route | undefined {
  if (!topic.startsWith('homie/')) return undefined;
  const [, described] = DESCRIPTION.exec(topic) ?? [];
  if (described !== undefined) return { read: (message) => readDescription(described, message) };
  const [, device, node, property, attribute] = PROPERTY.exec(topic) ?? [];
  if (device === undefined) return topic.includes('/$') ? 'metadata' : undefined;
  if (attribute === 'set') return 'command';
  const sensor = `${node}.${property}`;
  if (attribute === undefined) return { read: (message) => readValue(device, sensor, message) };
  return { read: (message) => readAttribute(device, sensor, attribute, message) };
}

const textKey = (device: string, sensor: string): string => noteKey('homie-text', device, sensor);

function readValue(device: string, sensor: string, { payload, notes }: Message): Decoded {
  // An empty payload would clear the retained value, so Homie 5 writes empty text as one zero byte.
  if (payload.length === 1 && payload[0] === 0) return oneValue(device, sensor, '');
  const isText = notes.get(textKey(device, sensor)) !== undefined;
  return oneValue(device, sensor, isText ? textOf(payload) : valueOf(payload));
}

function typeNotes(device: string, sensor: string, type: string, { notes }: Message): Note[] {
  checkName('device name', device);
  checkName('sensor name', sensor);
  const key = textKey(device, sensor);
  if (TEXT_TYPES.includes(type)) return [[key, true]];
  return notes.get(key) === undefined ? [] : [[key, undefined]];
}

function readAttribute(device: string, sensor: string, name: string, message: Message): Decoded {
  const text = textOf(message.payload);
  const nothing = { samples: [], ignored: 'metadata' } as const;
  if (text === null) return nothing;
  if (name === '$datatype') return { ...nothing, notes: typeNotes(device, sensor, text, message) };
  const wording = name === '$unit' ? { unit: text } : { displayName: text };
  return { ...nothing, labels: [{ device, sensor, ...wording }] };
}

function readDescription(device: string, message: Message): Decoded {
  const labels: Label[] = [];
  const notes: Note[] = [];
  for (const [nodeId, node] of parseObject(message.payload)?.object('nodes') ?? []) {
    for (const [id, property] of (isObject(node) && node.object('properties')) || []) {
      if (!isObject(property)) continue;
      const sensor = `${nodeId}.${id}`;
      const [unit, displayName] = [property.text('unit'), property.text('name')];
      if (unit ?? displayName) labels.push({ device, sensor, unit, displayName });
      notes.push(...typeNotes(device, sensor, property.text('datatype') ?? '', message));
    }
  }
  return { samples: [], ignored: 'metadata', labels, notes };
}
