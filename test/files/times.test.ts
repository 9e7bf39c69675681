import { describe, expect, test } from 'vitest';
import { RecentTimes, REMEMBERED_TIMES_MIN } from '../../ingest/files/time/timeline.ts';
import { ENGINE_PACKED } from '../store/targets.ts';
import { lines, useImports, utc } from './rig.ts';

const { run, clean, refused } = useImports();
const table = (times: string[], header = 'time') =>
  lines(`${header};n`, ...times.map((time, at) => `${time};${at}`));
const timesOf = async (...args: Parameters<typeof clean>) =>
  (await clean(...args)).n.sort((a, b) => a[1] - b[1]).map(([time]) => time);

describe('spellings', () => {
  test.each([
    '2024-01-31T14:05:09Z',
    '2024-01-31 15:05:09 +0100 CET',
    '2024-01-31 15:05:09 CET',
    '2024/1/31 14:5:9',
    '31.01.2024 14.05.09',
    '31.01.2024, 14:05:09,000',
    '1/31/2024 2:05:09 PM',
    '01/31/2024 02:05:09 p.m.',
    '31 Jan 2024 14:05:09',
    '31-Jan-24 14:05:09',
    '31. Jänner 2024 14:05:09',
    'January 31st, 2024 at 2:05:09 pm',
    'Wed, 31 Jan 2024 14:05:09 GMT',
    '2024年1月31日 14:05:09',
    '20240131T140509',
    '20240131140509',
    '1706709909',
    '1706709909,000',
    '1706709909000000',
    '1.706709909e+12',
    '45322.586910',
  ])('%s', async (time) => {
    expect(await timesOf(table([time]))).toEqual([utc('2024-01-31 14:05:09')]);
  });

  test.each([
    ['Date;Time', '31/01/2024;14.05.00'],
    ['Uhrzeit;Datum', '14:05;31.01.2024'],
    ['date;time', '2024-01-31 00:00:00;2:05 PM'],
    ['date;time', '45322;14:05'],
    ['date;time', '20240131;1405'],
    ['date;hour;minute', '2024-01-31;14;5'],
    ['day;month;year;hour;min', '31;1;2024;14;5'],
  ])('in the columns %s: %s', async (header, time) => {
    expect(await clean(table([time], header))).toEqual({ n: [[utc('2024-01-31 14:05'), 0]] });
  });

  test('every digit is kept, at any time', async () => {
    const times = ['1901-01-01T00:00:00.123456789Z', '2999-01-01T00:00:00.000000001Z'];
    expect(await timesOf(table(times))).toEqual(times);
    expect(await timesOf(table(['1706709909.123456789', '-1.5']))).toEqual([
      '2024-01-31T14:05:09.123456789Z',
      '1969-12-31T23:59:58.500Z',
    ]);
  });

  test.each([
    ['DD/MM/YYYY HH:mm', '1/2/2024 10:00'],
    ['%m/%d/%Y %H:%M', '02/01/2024 10:00'],
    ['HH:mm DD.MM.YY', '10:00 01.02.24'],
    ['YYYY-DDDD HH', '2024-032 10'],
    ['YYYY-DD-MM HH:mm', '2024-01-02 10:00'],
  ])('timeFormat %s', async (timeFormat, time) => {
    expect(await timesOf(table([time]), { timeFormat })).toEqual([utc('2024-02-01 10:00')]);
  });

  test('timeColumn chooses among times', async () => {
    const file = table(['2024-01-01;2024-06-01'], 'time;Measured');
    expect(await timesOf(file, { timeColumn: 'measured' })).toEqual([utc('2024-06-01 00:00')]);
    expect(await refused(file, { timeColumn: 'when' })).toContain('"time", "Measured", "n"');
  });
});

