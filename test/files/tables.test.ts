import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { lines, useImports, utc } from './rig.ts';

const { run, clean, refused, stored, units, api } = useImports();
const [A, B] = ['2024-01-31 10:00:00', '2024-01-31 10:10:00'];
const pairs = (first, second) => [
  [utc(A), first],
  [utc(B), second],
];
const PLAIN = lines('time,Außen,flow', `${A},-21.5,1360`, `${B},22,955.25`);
const READINGS = { Außen: pairs(-21.5, 22), flow: pairs(1360, 955.25) };
const ROWS = PLAIN.slice(PLAIN.indexOf('\n') + 1);
const GERMAN = PLAIN.replaceAll(',', ';').replaceAll('.', ',');

describe('one table, however it was saved', () => {
  test.each(
    Object.entries({
      plain: PLAIN,
      'Windows line ends and a byte order mark': `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`,
      'old Mac line ends': PLAIN.replaceAll('\n', '\r'),
      'no last line end': PLAIN.trimEnd(),
      tabs: PLAIN.replaceAll(',', '\t'),
      bars: PLAIN.replaceAll(',', '|'),
      'spaces around the cells': PLAIN.replaceAll(',', ' , '),
      'semicolons and decimal commas': GERMAN,
      'decimal commas in quotes': GERMAN.replace(/[^;\n]+/g, '"$&"').replaceAll(';', ','),
      "Excel's separator line": `sep=;\n${GERMAN}`,
      'thousands points': GERMAN.replace('1360', '1.360'),
      'thousands commas': PLAIN.replace('1360', '"1,360"'),
      'thousands spaces': GERMAN.replace('1360', '1\u00a0360,0'),
      'a typographic minus': PLAIN.replace('-21', '−21'),
      "an accountant's minus": PLAIN.replace('-21.5', '(21.5)'),
      'a minus behind': PLAIN.replace('-21.5', '21.5-'),
      exponents: PLAIN.replace('1360', '1.36E+03'),
      'full-width digits': PLAIN.replace(',22,', ',２２,'),
      'UTF-16': Buffer.from(`\ufeff${PLAIN}`, 'utf16le'),
      'UTF-16, big-endian and unmarked': Buffer.from(PLAIN, 'utf16le').swap16(),
      'Windows-1252': Buffer.from(PLAIN, 'latin1'),
      gzip: gzipSync(PLAIN),
      'gzip in two parts': Buffer.concat([gzipSync(PLAIN.slice(0, 30)), gzipSync(PLAIN.slice(30))]),
      titles: `Boiler house, line 2\n\nSerial,1234\nExported,2024-02-01 08:00\n${PLAIN}`,
      'a group row': `,Sensors,Sensors\n${PLAIN}`,
      'a unit row': `time,Außen,flow\nyyyy-mm-dd,°C,l/min\n${ROWS}`,
      'empty rows and columns': `${PLAIN.replaceAll('\n', ',,\n \n')},,,,\n\x1a`,
      'a header one column short': `time,Außen,flow\n${ROWS.replace(/^(?=.)/gm, (_, at) => `"${at}",`)}`,
      'a separator after each row but the header': `time,Außen,flow\n${ROWS.replaceAll('\n', ',\n')}`,
      'row numbers': lines('#,time,Außen,flow', `1,${A},-21.5,1360`, `2,${B},22,955.25`),
      'the time last': lines('flow,Außen,time', `1360,-21.5,${A}`, `955.25,22,${B}`),
      'a second header in another order': lines(
        ...['Boiler', 'time,Außen,flow', `${A},-21.5,1360`],
        ...['Boiler', 'flow,time,Außen', `955.25,${B},22`],
      ),
      NDJSON: lines(
        `{"time":"${A}","Außen":-21.5,"flow":1360}`,
        `{"flow":955.25,"ts":${Date.parse(utc(B))},"Außen":22,"gap":null}`,
      ),
    }),
  )('%s', async (_, file) => expect(await clean(file)).toEqual(READINGS));

  test('Windows-1252 has a euro sign, also far into a file', async () => {
    const rows = `${A},x\n`.repeat(5000);
    const { report, stored } = await run(Buffer.from(`time,note\n${rows}${B},5 \x80\n`, 'latin1'));
    expect(stored).toEqual({ note: pairs('x', '5 €') });
    expect(report.detected.encoding).toBe('windows-1252');
  });

  test('one damaged line leaves the names of a UTF-8 file alone', async () => {
    const file = Buffer.concat([Buffer.from(PLAIN), Buffer.from([0xff, 0xff, 10])]);
    const { report, stored } = await run(file);
    expect(stored).toEqual(READINGS);
    expect(report.skippedRows).toEqual([{ line: 4, cause: '"ÿÿ" is not a time' }]);
  });

  test('another code page must be named', async () => {
    const file = Buffer.from(`time,\xe2\xeb\xe0\xe3\xe0\n${A},1\n${B},2\n`, 'latin1');
    expect(await refused(file)).toContain('--encoding');
    expect(await clean(file, { encoding: 'windows-1251' })).toEqual({ влага: pairs(1, 2) });
  });
});

