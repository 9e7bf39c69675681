/** Every device format, in the order in which they are tried. */
import type { Decoded, Message, Route } from './format.ts';
import { readLineProtocol } from './line-protocol.ts';

export function routeOfFamily(topic: string): Route | undefined {
  return topic.startsWith('cmnd/') ? 'command' : undefined;
}

export function readByShape(message: Message): Decoded | undefined {
  return /^\s*[[{"]/.test(message.payload.toString()) ? undefined : readLineProtocol(message);
}
