/** What the user sees: the opening line, the live rate line and the summary. */
import type { Options } from './options.ts';
import type { Percentiles, Tally } from './tally.ts';
import type { Timetable } from './timetable.ts';

export interface Summary {
  readonly tally: Tally;
  readonly seconds: number;
}

export interface Progress extends Summary {
  /** Devices without a connection. */
  readonly offline: number;
  /** How overdue the most overdue sample is. */
  readonly behindMs: number;
  /** The share of the history that has been sent, until all of it has. */
  readonly historyDone: number | undefined;
}

export interface Observer {
  started(options: Options, address: string, timetable: Timetable): void;
  /** Called once a second. */
  progress(progress: Progress): void;
  finished(): void;
}

interface Output {
  readonly isTTY?: boolean;
  readonly columns?: number;
  write(text: string): unknown;
}

/** A log or a pipe gets a line at once, and then one for so many reports. */
const REPORTS_PER_LOG_LINE = 5;
const BEHIND_MS_SHOWN = 1000;
const ERASE_LINE = '\r\x1b[K';

export function createRateLine(output: Output): Observer {
  let reports = 0;
  let last = { seconds: 0, messages: 0, readings: 0 };
  return {
    started(options, address, timetable) {
      output.write(`${openingText(options, address, timetable)}\n`);
    },
    progress(progress) {
      if (!output.isTTY && reports++ % REPORTS_PER_LOG_LINE !== 0) return;
      const { tally, seconds } = progress;
      const span = seconds - last.seconds;
      const line = [
        `${count(seconds)} s`,
        ...notices(progress),
        `${rate(tally.acknowledged - last.messages, span)} messages/s`,
        `${rate(tally.readingsAcknowledged - last.readings, span)} readings/s`,
        `${count(tally.acknowledged)} acked`,
        `${count(tally.sent - tally.acknowledged)} in flight`,
      ].join(' | ');
      last = { seconds, messages: tally.acknowledged, readings: tally.readingsAcknowledged };
      // A line that wrapped could not be erased.
      const width = output.columns ? output.columns - 1 : Infinity;
      output.write(output.isTTY ? ERASE_LINE + line.slice(0, width) : `${line}\n`);
    },
    finished() {
      if (output.isTTY) output.write(ERASE_LINE);
    },
  };
}

export function summaryText({ tally, seconds }: Summary): string {
  const lines = [
    `sent          ${count(tally.sent)} messages, ${count(tally.readingsSent)} readings`,
    `acknowledged  ${count(tally.acknowledged)} messages, ` +
      `${count(tally.readingsAcknowledged)} readings`,
    `rate          ${rate(tally.acknowledged, seconds)} messages/s, ` +
      `${rate(tally.readingsAcknowledged, seconds)} readings/s over ${seconds.toFixed(1)} s`,
    `latency       ${percentilesText(tally.latency.percentiles(), 1)}`,
  ];
  const lateness = tally.lateness.percentiles();
  if (lateness) lines.push(`late by       ${percentilesText(lateness, 0)}`);
  if (tally.sent > tally.acknowledged) {
    const missing = count(tally.sent - tally.acknowledged);
    lines.push(`warning       ${missing} messages got no answer, and may not be stored`);
  }
  return lines.join('\n');
}

function openingText(options: Options, address: string, timetable: Timetable): string {
  const pace = options.maxRate ? 'at the highest rate' : `every ${options.intervalMs} ms`;
  const history =
    timetable.historySamples > 0
      ? `, after ${count(timetable.historySamples)} past samples each, ` +
        `${timetable.historyStepMs / 1000} s apart`
      : '';
  const fleet = `${plural(options.devices, 'machine')} with ${plural(options.fields, 'sensor')}`;
  return `Simulating ${fleet} on ${address}, ${pace}${history} (seed ${options.seed})`;
}

function notices({ offline, behindMs, historyDone }: Progress): string[] {
  const found = offline > 0 ? [`${count(offline)} reconnecting`] : [];
  if (historyDone !== undefined) found.push(`history ${Math.floor(100 * historyDone)}%`);
  else if (behindMs >= BEHIND_MS_SHOWN) found.push(`${count(behindMs / 1000)} s behind`);
  return found;
}

function percentilesText(ms: Percentiles | undefined, decimals: number): string {
  if (!ms) return 'none measured';
  const names = ['p50', 'p95', 'p99', 'max'] as const;
  return names.map((name) => `${name} ${ms[name].toFixed(decimals)} ms`).join(', ');
}

function count(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

function rate(amount: number, seconds: number): string {
  const value = amount === 0 ? 0 : amount / seconds;
  return value < 100 ? value.toFixed(1) : count(value);
}
