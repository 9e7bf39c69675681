/** Uplinks from the two common LoRaWAN servers, The Things Stack and ChirpStack 4. */
import { Fields, parseObject, type JsonObject } from '../decode/json-tree.ts';
import { UnreadableError } from '../decode/sample.ts';
import type { Decoded, Message, Route } from './format.ts';
import { oneSample, timeAt } from './values.ts';

const THINGS_STACK = /^v3\/([^/@]+)(?:@[^/]*)?\/devices\/([^/]+)\/(.+)$/;
const CHIRPSTACK = /^application\/[^/]+\/device\/([^/]+)\/(.+)$/;
const THINGS_STACK_EVENT = /^(?:join|service\/data|location\/solved|up\/normalized)$/;
const CHIRPSTACK_EVENT = /^event\/(?:join|ack|txack|status|log|location|integration)$/;

export function thingsStack(topic: string): Route | undefined {
  const [, application, id, kind = ''] = THINGS_STACK.exec(topic) ?? [];
  if (kind === 'up') return { read: (message) => readThingsStack(application!, id!, message) };
  if (kind.startsWith('down/')) return 'command';
  return THINGS_STACK_EVENT.test(kind) ? 'metadata' : undefined;
}

export function chirpStack(topic: string): Route | undefined {
  const [, eui, kind = ''] = CHIRPSTACK.exec(topic) ?? [];
  if (kind === 'event/up') return { read: (message) => readChirpStack(eui!, message) };
  if (kind === 'command/down') return 'command';
  return CHIRPSTACK_EVENT.test(kind) ? 'metadata' : undefined;
}

function readThingsStack(application: string, id: string, message: Message): Decoded | undefined {
  const body = parseObject(message.payload);
  const uplink = body?.object('uplink_message');
  if (body === undefined || uplink === undefined) return undefined;
  const decoded = uplink.object('decoded_payload');
  if (decoded === undefined) throw noDecoder('an uplink payload formatter in The Things Stack');
  const ids = body.object('end_device_ids');
  const device = [
    ids?.object('application_ids')?.text('application_id') ?? application,
    ids?.text('device_id') ?? id,
  ].join('/');
  const time = timeAt(body, 'received_at', message) ?? timeAt(uplink, 'received_at', message);
  return oneSample(device, withRadio(decoded, uplink.objects('rx_metadata')), time);
}

function readChirpStack(eui: string, message: Message): Decoded | undefined {
  const body = parseObject(message.payload);
  const info = body?.object('deviceInfo');
  if (body === undefined || info === undefined) return undefined;
  const decoded = body.object('object');
  if (decoded === undefined) throw noDecoder("a codec in ChirpStack's device profile");
  const fields = withRadio(decoded, body.objects('rxInfo'));
  return oneSample(info.text('devEui') ?? eui, fields, timeAt(body, 'time', message));
}

function noDecoder(where: string): UnreadableError {
  return new UnreadableError(`the uplink has no decoded payload; set a decoder: ${where}`);
}

/** The decoded payload, and how well the gateway with the strongest signal heard it. */
function withRadio(decoded: JsonObject, gateways: readonly JsonObject[]): Fields {
  let best: { rssi: number; snr: number } | undefined;
  for (const gateway of gateways) {
    const rssi = gateway.number('rssi') ?? gateway.number('channel_rssi');
    // Both servers leave out a field that is zero, and 0 dB is an ordinary ratio.
    const snr = gateway.number('snr') ?? 0;
    if (rssi === undefined) continue;
    if (best === undefined || (rssi - best.rssi || snr - best.snr) > 0) best = { rssi, snr };
  }
  const fields = new Fields().addMembers(decoded);
  for (const [name, value] of Object.entries(best ?? {})) {
    fields.add(decoded.has(name) ? `gateway.${name}` : name, value);
  }
  return fields;
}
