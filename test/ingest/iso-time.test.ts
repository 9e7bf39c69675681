import fc from 'fast-check';
import moment from 'moment-timezone';
import { expect, test } from 'vitest';
import { parseIsoTime } from '../../services/iso-time.ts';

test.each([
  ['2026-03-10T08:15:00Z', '2026-03-10T08:15:00Z', 0],
  ['2026-03-10 08:15:00', '2026-03-10T08:15:00Z', 0],
  ['2026-03-10t08:15z', '2026-03-10T08:15:00Z', 0],
  ['2026-03-10', '2026-03-10T00:00:00Z', 0],
  ['2026-03-10T08:15:00.123456789Z', '2026-03-10T08:15:00.123Z', 456_789],
  ['2026-03-10T08:15:00,5Z', '2026-03-10T08:15:00.500Z', 0],
  ['2026-03-10T08:15:00.0000000019Z', '2026-03-10T08:15:00Z', 1],
  ['2026-03-10T08:15:00+05:45', '2026-03-10T02:30:00Z', 0],
  ['2026-03-10 08:15:00 -0330', '2026-03-10T11:45:00Z', 0],
  ['2026-03-10T08:15:00+01', '2026-03-10T07:15:00Z', 0],
  ['2026-03-10 08:15:00 UTC', '2026-03-10T08:15:00Z', 0],
  ['20260310T081500.25+0100', '2026-03-10T07:15:00.250Z', 0],
  ['2024-02-29T24:00:00Z', '2024-03-01T00:00:00Z', 0],
  ['0050-01-01T00:00:00.0005Z', '0050-01-01T00:00:00Z', 500_000],
])('%s is read', (text, utc, nanos) => {
  expect(parseIsoTime(text)).toEqual({ ms: Date.parse(utc), nanos });
});

test.each([
  ...['', 'yesterday', '20260310', '2026-3-10', '10/03/2026', '2026-03-10T', '2026-03-10Z'],
  ...['2026-02-29', '1900-02-29', '2026-04-31', '2026-13-01', '2026-00-10', '2026-03-00'],
  ...['2026-03-10T24:00:01', '2026-03-10T08:60', '2026-03-10T08:15:60', '2026-03-10T08:15:00.'],
  ...['2026-03-10T08:15+24:00', '2026-03-10T08:15+01:60', '2026-03-10T0815', '2026-03-10\n'],
])('%j is no time', (text) => {
  expect(parseIsoTime(text)).toBeUndefined();
});

test('a zone applies only to times without an offset', () => {
  expect(parseIsoTime('2026-07-01 12:00', 'Europe/Vienna').ms).toBe(Date.UTC(2026, 6, 1, 10));
  expect(parseIsoTime('2026-07-01 12:00Z', 'Europe/Vienna').ms).toBe(Date.UTC(2026, 6, 1, 12));
  expect(() => parseIsoTime('2026-07-01', 'Mars/Olympus')).toThrow('Mars/Olympus');
});

test('a repeated hour is its first pass, unless the second is nearer', () => {
  const read = (nearMs?) => parseIsoTime('2025-10-26 02:30', 'Europe/Vienna', nearMs).ms;
  const [first, second] = [Date.UTC(2025, 9, 26, 0, 30), Date.UTC(2025, 9, 26, 1, 30)];
  expect([read(), read(first + 900), read(second - 900)]).toEqual([first, first, second]);
});

test('wall clocks around every change agree with moment-timezone', () => {
  const zones = ['Europe/Vienna', 'America/St_Johns', 'Australia/Lord_Howe', 'Pacific/Apia'];
  const minutes = fc.integer({ min: -15 * 60, max: 15 * 60 });
  fc.assert(
    fc.property(fc.constantFrom(...zones), fc.nat(), minutes, (zone, change, offset) => {
      const changes = moment.tz.zone(zone).untils.filter((ms) => ms > 0 && ms < 3e12);
      const wall = new Date(changes[change % changes.length] + offset * 60_000);
      const text = wall.toISOString().slice(0, -1);
      expect(parseIsoTime(text, zone)).toEqual({ ms: moment.tz(text, zone).valueOf(), nanos: 0 });
    }),
    { seed: 1, numRuns: 3000 },
  );
});