describe('the order of day, month and year', () => {
  const spell = (pattern: string, ms: number) => {
    const [YYYY, MM, DD, hh] = new Date(ms).toISOString().split(/\D/);
    const parts = { YYYY, YY: YYYY.slice(2), MM, DD };
    return `${pattern.replace(/Y+|MM|DD/g, (part) => parts[part])} ${hh}:00`;
  };
  const hours = (count, step = 1) =>
    Array.from({ length: count }, (_, at) => Date.UTC(2011, 2, 4, at * step));

  describe.each(['DD/MM/YYYY', 'MM/DD/YYYY', 'DD.MM.YY', 'MM-DD-YY', 'YY-MM-DD'])('%s', (order) => {
    test.each([
      ['rising', hours(50)],
      ['newest first', hours(50).reverse()],
    ])('is found from two days of hours, %s', async (_, times) => {
      expect(await timesOf(table(times.map((ms) => spell(order, ms))))).toEqual(
        times.map((ms) => new Date(ms).toISOString()),
      );
    });
  });

  test('may show only in the last of many rows', async () => {
    const times = [...Array(6000).fill('03/12/2024 10:00'), '03/13/2024 10:00'];
    expect(await timesOf(table(times))).toEqual([utc('2024-03-12 10:00'), utc('2024-03-13 10:00')]);
  });

  test('is not turned by one mistyped date', async () => {
    const times = hours(200).map((ms) => spell('DD/MM/YYYY', ms));
    const { report } = await run(table(times.with(100, '03/31/2011 00:00')));
    expect(report).toMatchObject({ rows: 199, skipped: 1, detected: { timeFormat: 'dmy' } });
  });

  test('shows in months that run into a new year', async () => {
    const times = await timesOf(table(['01/11/2023', '01/12/2023', '01/01/2024']));
    expect(times[0]).toBe(utc('2023-11-01 00:00'));
  });

  test.each([
    [['01/02/2024 10:00', '01/02/2024 11:00']],
    [['01/02/2024', '01/03/2024', '01/04/2024']],
  ])('is not guessed for %j', async (times) => {
    expect(await refused(table(times))).toMatch(/on line 2.*timeFormat=dmy.*--time-format mdy/);
    const [first] = await timesOf(table(times), { timeFormat: 'mdy' });
    expect(first).toContain('2024-01-02');
  });

  test('does not matter on the fifth of May', async () => {
    expect(await timesOf(table(['05/05/2024 10:00']))).toEqual([utc('2024-05-05 10:00')]);
  });
});

test.each([' ', ';'])('AM and PM may have a column of their own', async (between) => {
  const times = ['12:30;AM', '1:30;PM'].map((clock) => `2024-01-31${between}${clock}`);
  expect(await timesOf(table(times, `date${between}time;half`))).toEqual(
    ['2024-01-31 00:30', '2024-01-31 13:30'].map(utc),
  );
});

