/** The web app's clock arithmetic: zones, ticks and ranges. */
import fc from 'fast-check';
import moment from 'moment-timezone';
import { describe, expect, it } from 'vitest';
import { timeTicks } from '../../dashboards/src/chart/ticks.ts';
import {
  describeRange,
  fixedRange,
  isRange,
  resolveRange,
  zoomed,
} from '../../dashboards/src/time/range.ts';
import { formatTime, fromWallClock } from '../../dashboards/src/time/zone.ts';

const ZONES = ['UTC', 'Europe/Vienna', 'Asia/Kathmandu', 'America/St_Johns', 'Australia/Lord_Howe'];
const span = (from: string, to: string) => ({ fromMs: Date.parse(from), toMs: Date.parse(to) });
const anyTime = fc.integer({ min: Date.UTC(2015, 0), max: Date.UTC(2027, 0) });

describe('zones', () => {
  it('shows the same wall clock as the server, and finds the way back', () => {
    const property = fc.property(anyTime, fc.constantFrom(...ZONES), (ms, zone) => {
      const shown = formatTime(ms, zone, 'millisecond');
      expect(shown).toBe(moment.tz(ms, zone).format('YYYY-MM-DD HH:mm:ss.SSS'));
      const back = fromWallClock(Date.parse(`${shown}Z`), zone);
      expect(formatTime(back, zone, 'millisecond')).toBe(shown);
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });

  it('takes the first of a repeated hour, and moves a skipped one forward', () => {
    const utc = (wall: string) =>
      new Date(fromWallClock(Date.parse(wall), 'Europe/Vienna')).toISOString();
    expect(utc('2026-10-25T02:30Z')).toBe('2026-10-25T00:30:00.000Z');
    expect(utc('2026-03-29T02:30Z')).toBe('2026-03-29T01:30:00.000Z');
  });
});

describe('ticks', () => {
  const labels = (from: string, to: string, widthPx: number, zone: string) =>
    timeTicks(span(from, to), widthPx, zone).map(({ label }) => label);

  it('follow the wall clock through both of its changes', () => {
    expect(labels('2026-10-24T22:00Z', '2026-10-25T02:00Z', 300, 'Europe/Vienna')).toEqual([
      '25 Oct',
      '01:00',
      '02:00',
      '02:00',
      '03:00',
    ]);
    expect(labels('2026-03-28T23:00Z', '2026-03-29T22:00Z', 300, 'Europe/Vienna')).toEqual([
      '29 Mar',
      '06:00',
      '12:00',
      '18:00',
      '30 Mar',
    ]);
  });

  it('are on the hour in a zone with a quarter hour, and on the first of a month', () => {
    expect(labels('2026-01-01T00:00Z', '2026-01-01T03:00Z', 200, 'Asia/Kathmandu')).toEqual([
      '06:00',
      '07:00',
      '08:00',
    ]);
    expect(labels('2025-10-15', '2026-02-15', 300, 'UTC')).toEqual(['Nov', 'Dec', '2026', 'Feb']);
  });

  it('are in order, and neither none nor crowded, at every zoom', () => {
    const property = fc.property(
      anyTime,
      fc.double({ min: 1, max: 12, noNaN: true }),
      fc.constantFrom(...ZONES),
      (toMs, power, zone) => {
        const times = timeTicks({ fromMs: toMs - 10 ** power, toMs }, 800, zone).map(
          ({ ms }) => ms,
        );
        expect(times).toEqual([...new Set(times)].sort((a, b) => a - b));
        expect(times.length).toBeGreaterThan(1);
        expect(times.length).toBeLessThan(16);
      },
    );
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});

describe('ranges', () => {
  const now = Date.parse('2026-01-01T12:00Z');

  it('refuses what an edited link may hold', () => {
    for (const from of ['', 'soon', 'now', 'now+1h', 'now-999999y', '9'.repeat(30)]) {
      expect(isRange({ from, to: 'now' }, now), from).toBe(false);
    }
    expect(resolveRange({ from: 'now-6h', to: String(now) }, now)).toEqual(
      span('2026-01-01T06:00Z', '2026-01-01T12:00Z'),
    );
  });

  it('stays a range however far it is zoomed, and does not grow into the future', () => {
    for (const factor of [0.5, 2]) {
      let range = { from: 'now-1h', to: 'now' };
      for (let i = 0; i < 60; i++)
        range = fixedRange(zoomed(resolveRange(range, now), factor, now));
      expect(isRange(range, now)).toBe(true);
      expect(Date.parse(range.to)).toBeLessThanOrEqual(now);
    }
  });

  it('is described in the zone', () => {
    const range = { from: '2026-01-01T06:00Z', to: '2026-01-01T08:00Z' };
    expect(describeRange(range, 'Asia/Tokyo', now)).toBe('2026-01-01 15:00 – 17:00');
    expect(describeRange({ from: 'now-7200s', to: 'now' }, 'UTC', now)).toBe('Last 2 h');
  });
});
