/** ThingsBoard's device and gateway APIs. */
import { Fields, isObject, parseContainer, parseObject, type Json } from '../decode/json-tree.ts';
import type { JsonObject } from '../decode/json-tree.ts';
import { UnreadableError, type Sample } from '../decode/sample.ts';
import { presence, type Decoded, type Message, type Route } from './format.ts';
import { timeAt } from './values.ts';

const TOPIC = /^v1\/(devices\/me|gateway)\/(.+)$/;
const REQUEST = /^(?:rpc(?:\/|$)|attributes\/|claim$)/;

export function thingsBoard(topic: string): Route | undefined {
  const [, api, kind = ''] = TOPIC.exec(topic) ?? [];
  if (kind === 'telemetry') return { read: api === 'gateway' ? readGateway : readDevice };
  if (kind === 'attributes') return 'metadata';
  if (REQUEST.test(kind)) return 'command';
  if (api !== 'gateway' || (kind !== 'connect' && kind !== 'disconnect')) return undefined;
  return {
    read({ payload }) {
      const device = parseObject(payload)?.text('device');
      return device === undefined ? undefined : { samples: [presence(device, kind === 'connect')] };
    },
  };
}

function entriesOf(json: Json | undefined): JsonObject[] | undefined {
  const list = Array.isArray(json) ? json : [json];
  return list.every(isObject) ? list : undefined;
}

function sampleOf(device: string, entry: JsonObject, message: Message): Sample {
  const values = entry.object('values');
  const fields = new Fields().addMembers(entry, values ? ['ts', 'values'] : ['ts']);
  if (values) fields.addMembers(values);
  return { device, time: timeAt(entry, 'ts', message), fields: fields.list() };
}

function readDevice(message: Message): Decoded | undefined {
  const entries = entriesOf(parseContainer(message.payload));
  if (entries === undefined) return undefined;
  const device = message.origin?.device ?? message.origin?.clientId;
  if (!device) {
    throw new UnreadableError(
      'every ThingsBoard device uses this topic, and no client id says which one this is; ' +
        'connect to the built-in broker with a client id, or use v1/gateway/telemetry',
    );
  }
  return { samples: entries.map((entry) => sampleOf(device, entry, message)) };
}

function readGateway(message: Message): Decoded | undefined {
  const body = parseObject(message.payload);
  if (body === undefined) return undefined;
  const samples: Sample[] = [];
  for (const [device, json] of body) {
    const entries = entriesOf(json);
    if (entries === undefined) return undefined;
    for (const entry of entries) samples.push(sampleOf(device, entry, message));
  }
  return { samples };
}