describe('values', () => {
  test('keep their type, and gaps are left out', async () => {
    const gaps = ['', 'NA', '"NAN"', 'nan', 'n/a', '#DIV/0!', '-Inf', 'null', '-'];
    const kept = [
      '9007199254740993',
      'TRUE',
      'FAULT',
      '-0',
      '"0123.50"',
      '1',
      '2',
      '3',
      '10.0.0.1',
    ];
    const rows = [...gaps, ...kept].map((cell, at) => `${1700000000 + at},${cell}`);
    const { report, stored } = await run(lines('ts,x', ...rows));
    const values = [9007199254740993n, true, 'FAULT', -0, 123.5, 1, 2, 3, '10.0.0.1'];
    expect(stored.x.map(([, value]) => value)).toEqual(values);
    expect(report).toMatchObject({ rows: 18, readings: 9, skipped: 0 });
    expect(report.notes.join()).toContain('"FAULT" on line 13');
  });

  test('1,360 is refused until the decimal mark is named', async () => {
    const file = lines('time;flow', `${A};1,360`, `${B};955`);
    expect(await refused(file)).toMatch(/1,360 on line 2.*--decimal point/);
    expect(await clean(file, { decimal: 'point' })).toEqual({ flow: pairs(1360, 955) });
    expect(await clean(file, { decimal: 'comma' })).toEqual({ flow: pairs(1.36, 955) });
  });

  test('a column of nothing but 1,360 and 955 is in doubt, even beside decimal commas', async () => {
    const file = lines('time;t;flow', `${A};2,5;1,360`, `${B};2;955`);
    expect(await refused(file)).toContain('--decimal');
  });

  test('units come from a unit row, a name or the cells', async () => {
    const header = 'time,a,"Temp, °F (S/N: 1)",b [kWh],CO(GT),rh';
    const { device, stored } = await run(lines(header, ',[bar],,,,', `${A},1,2,3,4,55 %`));
    expect(stored.rh).toEqual([[utc(A), 55]]);
    const named = { 'Temp, °F (S/N: 1)': '°F', 'b [kWh]': 'kWh' };
    expect(await units(device)).toEqual({ a: 'bar', rh: '%', ...named });
  });

  test('columns without a name, or with the same, stay apart', async () => {
    expect(Object.keys(await clean(lines('time,t,t,', `${A},1,2,3`)))).toEqual([
      'column 4',
      't',
      't (column 3)',
    ]);
    expect(await clean(lines(`${A},1`, `${B},2`))).toEqual({ value: pairs(1, 2) });
  });

  test.each([
    [
      'dates in the titles',
      lines('Logger,X', `Start,${A}`, 'No,When,x', `1,${A},5`, `2,${B},6`),
      'x',
    ],
    ['a wordy title', lines('Site,North', 't,V', `${A},5`, `${B},6`), 'V'],
    ['numbers as names', lines('when,0.5', `${A},5`, `${B},6`), '0.5'],
    ['an epoch number', lines('kWh,unix', '5,1706695200', '6,1706695800'), 'kWh'],
  ])('the header is found beside %s', async (_, file, sensor) => {
    expect(await clean(file)).toEqual({ [sensor]: pairs(5, 6) });
  });

  test('readings above the header are reported', async () => {
    const { report } = await run(lines(`${A},1`, 'time,x', `${B},2`));
    expect(report.skippedRows).toEqual([{ line: 1, cause: 'it stands above the header' }]);
  });

  test('a first row with a broken time is no unit row', async () => {
    const { report } = await run(lines('time,door', 'garbled,OPEN', `${A},SHUT`));
    expect(report).toMatchObject({ rows: 1, skippedRows: [{ line: 2 }] });
  });

  test('a sensor that counts is no row number', async () => {
    expect(await clean(lines('time,No.,parts', `${A},1,1`, `${B},2,2`))).toEqual({
      parts: pairs(1, 2),
    });
  });
});

