/**
 * The way of every message, whoever received it: decode it, by a known shape if possible, and queue
 * its readings or its dead letter for the store. Taking a message never waits; the caller asks
 * whether there is room first, and acknowledges once its batch is committed.
 */
import type { Registry } from 'prom-client';
import { MESSAGE_BYTES_MAX, type Ingestion, type IngestOutcome } from '../services/ingestion.ts';
import type { Logger } from '../services/log.ts';
import type { Writer } from '../services/store/writer.ts';
import { ArrivalClock, Arrivals } from './arrival-clock.ts';
import { Batcher, QUEUE_BYTES_MAX } from './batcher.ts';
import { decodeGeneric } from './decode/generic.ts';
import { UnreadableError } from './decode/sample.ts';
import { TimeReader } from './decode/time-reader.ts';
import { IngestMetrics } from './metrics.ts';
import { Recorder } from './recorder.ts';
import { ShapeLearner } from './shapes/shape-learner.ts';
import { NO_FIT, ShapeReader } from './shapes/shape-reader.ts';
import { TopicTable, type Topic } from './topic-table.ts';

/** What an HTTP request holds on to while it waits for its commit, besides its body. */
const REQUEST_OVERHEAD_BYTES = 4096;

export interface PipelineOptions {
  readonly writer: Writer;
  /** The IANA zone of times that carry none; UTC if unset. */
  readonly timezone?: string | undefined;
  /** From 0 to 99, and different for each process that may take messages of one sensor. */
  readonly worker?: number | undefined;
  readonly registry: Registry;
  readonly logger: Logger;
}

/** What a way in needs of the batcher, to hold senders back and to acknowledge them. */
export type Commits = Pick<Batcher, 'full' | 'newest' | 'listen' | 'waitForRoom'>;

export function createPipeline(options: PipelineOptions): Pipeline {
  return new Pipeline(options);
}

export class Pipeline implements Ingestion {
  readonly topics = new TopicTable();
  private readonly batcher: Batcher;
  private readonly metrics: IngestMetrics;
  private readonly clock: ArrivalClock;
  private readonly times: TimeReader;
  private readonly recorder: Recorder;
  private readonly shapes: ShapeReader;
  private readonly learner: ShapeLearner;
  private readonly deadLetterArrivals = [new Arrivals()];
  private requestBytes = 0;
  private readonly logger: Logger;

  constructor({ writer, timezone, worker, registry, logger }: PipelineOptions) {
    this.metrics = new IngestMetrics(registry, () => this.batcher.bytes);
    this.batcher = new Batcher(writer, this.metrics, logger);
    this.clock = new ArrivalClock(writer.clockHighWaterMs, worker);
    this.times = new TimeReader(timezone);
    this.recorder = new Recorder(writer, this.batcher, this.clock);
    this.shapes = new ShapeReader(this.times, this.clock, this.batcher);
    this.learner = new ShapeLearner(writer, this.recorder, this.topics);
    this.logger = logger;
  }

  get commits(): Commits {
    return this.batcher;
  }

  /** Call before `accept`. Messages that came in one read share the call, and so the clock's cost. */
  noteArrival(): void {
    this.clock.update();
  }

  /**
   * Takes a message whose sender cannot be told that it is unreadable; keeps no hold on `bytes`.
   * Returns whether anything was queued, in which case the ack must wait for the newest batch.
   */
  accept(topic: Topic, bytes: Buffer, start: number, end: number): boolean {
    try {
      return this.take(topic, bytes, start, end) > 0;
    } catch (error) {
      const nanos = this.clock.stamp(this.deadLetterArrivals);
      this.batcher.batch().addDeadLetter({
        arrival: { ms: this.clock.ms, nanos },
        topic: topic.name,
        payload: bytes.subarray(start, end),
        reason: this.reasonOf(error),
      });
      this.batcher.endMessage('dead-lettered');
      this.metrics.received++;
      return true;
    }
  }

  async submit(topic: string, payload: Buffer): Promise<IngestOutcome> {
    if (payload.length > MESSAGE_BYTES_MAX) {
      return this.refuse('unreadable', `the message is larger than ${MESSAGE_BYTES_MAX} bytes`);
    }
    if (this.batcher.full || this.requestBytes >= QUEUE_BYTES_MAX) {
      return this.refuse('busy', 'the store is slow or down, and the queue to it is full');
    }
    this.noteArrival();
    const key = Buffer.from(topic);
    let readings: number;
    try {
      readings = this.take(this.topics.find(key, 0, key.length), payload, 0, payload.length);
    } catch (error) {
      if (error instanceof UnreadableError) return this.refuse('unreadable', error.message);
      throw error;
    }
    if (readings > 0) {
      this.requestBytes += REQUEST_OVERHEAD_BYTES + payload.length;
      await this.drain();
      this.requestBytes -= REQUEST_OVERHEAD_BYTES + payload.length;
    }
    return { status: 'stored', readings };
  }

  /** Resolves once everything taken so far is on disk, however long the store is away. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      if (!this.batcher.listen({ committed: () => resolve() })) resolve();
    });
  }

  /** Returns the number of readings. If it throws an `UnreadableError`, it has written nothing. */
  private take(topic: Topic, bytes: Buffer, start: number, end: number): number {
    let readings = this.shapes.read(topic, bytes, start, end);
    if (readings === NO_FIT) readings = this.decode(topic, bytes.subarray(start, end));
    else topic.misses = 0;

    this.metrics.received++;
    if (readings > 0) this.batcher.endMessage('stored');
    else this.metrics.ignored++;
    return readings;
  }

  private decode(topic: Topic, payload: Buffer): number {
    const { samples, layouts } = decodeGeneric(topic.name, payload, this.times, this.clock.ms);
    const readings = this.recorder.record(samples);
    if (readings > 0) this.learner.learn(topic, payload, layouts);
    return readings;
  }

  private refuse(status: 'unreadable' | 'busy', reason: string): IngestOutcome {
    this.metrics.refused++;
    return { status, reason };
  }

  /** A bug that one message sets off should cost neither that message nor every connection. */
  private reasonOf(error: unknown): string {
    if (error instanceof UnreadableError) return error.message;
    this.logger.error({ err: error }, 'decoding a message failed, so it is kept as a dead letter');
    return `internal error: ${String(error)}`;
  }
}
