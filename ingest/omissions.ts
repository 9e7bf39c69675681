/** Accounts for what is taken and, on purpose, not stored, so that a user can learn why. */
import type { IgnoredReason, IgnoredTopic } from '../services/ingestion.ts';
import type { Logger } from '../services/log.ts';
import { detached, excerpt } from './decode/sample.ts';
import type { IngestMetrics } from './metrics.ts';

/** For each reason, so that a flood of one kind hides no other. */
export const IGNORED_TOPICS_MAX = 200;
const TOPIC_LENGTH_MAX = 1024;
const WARNING_INTERVAL_MS = 60_000;

type Entry = { -readonly [key in keyof IgnoredTopic]: IgnoredTopic[key] };

export class Omissions {
  /** Each map has its topics in the order in which they were last ignored. */
  private readonly recent = new Map<IgnoredReason, Map<string, Entry>>();
  private warnedAtMs = -Infinity;
  private readonly metrics: IngestMetrics;
  private readonly logger: Logger;

  constructor(metrics: IngestMetrics, logger: Logger) {
    this.metrics = metrics;
    this.logger = logger;
  }

  ignore(name: string, reason: IgnoredReason, arrivalMs: number): void {
    const { ignoredByReason } = this.metrics;
    ignoredByReason.set(reason, ignoredByReason.get(reason)! + 1);
    this.list(name, reason, arrivalMs);
  }

  /** `whole` says that the message has nothing else, and so will be listed as ignored. */
  tooOld(topic: string, readings: number, arrivalMs: number, whole: boolean): void {
    this.metrics.readingsTooOld += readings;
    if (!whole) this.list(topic, 'too_old', arrivalMs);
    if (performance.now() - this.warnedAtMs < WARNING_INTERVAL_MS) return;
    this.warnedAtMs = performance.now();
    this.logger.warn(
      `readings on ${excerpt(topic)} are older than TIDEWELL_RETENTION and were not stored ` +
        `(${this.metrics.readingsTooOld} on all topics so far); check the sender's clock`,
    );
  }

  /** The latest first. */
  topics(): IgnoredTopic[] {
    return [...this.recent.values()]
      .flatMap((entries) => [...entries.values()].reverse())
      .map((entry) => ({ ...entry }))
      .sort((a, b) => b.lastMs - a.lastMs);
  }

  private list(name: string, reason: IgnoredReason, lastMs: number): void {
    const topic = name.length > TOPIC_LENGTH_MAX ? `${name.slice(0, TOPIC_LENGTH_MAX)}…` : name;
    let entries = this.recent.get(reason);
    if (entries === undefined) this.recent.set(reason, (entries = new Map<string, Entry>()));
    const entry = entries.get(topic) ?? { topic: detached(topic), reason, count: 0, lastMs };
    entry.count++;
    entry.lastMs = lastMs;
    entries.delete(entry.topic);
    entries.set(entry.topic, entry);
    if (entries.size > IGNORED_TOPICS_MAX) entries.delete(entries.keys().next().value!);
  }
}
