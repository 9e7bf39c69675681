/**
 * Home Assistant's discovery messages, for the units and names in them. Each says that an entity's
 * state is on some topic, under some key. Which sensor that is depends on the topic's own format, so
 * a message with just that key is made up and shown to the decoders.
 */
import { isObject, parseObject, type JsonObject } from '../decode/json-tree.ts';
import { NESTING_MAX, type Label } from '../decode/sample.ts';
import { nodeNotes } from './esphome.ts';
import type { Decoded, Message, Route } from './format.ts';

const CONFIG = /^homeassistant\/[^/]+\/(?:[^/]+\/)?[^/]+\/config$/;
const TEXT_LENGTH_MAX = 1024;
const STEP = /\.(\w+)|\[(\d{1,3})\]|\['([^'\\]*)'\]|\["([^"\\]*)"\]/g;
/** Filters that leave a value in its unit. After any other, the unit is not that of what we store. */
const FILTER = String.raw`\|\s*(?:float|int|round|is_defined|default|trim)\s*(?:\([^()]*\)\s*)?`;
const PLAIN_TEMPLATE = new RegExp(
  String.raw`^\{\{\s*(?:value|value_json(?<path>(?:${STEP.source})*))\s*(?:${FILTER})*\}\}$`,
);

export function homeAssistant(topic: string): Route | undefined {
  return CONFIG.test(topic) ? { read: readConfig } : undefined;
}

function readConfig(message: Message): Decoded | undefined {
  const config = parseObject(message.payload);
  // An empty payload withdraws the entity, which leaves its readings as they are.
  if (config === undefined) {
    return message.payload.length === 0 ? { samples: [], ignored: 'metadata' } : undefined;
  }
  const components = config.object('components') ?? config.object('cmps');
  const entities = components ? [...components.values()].filter(isObject) : [config];
  const labels = entities.flatMap((entity) => labelOf(entity, config, message) ?? []);
  // ESPHome announces its entities before their first states.
  const availability = topicAt([config], 'availability_topic', 'avty_t');
  const node = labels.find(({ device }) => availability === `${device}/status`)?.device;
  const notes = node === undefined ? [] : nodeNotes(node, message);
  return { samples: [], ignored: 'metadata', labels, notes };
}

/** From the first of `objects` that has it, under its full name or its short one. */
function textAt(objects: readonly JsonObject[], ...keys: string[]): string | undefined {
  return objects.flatMap((object) => keys.flatMap((key) => object.text(key) ?? []))[0];
}

function topicAt(objects: readonly JsonObject[], ...keys: string[]): string | undefined {
  const base = textAt(objects, '~') ?? '~';
  const topic = textAt(objects, ...keys);
  if (topic === undefined || topic.length + base.length > TEXT_LENGTH_MAX) return undefined;
  return topic.replace(/^~|~$/g, () => base);
}

function labelOf(entity: JsonObject, config: JsonObject, { probe }: Message): Label | undefined {
  const unit = textAt([entity], 'unit_of_measurement', 'unit_of_meas');
  const displayName = entity.text('name');
  const topic = topicAt([entity, config], 'state_topic', 'stat_t');
  const payload = examplePayload(textAt([entity], 'value_template', 'val_tpl') ?? '{{ value }}');
  if ((unit ?? displayName) === undefined || !topic || !payload) return undefined;
  const [sample] = probe(topic, payload);
  if (sample?.fields.length !== 1) return undefined;
  return { device: sample.device, sensor: sample.fields[0]!.sensor, unit, displayName };
}

/** JSON with a value at the template's key path. Undefined for a template that does anything more. */
function examplePayload(template: string): string | undefined {
  const plain = template.length <= TEXT_LENGTH_MAX ? PLAIN_TEMPLATE.exec(template.trim()) : null;
  const steps = [...(plain?.groups?.path ?? '').matchAll(STEP)];
  if (plain === null || steps.length > NESTING_MAX) return undefined;
  // A list's index is named as a key would be, so objects can stand in for lists.
  return steps.reduceRight((inner, [, ...forms]) => {
    return `{${JSON.stringify(forms.find((form) => form !== undefined))}:${inner}}`;
  }, '1');
}
