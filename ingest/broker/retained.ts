/** The retained messages, in memory. Each change is passed on to be saved. */
import { excerpt } from '../decode/sample.ts';
import { TOPIC_LEVELS_MAX } from './limits.ts';
import { bytesOf, type Message } from './message.ts';
import type { Saver } from './saver.ts';
import type { Tally } from './tally.ts';
import { levelsOf, TopicTree, treeBytesOf } from './topic-tree.ts';

/** A topic's entries in the map here and in those of the saver. */
const ENTRY_BYTES = 100;

/** Lets a topic's message be replaced without a walk of the tree. */
interface Slot {
  message: Message;
}

export class Retained {
  private readonly tree = new TopicTree<Slot>();
  private readonly slots = new Map<string, Slot>();
  private readonly expiring = new Set<Slot>();
  private messageBytes = 0;
  private readonly bytesMax: number;
  private readonly saver: Saver;
  private readonly tally: Tally;

  constructor(bytesMax: number, saver: Saver, tally: Tally) {
    this.bytesMax = bytesMax;
    this.saver = saver;
    this.tally = tally;
  }

  get count(): number {
    return this.slots.size;
  }

  get bytes(): number {
    return this.messageBytes + this.tree.bytes + ENTRY_BYTES * this.slots.size;
  }

  /** Replaces the topic's message, or with an empty payload removes it. */
  update(message: Message): void {
    const { topic } = message;
    const slot = this.slots.get(topic);
    if (message.payload.length === 0) return this.remove(slot);
    const isRepeat = slot?.message.equals(message) ?? false;
    if (this.put(message)) return isRepeat ? undefined : this.saver.retain(message);
    // The old message would pass for the latest.
    this.remove(slot);
    this.tally.lose(
      'retained_dropped',
      () =>
        `the message to ${excerpt(topic)} is not retained: retained messages may take ` +
        `${this.bytesMax} bytes in all, and have topics of ${TOPIC_LEVELS_MAX} levels`,
    );
  }

  /** Keeps a message in memory only. Returns whether there was room. */
  put(message: Message): boolean {
    let slot = this.slots.get(message.topic);
    const growth = bytesOf(message) - (slot === undefined ? 0 : bytesOf(slot.message));
    if (slot === undefined) {
      const levels = levelsOf(message.topic);
      if (!levels || this.bytes + growth + ENTRY_BYTES + treeBytesOf(levels) > this.bytesMax) {
        return false;
      }
      this.slots.set(message.topic, (slot = { message }));
      this.tree.set(levels, slot);
    } else if (growth > 0 && this.bytes + growth > this.bytesMax) return false;
    if (message.expiresMs !== undefined) this.expiring.add(slot);
    else if (slot.message.expiresMs !== undefined) this.expiring.delete(slot);
    slot.message = message;
    this.messageBytes += growth;
    return true;
  }

  /** Each message is looked up only when it is asked for. */
  *matching(levels: readonly string[]): Generator<Message, undefined> {
    for (const { message } of this.tree.matchingFilter(levels)) {
      if (!message.expired) yield message;
    }
  }

  removeExpired(): void {
    for (const slot of this.expiring) if (slot.message.expired) this.remove(slot);
  }

  private remove(slot: Slot | undefined): void {
    if (slot === undefined) return;
    const { topic } = slot.message;
    this.slots.delete(topic);
    this.expiring.delete(slot);
    this.tree.delete(levelsOf(topic)!);
    this.messageBytes -= bytesOf(slot.message);
    this.saver.clearRetained(topic);
  }
}