describe('zones', () => {
  const inVienna = useImports(ENGINE_PACKED, 'Europe/Vienna');
  const noon = ['2024-07-01 12:00'];
  const hourOf = async (file, query?) => (await inVienna.clean(file, query)).n[0][0].slice(11, 16);

  test("a time's own comes first, then the option, the header and the setting", async () => {
    const header = 'Date Time, GMT-07:00';
    expect(await hourOf(table(['2024-07-01 12:00+01'], header), { tz: 'Asia/Tokyo' })).toBe(
      '11:00',
    );
    expect(await hourOf(table(noon, header), { tz: '+05:45' })).toBe('06:15');
    expect(await hourOf(table(noon, header))).toBe('19:00');
    expect(await hourOf(table(noon, 'time_utc'))).toBe('12:00');
    expect(await hourOf(`Time zone: America/New_York\n${table(noon)}`)).toBe('16:00');
    expect(await hourOf(table(noon))).toBe('10:00');
  });

  test('a header that leaves summer time open needs the option', async () => {
    expect(await refused(table(noon, 'Time (CET)'))).toContain('--tz');
  });

  test('a zone above the table is read, or else needs the option', async () => {
    expect(await hourOf(`site;timezone;height\nx;Asia/Tokyo;38\n\n${table(noon)}`)).toBe('03:00');
    const windows = `Time zone: W. Europe Standard Time\n${table(noon)}`;
    expect(await refused(windows)).toContain('--tz');
    expect(await hourOf(windows, { tz: 'Europe/Berlin' })).toBe('10:00');
  });

  test("a column gives each row's zone, however late it changes", async () => {
    const rows = (first, last) =>
      table(
        [...Array(500).fill(`2024-01-01 12:00;${first}`), `2024-07-01 12:00;${last}`],
        'time;timezone',
      );
    expect(await timesOf(rows('+01:00', '+02:00'))).toEqual(
      ['2024-01-01 11:00', '2024-07-01 10:00'].map(utc),
    );
    expect(await refused(rows('Europe/Vienna', 'Asia/Tokyo'))).toMatch(/line 502.*--tz/);
  });

  const autumn = (clocks: string) => clocks.split(' ').map((clock) => `2026-10-25 ${clock}`);
  test.each([
    ['01:00 02:00 02:00 03:00', '23:00 00:00 01:00 02:00'],
    ['02:00 02:30 02:00 02:30 03:00', '00:00 00:30 01:00 01:30 02:00'],
    ['03:00 02:30 02:00 02:30 02:00 01:30', '02:00 01:30 01:00 00:30 00:00 23:30'],
    ['01:58 02:41 02:07 02:55', '23:58 00:41 01:07 01:55'],
  ])('both passes of %s are kept', async (clocks, expected) => {
    const { report, stored } = await inVienna.run(table(autumn(clocks)));
    const times = stored.n.sort((a, b) => a[1] - b[1]).map(([time]) => time.slice(11, 16));
    expect([times.join(' '), report.repeated]).toEqual([expected, 0]);
  });

  test('each sensor of a long file passes the hour twice', async () => {
    const rows = autumn('01:00 02:00 02:00').flatMap((time) => [`a,${time},1`, `b,${time},2`]);
    const { a, b } = await inVienna.clean(lines('sensor,time,value', ...rows));
    const times = ['2026-10-24 23:00', '2026-10-25 00:00', '2026-10-25 01:00'].map(utc);
    expect([a, b]).toEqual([1, 2].map((value) => times.map((time) => [time, value])));
  });

  test('a doubled row in that hour is no second pass', async () => {
    const { report } = await inVienna.run(table(autumn('02:00 02:10 02:10 02:20')));
    expect(report).toMatchObject({ repeated: 1, last: utc('2026-10-25 00:20') });
  });

  test('a time that the clocks skip is pointed out', async () => {
    const { report } = await inVienna.run(table(['2026-03-29 01:30', '2026-03-29 02:30']));
    expect(report.notes).toEqual([expect.stringContaining('skip "2026-03-29 02:30" on line 3')]);
  });
});

describe('other repeated times', () => {
  test('overwrite and are counted; late ones are not', async () => {
    const clocks = ['02:00', '02:30', '02:00', '02:15', '02:30', '02:30'];
    const { report, stored } = await run(table(clocks.map((clock) => `2026-10-25 ${clock}`)));
    expect(stored.n.map(([, value]) => value)).toEqual([2, 3, 5]);
    expect(report).toMatchObject({ rows: 6, repeated: 3 });
    expect(report.notes).toEqual(
      ['on line 4', '--device-column'].map((text) => expect.stringContaining(text)),
    );
  });

  test('are found as far back as promised, and beyond that the count is marked', () => {
    const recent = new RecentTimes();
    const count = 2 * REMEMBERED_TIMES_MIN + 10;
    let repeats = 0;
    for (let ms = 0; ms < count; ms++) repeats += Number(recent.add(0, ms, 0, false));
    expect(repeats).toBe(0);
    expect(recent.add(0, count - REMEMBERED_TIMES_MIN, 0, false)).toBe(true);
    expect([recent.add(0, 0, 0, false), recent.mayHaveMissed]).toEqual([false, true]);
  });
});
