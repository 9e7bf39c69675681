/**
 * One client's stream of server-sent events. Nothing is written while the socket holds the chunk
 * before, so a slow client's readings wait in a backlog, where old ones give way to new.
 */
import type { ServerResponse } from 'node:http';
import { Backlog, type Entry } from '../services/live/backlog.ts';
import type { Subscriber } from '../services/live/channel.ts';
import type { Series } from '../services/live/router.ts';
import type { Reading } from '../services/store/store.ts';
import { jsonMembers } from './format-readings.ts';

/** Together these bound what one stream can take from ingest. */
const CHUNK_READINGS_MAX = 2_000;
const CHUNK_BYTES_MAX = 512 * 1024;
const CHUNK_INTERVAL_MS = 25;
const WAITING_NEWS_MAX = 1_000;
const RECONNECT_MS = 1000;
/** A client that takes nothing for this many heartbeats is cut off. */
const STALLED_BEATS_MAX = 8;
const GAP = 'event: gap\ndata: {}\n\n';
const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-cache, no-transform',
  'x-content-type-options': 'nosniff',
  // Otherwise nginx holds events back until its buffer is full.
  'x-accel-buffering': 'no',
};

function readingEvent([{ device, sensor }, { ms, nanos, value, bad }]: Entry): string {
  const names = `"device":${JSON.stringify(device)},"sensor":${JSON.stringify(sensor)}`;
  return `data: {${names},${jsonMembers(ms, nanos, value, bad)}}\n\n`;
}

export class EventStream implements Subscriber {
  readonly #response: ServerResponse;
  readonly #backlog: Backlog;
  readonly #everyMs: number;
  /** The latest named event about each alert or device. */
  readonly #news = new Map<string, string>();
  #hasGap = false;
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Infinity;
  #nextChunkMs = 0;
  #nextRoundMs = 0;
  /** The readings left to send in this round, in which each sensor of the backlog has its turn. */
  #due = 0;
  #stalledBeats = 0;

  /** With `everyMs`, it sends only each sensor's newest reading, once in that time. */
  constructor(response: ServerResponse, bytesMax: () => number, everyMs = 0) {
    this.#response = response;
    this.#everyMs = everyMs;
    this.#backlog = new Backlog({
      bytesMax,
      newestOnly: everyMs > 0,
      onFirst: () => this.#schedule(),
    });
    response.once('close', () => clearTimeout(this.#timer));
    response.on('drain', () => {
      this.#stalledBeats = 0;
      this.#schedule();
    });
  }

  /** Sends the head. What it has taken before follows. */
  open(): void {
    this.#response.writeHead(200, HEADERS).write(`retry: ${RECONNECT_MS}\n\n`);
    this.#schedule();
  }

  take(series: Series, reading: Reading): void {
    this.#backlog.take(series, reading);
  }

  missed(): void {
    this.#hasGap = true;
    this.#schedule();
  }

  alert(id: string, json: string): void {
    this.#tell('alert', id, json);
  }

  newDevice(device: string): void {
    this.#tell('device', device, JSON.stringify({ device }));
  }

  /** Keeps proxies from closing a quiet stream, and finds a client that has gone. */
  beat(): void {
    if (this.#isWritable) this.#response.write(': heartbeat\n\n');
    else if (++this.#stalledBeats >= STALLED_BEATS_MAX) this.#response.destroy();
  }

  /** Never waits for the client. */
  end(): void {
    const response = this.#response;
    if (response.headersSent) response.end();
    if (!response.headersSent || response.socket?.writableLength) response.destroy();
  }

  get #isWritable(): boolean {
    const { headersSent, destroyed, writableEnded, writableNeedDrain } = this.#response;
    return headersSent && !destroyed && !writableEnded && !writableNeedDrain;
  }

  #tell(event: string, id: string, json: string): void {
    if (this.#news.size >= WAITING_NEWS_MAX) return this.missed();
    this.#news.set(`${event} ${id}`, `event: ${event}\ndata: ${json}\n\n`);
    this.#schedule();
  }

  #schedule(): void {
    const isUrgent = this.#hasGap || this.#news.size > 0 || this.#due > 0;
    if (!this.#isWritable || !(isUrgent || this.#backlog.size > 0)) return;
    const atMs = Math.max(this.#nextChunkMs, isUrgent ? 0 : this.#nextRoundMs);
    if (atMs >= this.#timerAtMs) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = atMs;
    this.#timer = setTimeout(() => this.#send(), Math.max(0, Math.ceil(atMs - performance.now())));
  }

  #send(): void {
    this.#timerAtMs = Infinity;
    if (!this.#isWritable) return;
    const backlog = this.#backlog;
    const nowMs = performance.now();
    if (this.#due === 0 && backlog.size > 0 && nowMs >= this.#nextRoundMs) {
      this.#due = backlog.size;
      this.#nextRoundMs = nowMs + this.#everyMs;
    }
    const count = Math.min(this.#due, CHUNK_READINGS_MAX);
    const entries = count > 0 ? backlog.shift(count, CHUNK_BYTES_MAX) : [];
    this.#due = Math.min(this.#due - entries.length, backlog.size);
    let text = entries.map(readingEvent).join('');
    for (const event of this.#news.values()) text += event;
    if (this.#hasGap || backlog.hasDropped) text += GAP;
    this.#news.clear();
    this.#hasGap = backlog.hasDropped = false;
    if (text !== '') {
      this.#response.write(text);
      this.#nextChunkMs = nowMs + CHUNK_INTERVAL_MS;
    }
    this.#schedule();
  }
}
