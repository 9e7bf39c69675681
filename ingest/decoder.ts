/**
 * Chooses who reads a message: a mapping, else the family of its topic, else a format known by its
 * shape, else the generic rules. It touches neither the store nor the clock.
 */
import { isNotification } from '../services/alerts/notifications/message.ts';
import { decodeGeneric } from './decode/generic.ts';
import { FIELDS_MAX, tooManyFields, UnreadableError, type Sample } from './decode/sample.ts';
import type { TimeReader } from './decode/time-reader.ts';
import type { Decoded, Message, Route } from './formats/format.ts';
import { readByShape, routeOfFamily } from './formats/recognise.ts';

export interface Mappings {
  /** Asked once for a topic, until the mappings are set again. `decode` may throw an `UnreadableError`. */
  match(
    topic: string,
  ): undefined | 'ignore' | { decode(payload: Buffer, arrivalMs: number): readonly Sample[] };
}

export type Delivery = Pick<Message, 'topic' | 'payload' | 'arrivalMs'> &
  Partial<Pick<Message, 'origin' | 'late'>>;

export class Decoder {
  mappings: Mappings | undefined;
  private probing = false;
  private readonly times: TimeReader;
  private readonly notes: Message['notes'];

  constructor(times: TimeReader, notes: Message['notes']) {
    this.times = times;
    this.notes = notes;
  }

  routeOf(topic: string, mappings = this.mappings): Route | undefined {
    const mapping = mappings?.match(topic);
    if (mapping === undefined) return routeOfFamily(topic);
    if (mapping === 'ignore') return 'mapping';
    return { read: ({ payload, arrivalMs }) => ({ samples: mapping.decode(payload, arrivalMs) }) };
  }

  /** Throws an `UnreadableError` for a message that must become a dead letter. */
  decode(route: Route | undefined, delivery: Delivery): Decoded {
    if (typeof route === 'string') return { samples: [], ignored: route };
    const { topic, payload, arrivalMs, origin, late = false } = delivery;
    if (isNotification(payload)) return { samples: [], ignored: 'alert' };
    const { times, notes, probe } = this;
    const message = { topic, payload, arrivalMs, origin, late, times, notes, probe };
    const decoded = route?.read(message) ?? readByShape(message);
    if (decoded !== undefined) {
      checkFieldCount(decoded.samples);
      return decoded;
    }
    const generic = decodeGeneric(topic, payload, times, arrivalMs);
    // With other values in the same shape, the topic's reader might take the next message.
    return route === undefined || route.takesNoJson ? generic : { samples: generic.samples };
  }

  private readonly probe = (topic: string, text: string): readonly Sample[] => {
    if (this.probing) return [];
    this.probing = true;
    try {
      const payload = Buffer.from(text);
      return this.decode(this.routeOf(topic), { topic, payload, arrivalMs: 0 }).samples;
    } catch (error) {
      if (error instanceof UnreadableError) return [];
      throw error;
    } finally {
      this.probing = false;
    }
  };
}

function checkFieldCount(samples: readonly Sample[]): void {
  if (samples.reduce((sum, { fields }) => sum + fields.length, 0) <= FIELDS_MAX) return;
  const names = new Set<string>();
  for (const { fields } of samples) {
    for (const { sensor } of fields) if (names.add(sensor).size > FIELDS_MAX) throw tooManyFields();
  }
}
