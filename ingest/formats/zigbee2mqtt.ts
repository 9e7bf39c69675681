/** Zigbee2MQTT: a device's state on `zigbee2mqtt/NAME`, where the name may hold slashes. */
import { Fields, parseObject } from '../decode/json-tree.ts';
import { presenceWord, type Decoded, type Message, type Route } from './format.ts';
import { oneSample, timeAt } from './values.ts';

const BASE = 'zigbee2mqtt/';
const AVAILABILITY = '/availability';
const COMMAND = /\/(?:set|get)(?:\/[^/]+)?$/;

export function zigbee2mqtt(topic: string): Route | undefined {
  if (!topic.startsWith(BASE) || topic === BASE) return undefined;
  const name = topic.slice(BASE.length);
  if (name.startsWith('bridge/'))
    return name.startsWith('bridge/request/') ? 'command' : 'metadata';
  if (COMMAND.test(name)) return 'command';
  if (!name.endsWith(AVAILABILITY)) return { read: (message) => readState(name, message) };
  const device = name.slice(0, -AVAILABILITY.length);
  return {
    read: ({ payload }) =>
      presenceWord(device, parseObject(payload)?.get('state') ?? payload.toString()),
  };
}

function readState(device: string, message: Message): Decoded | undefined {
  const body = parseObject(message.payload);
  if (body === undefined) return undefined;
  const time = timeAt(body, 'last_seen', message);
  return oneSample(device, new Fields().addMembers(body, ['last_seen']), time);
}