describe('kinds of file', () => {
  test('Campbell Scientific', async () => {
    const file = lines(
      '"TOA5","1","CR1000","1","Std.05","CPU:a.CR1","44","Table"',
      ...['# a remark', '"TIMESTAMP","RECORD","Batt"', '"TS","RN","Volts"', '"","","Smp"'],
      ...[`"${A}",7,12.5`, `"${B}",0,12.25`],
    );
    const { device, stored, report } = await run(file);
    expect(stored).toEqual({ Batt: pairs(12.5, 12.25) });
    expect(await units(device)).toEqual({ Batt: 'Volts' });
    expect(report).toMatchObject({ skipped: 0, detected: { ignoredColumns: ['RECORD'] } });
  });

  test('a long file names its devices and sensors', async () => {
    const rows = [
      `oven,t,${A},1,°C`,
      `oven,door,${A},OPEN,`,
      `kiln,t,${A},3,K`,
      `oven,t,${B},2,°C`,
    ];
    const { report } = await run(lines('device,sensor,time,value,unit', ...rows));
    expect(await stored('oven')).toEqual({ t: pairs(1, 2), door: [[utc(A), 'OPEN']] });
    expect(await units('kiln')).toEqual({ t: 'K' });
    expect(report).toMatchObject({ repeated: 0, sensors: 3, devices: ['oven', 'kiln'] });
    expect(report.notes.join()).toContain('names its own devices');
  });

  test('a column can be named as the device', async () => {
    await run(lines('time,site,t', `${A},north,1`, `${A},south,2`), { deviceColumn: 'site' });
    expect(await stored('south')).toEqual({ t: [[utc(A), 2]] });
  });

  test('Home Assistant', async () => {
    const file = lines(
      'entity_id,state,last_changed,current_temperature',
      ...[`sensor.power,1.234,${utc(A)}`, `sensor.power,unavailable,${utc(B)}`],
      `climate.hall,heat,${utc(A)},19.5`,
    );
    expect(await clean(file)).toEqual({
      'sensor.power': pairs(1.234, 'unavailable'),
      'climate.hall': [[utc(A), 'heat']],
      'climate.hall.current_temperature': [[utc(A), 19.5]],
    });
  });

  test("InfluxDB's annotated CSV meets line protocol in one device", async () => {
    const range = '2020-01-01T00:00:00Z,2030-01-01T00:00:00Z';
    const times = 'dateTime:RFC3339,'.repeat(3);
    const table = (type, tags, row) => [
      '#group,false,false,true,true,false,false,true,true,true,true',
      `#datatype,string,long,${times}${type},string,string,string,string`,
      '#default,_result,,,,,,,,,',
      `,result,table,_start,_stop,_time,_value,_field,_measurement,${tags}`,
      `,,0,${range},${utc(A)},${row}`,
      '',
    ];
    const file = lines(
      ...table('double', 'site,line', '1.5,t,press,a b,2'),
      ...table('string', 'line,site', '007,job,press,2,a b'),
    );
    expect((await run(file)).report).toMatchObject({ readings: 2, skipped: 0 });
    await run(`press,site=a\\ b,line=2 t=2,job="two\nlines" ${Date.parse(utc(B))}000000\n`);
    const device = 'press,line=2,site=a\\ b';
    expect(await stored(device)).toEqual({ t: pairs(1.5, 2), job: pairs('007', 'two\nlines') });
    expect((await api.store.findDevice(device)).tags).toEqual(['line=2', 'site=a b']);
  });

  test("InfluxDB 1's CSV", async () => {
    await run(lines('name,tags,time,load', 'cpu,"z=1,host=a",1706695200000000001,0.5'));
    expect(await stored('cpu,host=a,z=1')).toEqual({
      load: [['2024-01-31T10:00:00.000000001Z', 0.5]],
    });
  });

  test("a spreadsheet's copy of that has its thousands points", async () => {
    await run(lines('name;time;load', `mill;${A};1.360`, `mill;${B};1.500,5`));
    expect(await stored('mill')).toEqual({ load: pairs(1360, 1500.5) });
  });

  test('a hexadecimal id is no number with an exponent', async () => {
    const file = lines('time,eui,x', `${A},0080000012e00042,1e3`, `${B},7076123456e00001,0e0`);
    expect(await clean(file)).toEqual({
      eui: pairs('0080000012e00042', '7076123456e00001'),
      x: pairs(1000, 0),
    });
  });

  test('a second column of times is pointed out', async () => {
    const { report } = await run(lines('a Time,a,b Time,b', `${A},1,${B},2`));
    expect(report.notes).toEqual([expect.stringContaining('"b Time" holds times too')]);
  });

  test('line protocol skips what it cannot read, and goes on after an open string', async () => {
    const rows = ['# DDL', 'CREATE DATABASE x', 'lp v=1 1', 'lp v=2', 'lp s="open 3', 'lp v=4i 4'];
    const { report } = await run(lines(...rows), { timeFormat: 's' });
    expect(report.skippedRows).toEqual([
      { line: 4, cause: 'it has no time' },
      { line: 5, cause: 'a string is not closed' },
    ]);
    expect((await stored('lp')).v).toEqual([
      [utc('1970-01-01 00:00:01'), 1],
      [utc('1970-01-01 00:00:04'), 4],
    ]);
  });

  test('NDJSON is flattened, and a broken line is skipped', async () => {
    const { report, stored } = await run(
      lines(`{"at":"${A}","a":{"b":["1"]}}`, '{"at":', '{"x":1}'),
    );
    expect(stored).toEqual({ 'a.b.0': [[utc(A), '1']] });
    expect(report.skippedRows).toEqual([
      { line: 2, cause: expect.stringContaining('broken JSON') },
      { line: 3, cause: 'it has no time' },
    ]);
  });
});

