/** Shelly: the first generation's topic for each value, and the later ones' JSON for each component. */
import { Fields, isObject, parseObject, type Json, type JsonObject } from '../decode/json-tree.ts';
import type { Sample } from '../decode/sample.ts';
import type { Decoded, Message, Route } from './format.ts';
import { oneSample, oneValue, timeAt, valueOf } from './values.ts';

const GEN1 = /^shellies\/([^/]+)\/(.+)$/;
const GEN1_COMMAND = /^shellies\/(?:.+\/)?(?:command(?:\/[^/]+)?|set)$/;
const ANNOUNCE = /^shell(?:ies|ies\/[^/]+|y[^/]+)\/announce$/;
const EVENTS = /^(.+)\/events\/rpc$/;
const STATUS = /^(.+)\/status\/([a-z][a-z\d]*:\d+|sys|wifi|eth|ble|cloud|mqtt|ws)$/;
/** Under a prefix of the user's own, only a component's name shows that a topic is Shelly's. */
const COMMAND = /^shelly[^/]+\/(?:rpc|command(?:\/[^/]+)?)$|\/command\/[a-z][a-z\d]*:\d+$/;

export function shelly(topic: string): Route | undefined {
  if (ANNOUNCE.test(topic)) return 'metadata';
  if (GEN1_COMMAND.test(topic) || COMMAND.test(topic)) return 'command';
  const [, sender] = EVENTS.exec(topic) ?? [];
  if (sender !== undefined) return { read: (message) => readNotification(sender, message) };
  const [, prefix, component] = STATUS.exec(topic) ?? [];
  if (prefix !== undefined) return { read: (message) => readStatus(prefix, component!, message) };
  if (topic.endsWith('/rpc')) return { read: readCall };
  const [, id, path] = GEN1.exec(topic) ?? [];
  if (id === undefined) return undefined;
  const sensor = path!.replaceAll('/', '.');
  return { read: ({ payload }) => oneValue(id, sensor, valueOf(payload)) };
}

function addComponent(fields: Fields, name: string, status: Json): Fields {
  return isObject(status)
    ? fields.addMembers(status, ['id'], `${name}.`)
    : fields.add(name, status);
}

function readStatus(device: string, component: string, { payload }: Message): Decoded | undefined {
  const status = parseObject(payload);
  return status && oneSample(device, addComponent(new Fields(), component, status));
}

/** A call to a device, or its answer. */
function readCall({ payload }: Message): Decoded | undefined {
  const frame = parseObject(payload);
  const isCall = frame?.has('src') && ['method', 'result', 'error'].some((key) => frame.has(key));
  return isCall ? { samples: [], ignored: 'command' } : undefined;
}

function readNotification(device: string, message: Message): Decoded | undefined {
  const params = parseObject(message.payload)?.object('params');
  if (params === undefined) return undefined;
  const time = timeAt(params, 'ts', message);
  const events = params.get('events');
  const hasEvents = Array.isArray(events) && events.every(isEvent);
  const fields = new Fields();
  for (const [name, status] of params) {
    if (name !== 'ts' && !(name === 'events' && hasEvents)) addComponent(fields, name, status);
  }
  const samples: Sample[] = fields.size > 0 ? [{ device, time, fields: fields.list() }] : [];
  for (const event of hasEvents ? events : []) {
    const prefix = `${event.text('component')}.`;
    const details = new Fields().addMembers(event, ['component', 'id', 'ts'], prefix);
    samples.push({ device, time: timeAt(event, 'ts', message) ?? time, fields: details.list() });
  }
  return { samples };
}

function isEvent(json: Json): json is JsonObject {
  return isObject(json) && json.text('component') !== undefined;
}
