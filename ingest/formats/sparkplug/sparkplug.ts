/**
 * Sparkplug B 3.0: `spBv1.0/GROUP/TYPE/NODE[/DEVICE]`. Births are kept as notes, since data messages
 * cannot be read without them, and a node sends them only when it connects or is asked to.
 */
import { checkName } from '../../decode/sample.ts';
import { MissingContextError, noteKey, presence } from '../format.ts';
import type { Decoded, Message, Note, Route } from '../format.ts';
import { MetricsReader, UnknownMetricError, type Birth } from './metrics.ts';
import { decodePayload, rebirthCommand, type Payload } from './payload.ts';

const TOPIC = /^spBv1\.0\/([^/]+)\/([ND])(BIRTH|DATA|DEATH|CMD)\/([^/]+)(?:\/([^/]+))?$/;
const JSON_START = /^\s*\{\s*"/;

interface Sender {
  readonly node: string;
  /** The node itself, or a device behind it. */
  readonly device: string;
  readonly commandTopic: string;
}

/** A node's present connection. */
interface Session {
  readonly bdSeq: string | undefined;
  /** The devices that have been born in it. */
  readonly devices: readonly string[];
}

const birthKey = (device: string): string => noteKey('sparkplug-birth', device);
const sessionKey = (node: string): string => noteKey('sparkplug-session', node);
const READERS = { BIRTH: readBirth, DATA: readData, DEATH: readDeath };

export function sparkplug(topic: string): Route | undefined {
  if (topic.startsWith('spBv1.0/STATE/')) return 'metadata';
  const [, group, level, type, nodeId, deviceId] = TOPIC.exec(topic) ?? [];
  if (group === undefined || (level === 'D') !== (deviceId !== undefined)) return undefined;
  if (type === 'CMD') return 'command';
  const node = `${group}/${nodeId}`;
  const device = deviceId === undefined ? node : `${node}/${deviceId}`;
  const sender = { node, device, commandTopic: `spBv1.0/${group}/NCMD/${nodeId}` };
  const read = READERS[type as keyof typeof READERS];
  return {
    read(message) {
      if (JSON_START.test(message.payload.toString('latin1', 0, 16))) return undefined;
      checkName('device name', device);
      const payload = decodePayload(message.payload);
      // Protobuf skips fields that it does not know, so some plain text passes for an empty payload.
      const isEmpty = payload.timestamp === undefined && payload.metrics === undefined;
      return isEmpty && type !== 'DEATH' ? undefined : read(sender, payload, message);
    },
  };
}

function bdSeqOf({ metrics = [] }: Payload): string | undefined {
  const metric = metrics.find(({ name }) => name?.toString() === 'bdSeq');
  return metric?.long ?? metric?.int?.toString();
}

function readBirth({ node, device }: Sender, payload: Payload, message: Message): Decoded {
  const { samples, labels, birth } = new MetricsReader(device, payload, undefined);
  samples.push(presence(device, true));
  // An old birth must not replace the one that the node now goes by.
  if (message.late && message.notes.get(birthKey(device)) !== undefined) return { samples };

  const { bdSeq, devices = [] } = (message.notes.get(sessionKey(node)) ?? {}) as Partial<Session>;
  const notes: Note[] = [[birthKey(device), birth]];
  if (device === node) {
    // Aliases may now mean anything, so a device's data must wait for its own new birth.
    for (const old of devices) notes.push([birthKey(old), undefined]);
    notes.push([sessionKey(node), { bdSeq: bdSeqOf(payload), devices: [] }]);
  } else if (!devices.includes(device)) {
    notes.push([sessionKey(node), { bdSeq, devices: [...devices, device] }]);
  }
  return { samples, labels, notes };
}

function readData({ device, commandTopic }: Sender, payload: Payload, { notes }: Message): Decoded {
  try {
    const birth = notes.get(birthKey(device)) as Birth | undefined;
    const { samples, labels } = new MetricsReader(device, payload, birth);
    return { samples, labels };
  } catch (error) {
    if (!(error instanceof UnknownMetricError)) throw error;
    throw new MissingContextError(
      `${error.message}; replay this message once the Sparkplug node has sent its births again`,
      { topic: commandTopic, payload: rebirthCommand },
    );
  }
}

function readDeath({ node, device }: Sender, payload: Payload, { notes }: Message): Decoded {
  if (device !== node) return { samples: [presence(device, false)] };
  const { bdSeq, devices = [] } = (notes.get(sessionKey(node)) ?? {}) as Partial<Session>;
  // A broker may publish an earlier connection's will after the node has come back.
  const isStale = bdSeq !== undefined && (bdSeqOf(payload) ?? bdSeq) !== bdSeq;
  if (isStale) return { samples: [], ignored: 'metadata' };
  return { samples: [node, ...devices].map((name) => presence(name, false)) };
}
