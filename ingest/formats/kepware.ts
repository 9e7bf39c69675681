/** Kepware's IoT Gateway and its imitators: `{"values":[{"id":…,"v":…,"q":…,"t":…}]}` on any topic. */
import type { Layout } from '../decode/generic.ts';
import { Fields, isObject, parseObject, type Json, type JsonObject } from '../decode/json-tree.ts';
import type { Sample } from '../decode/sample.ts';
import type { Decoded, Message } from './format.ts';
import { timeAt } from './values.ts';

const MARK = Buffer.from('"values"');
const ITEM_KEYS = ['id', 'v', 'q', 't'];
const BAD: readonly (Json | undefined)[] = [false, 'false', 0];

function isItem(json: Json): json is JsonObject {
  return isObject(json) && json.text('id') !== undefined && json.has('v');
}

export function readKepware(message: Message): Decoded | undefined {
  const { topic: device, payload } = message;
  const body = payload.includes(MARK) ? parseObject(payload) : undefined;
  const items = body?.get('values');
  if (!body || !Array.isArray(items) || items.length === 0 || !items.every(isItem))
    return undefined;

  const sentAt = timeAt(body, 'timestamp', message);
  const samples = items.map((item): Sample => {
    const id = item.text('id')!;
    const quality = BAD.includes(item.get('q')) ? 'bad' : undefined;
    const fields = new Fields()
      .add(id, item.get('v'), quality)
      .addMembers(item, ITEM_KEYS, `${id}.`);
    return { device, time: timeAt(item, 't', message) ?? sentAt, fields: fields.list() };
  });
  const others = new Fields().addMembers(body, ['timestamp', 'values']).list();
  if (others.length > 0) samples.push({ device, time: sentAt, fields: others });
  return { samples };
}

/** Whether an object with these keys and other values could be Kepware's. */
export function mayBeKepware({ slots }: Layout): boolean {
  return slots.some(({ sensor }) => sensor === 'values.0.id');
}