describe('bad input', () => {
  test('skipped rows come with line and cause, and cost no other row', async () => {
    const rows = [`"${A}",1,"two\nlines"`, '"2024-01-31 10:0', `"${B}",2,x`, 'Total,3,', ',4,'];
    const more = ['2024-02-30 00:00,5,', '2024-02-01 00:00,6,5,x', '2024-02-02 00:00,7'];
    const { report, stored } = await run(['time,a,b', ...rows, ...more].join('\n'));
    expect(stored).toEqual({ a: pairs(1, 2), b: pairs('two\nlines', 'x') });
    expect(report).toMatchObject({ rows: 2, skipped: 6 });
    expect(report.skippedRows.map(({ line, cause }) => `${line} ${cause}`)).toEqual([
      '4 a quote is not closed',
      '6 "Total" is not a time',
      '7 it has no time',
      '8 "2024-02-30 00:00" is no real date in the order ymd',
      '9 it has 4 cells, and the header has 3: a decimal comma needs quotes',
      '10 the file is cut short: it has 2 cells, and the header has 3',
    ]);
  });

  test('only the first hundred are listed', async () => {
    const { report } = await run(PLAIN + 'x,1,2\n'.repeat(150));
    expect([report.rows, report.skipped, report.skippedRows.length]).toEqual([2, 150, 100]);
  });

  test.each([
    ['', 'empty'],
    ['time,a\n', 'no row'],
    ['just words\n', 'no comma'],
    ['a,b\n1,2\n3,4\n', '--time-column'],
    ['time,a\n0.1,2\n0.2,4\n', 'too small to be dates'],
    ['time,a\n10:00,2\n10:01,4\n', '--time-format'],
    ['ts,a\n1.70669E+12,2\n1.70669E+12,4\n', 'lost digits'],
    [`time,a\n${A},NA\n`, 'every value is a gap'],
    [`time,a\n${A},21,5\n${B},21,6\n`, 'decimal comma'],
    [`time,${'x'.repeat(2000)}\n${A},1\n`, 'longer than 1024 bytes'],
    [`[\n {\n  "ts": "${A}"\n }\n]`, 'an object a line'],
    [`time,a,b\n${A},1,2\ntimestamp,b,a\n${B},2,1\n`, 'line 3 is a header'],
    [`"Time, GMT 08:00",a\n${A},1\n`, '--tz'],
    [`time${',a'.repeat(10_000)}\n${A}${',1'.repeat(10_000)}\n`, 'more than 10000 columns'],
    ['<html><body>Sign in</body></html>', 'HTML'],
    [Buffer.from('PK\x03\x04\x14\x00'), '.xlsx'],
    [Buffer.from([1, 2, 3, 4, 5, 200, 201]), 'not text'],
    [gzipSync(PLAIN + ROWS.repeat(9000)).subarray(0, -20), 'cut short'],
    [gzipSync(PLAIN + ROWS.repeat(1500) + 'x'.repeat(9 * 2 ** 20)), 'line 3004 is longer'],
  ])('file %# is refused, and nothing is stored', async (file, cause) => {
    expect(await refused(file)).toContain(cause);
  });
});
