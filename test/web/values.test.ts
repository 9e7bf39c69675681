/** What the web app makes of readings: their digits, their gaps and their states. */
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { parseJson, stringifyJson } from '../../dashboards/src/api/json.ts';
import {
  addReading,
  columnsOf,
  isQuantity,
  numberOf,
  sampleOf,
} from '../../dashboards/src/chart/samples.ts';
import { stretchesOfReadings } from '../../dashboards/src/chart/stretches.ts';
import { formatBrief } from '../../dashboards/src/kit/format.ts';
import { summariesCsv } from '../../dashboards/src/views/explore/csv.ts';
import { numberOfText } from '../../services/store/kinds.ts';

const reading = (seconds: number, value: unknown = 1) => ({
  ts: new Date(seconds * 1000).toISOString(),
  value,
});
const steps = (from: number, count: number, step: number) =>
  Array.from({ length: count }, (_, i) => from + i * step);
const gapsOf = (samples) => {
  const [times, means] = columnsOf(samples);
  return times.filter((_, i) => means[i] === null).map((ms) => ms / 1000);
};
const gapsAt = (seconds: number[]) => gapsOf(seconds.map((second) => sampleOf(reading(second))));

describe('values', () => {
  it('keep every digit through JSON', () => {
    const text =
      '{"a":9223372036854775807,"b":[-9007199254740993],"c":"004170","d":0.30000000000000004,"e":1e+21}';
    expect(parseJson(text)).toEqual({
      a: 2n ** 63n - 1n,
      b: [-(2n ** 53n) - 1n],
      c: '004170',
      d: 0.1 + 0.2,
      e: 1e21,
    });
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  it('lose only the end of a long fraction where room is short', () => {
    expect(
      [2n ** 63n - 1n, 123456789012345, '21.50', 0.1 + 0.2, 1234567.891234].map(formatBrief),
    ).toEqual(['9223372036854775807', '123456789012345', '21.50', '0.3', '1234568']);
  });

  it('stand for the same numbers as on the server, but a code is a state', () => {
    for (const text of [
      '21.50',
      '-.5',
      '+3.',
      '004170',
      'ON',
      'OFF',
      'on',
      '1e3',
      '',
      ' 1',
      '0x10',
    ]) {
      expect(numberOf(text) ?? NaN, text).toBe(numberOfText(text));
    }
    expect(['21.50', '0.5', '004170', 'ON', true].map(isQuantity)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('gaps', () => {
  it('show where readings are missing, and not for one late reading or a change of pace', () => {
    expect(gapsAt([...steps(0, 10, 10), ...steps(200, 10, 10)])).toEqual([145]);
    expect(gapsAt([...steps(0, 10, 10), ...steps(110, 10, 10)])).toEqual([]);
    expect(gapsAt([...steps(0, 10, 60), ...steps(600, 50, 1)])).toEqual([]);
  });

  it('show for one empty bucket among full ones, and not between those of a slow sensor', () => {
    const buckets = (starts: number[], count: number) =>
      starts.map((start) => ({
        ms: start * 1000,
        widthMs: 60_000,
        count,
        mean: 1,
        min: 1,
        max: 1,
      }));
    expect(gapsOf(buckets([0, 60, 120, 240, 300], 60))).toEqual([210]);
    expect(gapsOf(buckets(steps(0, 10, 300), 1))).toEqual([]);
  });
});

describe('live readings', () => {
  it('take their place by time, and a correction replaces', () => {
    const samples = [];
    for (const [second, value] of [
      [1, 1],
      [3, 3],
      [2, 2],
      [3, 4],
      [0, 0],
    ])
      addReading(samples, reading(second, value), 0);
    expect(samples.map(({ mean }) => mean)).toEqual([0, 1, 2, 4]);
  });

  it('widen the band of their bucket, or begin one', () => {
    const samples = [{ ms: 0, widthMs: 60_000, count: 3, mean: 2, min: 1, max: 3 }];
    addReading(samples, reading(50, 10), 60_000);
    addReading(samples, reading(130, 5), 60_000);
    expect(samples).toMatchObject([
      { count: 4, mean: 4, max: 10 },
      { ms: 120_000, mean: 5 },
    ]);
  });
});

describe('states', () => {
  const stretches = (readings) =>
    stretchesOfReadings(readings.map(sampleOf), 1_000_000).map(({ ms, endMs, states }) => [
      states[0].state,
      ms / 1000,
      endMs / 1000,
    ]);

  it('last until the next change for a sensor that reports only changes', () => {
    expect(
      stretches([0, 1, 2, 3, 500].map((second, i) => reading(second, i % 2 === 0))).slice(-2),
    ).toEqual([
      ['false', 3, 500],
      ['true', 500, 1000],
    ]);
  });

  it('end where a sensor that repeats them falls silent', () => {
    const seconds = [...steps(0, 10, 10), ...steps(500, 10, 10)];
    expect(stretches(seconds.map((second) => reading(second, 'run')))).toEqual([
      ['run', 0, 100],
      ['run', 500, 600],
    ]);
  });
});

it('writes summaries that a spreadsheet cannot run', () => {
  const row = { ts: '2026-01-01T00:00:00.000Z', count: 1, min: -1, avg: null, max: null };
  const sensors = [
    { device: '=cmd', sensor: 'a"b', rows: [{ ...row, last: ' @SUM(1,2)' }] },
    { device: 'd', sensor: 's', rows: [{ ...row, last: 2n ** 63n - 1n }] },
  ];
  const [titles, cells] = parse(summariesCsv(sensors, 'Asia/Tokyo'), { bom: true });
  expect(titles.slice(0, 3)).toEqual(['ts', 'time in Asia/Tokyo', `'=cmd a"b count`]);
  expect(cells.slice(1, 7)).toEqual(['2026-01-01 09:00:00', '1', '-1', '', '', "' @SUM(1,2)"]);
  expect(cells.at(-1)).toBe('9223372036854775807');
});
