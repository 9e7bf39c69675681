/** rtl_433: whatever radio sensors a receiver hears, all on `rtl_433/HOST/events`. */
import { Fields, parseObject } from '../decode/json-tree.ts';
import { presenceWord, type Decoded, type Message, type Route } from './format.ts';
import { localTimeAt, oneSample } from './values.ts';

const TOPIC = /^(rtl_433(?:\/[^/]+)??)\/(events$|states$|availability$|devices\/)/;
const IDENTITY = ['model', 'channel', 'id'];

export function rtl433(topic: string): Route | undefined {
  const [, receiver, kind] = TOPIC.exec(topic) ?? [];
  if (receiver === undefined) return undefined;
  if (kind === 'events') return { read: readEvent };
  if (kind === 'states') return 'metadata';
  if (kind === 'devices/') return 'duplicate';
  return { read: ({ payload }) => presenceWord(receiver, payload.toString()) };
}

function readEvent(message: Message): Decoded | undefined {
  const event = parseObject(message.payload);
  if (event?.text('model') === undefined) return undefined;
  const device = IDENTITY.flatMap((key) => event.spelled(key) ?? []).join('/');
  // `-M time:rel` writes the seconds since the start, as "@12.3s".
  const isElapsed = event.text('time')?.startsWith('@');
  const time = isElapsed ? undefined : localTimeAt(event, 'time', message);
  return oneSample(device, new Fields().addMembers(event, [...IDENTITY, 'time']), time);
}
