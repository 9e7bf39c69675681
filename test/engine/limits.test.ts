/** What one request can ask for. The engine runs under caps that each of them would break. */
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { INVALID, refusal } from './database.ts';
import { int, intList, list, OPCODE, parameters, RawClient, short } from './raw-client.ts';
import { sized, startCappedEngine, type CappedEngine, type Reply } from './raw-client.ts';

const MiB = 2 ** 20;
const CAPS = { memoryMiB: 1024, cpuSeconds: 60 };
const [PROTOCOL, SYNTAX, UNPREPARED] = [0x000a, 0x2000, 0x2500];

let engine: CappedEngine;
const query = (text: string, ...values: Buffer[]) => engine.client.query(text, ...values);
const times = (count: number, item: string | ((at: number) => string), between = ', ') =>
  Array.from({ length: count }, (_, at) => (typeof item === 'string' ? item : item(at))).join(
    between,
  );
const nested = (depth: number, open: string, core: string, close: string) =>
  open.repeat(depth) + core + close.repeat(depth);

function batch(count: number, text: string, values: Buffer = short(0)): Promise<Reply> {
  const statement = Buffer.concat([Buffer.from([0]), sized(text), values]);
  const statements = Array<Buffer>(count).fill(statement);
  const parts = [Buffer.from([1]), short(count), ...statements, short(1), Buffer.from([0])];
  return engine.client.request(OPCODE.batch, Buffer.concat(parts));
}

/** Two constant key columns and one sparse value in each of the others. */
function sparseFrame(rows: number, columns: number): Buffer {
  const words = [1 | (columns << 16), rows, 1, 1, 0, 0];
  for (let at = 1; at < columns; at++) words.push(3, 1, 0, 0, 0, 0);
  return Buffer.from(Uint32Array.from(words).buffer);
}

beforeAll(async () => {
  engine = await startCappedEngine(CAPS);
  await engine.client.run(
    `CREATE TYPE wide (${times(2000, (at) => `f${at} int`)})`,
    `CREATE TABLE t (p int, c int, d int, v blob, t text, n varint, x decimal, l list<int>,
       w list<frozen<wide>>, PRIMARY KEY (p, c, d))`,
    'CREATE TABLE keyed (a blob, b int, c int, v int, PRIMARY KEY ((a, b, c)))',
    'CREATE TABLE shared (p int, c int, s blob STATIC, v int, PRIMARY KEY (p, c))',
    `CREATE TABLE columns (p int PRIMARY KEY, ${times(500, (at) => `c${at} int`)})`,
    `INSERT INTO t (p, c, d, t, n) VALUES (0, 0, 0, '"', ${'9'.repeat(30_000)})`,
  );
  const rows = 'UPDATE t SET v = ? WHERE p = 1 AND c IN ? AND d = 0';
  expect(await query(rows, Buffer.alloc(MiB), intList(70))).not.toHaveProperty('code');
  await engine.client.run('FLUSH');
});
afterEach(() => engine.client.run('SELECT p FROM t WHERE p = 0'));
afterAll(() => engine.program.signal('SIGKILL'));

const ROW = 'WHERE p = 0 AND c = 0 AND d = 0';
const PAST_A_LIMIT: [string, () => Promise<Reply>, string, number?][] = [
  [
    'parentheses',
    () => query(`SELECT ${nested(1e5, '(', 'p', ')')} FROM t`),
    'deeper than 64',
    SYNTAX,
  ],
  ['lists', () => query(`SELECT ${nested(1e5, '[', 'p', ']')} FROM t`), 'deeper than 64', SYNTAX],
  ['operators', () => query(`SELECT ${times(1e5, 'p', '+')} FROM t`), 'deeper than 64', SYNTAX],
  [
    'type names',
    () => query(`CREATE TYPE z (a ${nested(1e5, 'tuple<', 'int', '>')})`),
    'deeper than 64',
    SYNTAX,
  ],
  [
    'a type',
    () => query(`CREATE TYPE z (a ${nested(33, 'tuple<', 'int', '>')})`),
    'at most 32 deep',
  ],
  [
    'nested JSON',
    () => query(`UPDATE t SET l = fromJson('${nested(1e6, '[', '1', ']')}') ${ROW}`),
    'is no int',
  ],
  ['tokens', () => query(`SELECT ${'p,'.repeat(20 * MiB)} p FROM t`), 'at most 524288 tokens'],
  ['a name', () => query(`SELECT p AS ${'a'.repeat(1025)} FROM t`), 'at most 1024 bytes'],
  [
    'relations',
    () => query(`SELECT p FROM t WHERE ${times(1e5, 'l CONTAINS 1', ' AND ')}`),
    'at most 1024 relations',
  ],
  [
    'a wide type in many literals',
    () => query(`UPDATE t SET w = [${times(5e4, '{f0: 1}')}] ${ROW}`),
    "statement's plan",
  ],
  [
    'a wide type in many selectors',
    () => query(`SELECT ${times(1e5, 'w')} FROM t`),
    "statement's plan",
  ],
  [
    'a wide type in JSON',
    () => query(`UPDATE t SET w = fromJson('[${times(2e5, '{}')}]') ${ROW}`),
    'values of one row',
  ],
  [
    'a type of many wide ones',
    () => query(`CREATE TYPE z (${times(4000, (at) => `f${at} frozen<wide>`)})`),
    'spelled out',
  ],
  [
    'a column selected many times',
    () => query(`SELECT ${times(1e4, 'v')} FROM t WHERE p = 1`),
    'values of one row',
  ],
  [
    'a column aggregated many times',
    () => query(`SELECT ${times(1e4, 'max(v)')} FROM t WHERE p = 1`),
    'values of one row',
  ],
  [
    'a column packed many times',
    () => query(`SELECT PACKED ${times(1e4, 'v')} FROM t WHERE p = 1`),
    'only once',
  ],
  [
    'escapes that double',
    () => query(`SELECT ${nested(50, 'toJson(', 't', ')')} FROM t ${ROW}`),
    'as JSON may have',
  ],
  ['an unpaged result', () => query('SELECT v FROM t WHERE p = 1'), 'ask for it in pages'],
  [
    'a long number',
    () => query(`UPDATE t SET n = ${'9'.repeat(10 * MiB)} ${ROW}`),
    'at most 16384 bytes',
  ],
  [
    'a long bound number',
    () => query(`UPDATE t SET x = ? ${ROW}`, Buffer.alloc(MiB, 1)),
    'at most 16384 bytes',
  ],
  ['a product', () => query(`SELECT ${times(60, 'n', '*')} FROM t ${ROW}`), 'at most 16384 bytes'],
  [
    'an exponent',
    () => query(`SELECT (decimal)1e2000000000 + (decimal)1 FROM t ${ROW}`),
    'exponent is past',
  ],
  [
    'elements',
    () => query(`UPDATE t SET l = ? ${ROW}`, Buffer.concat([int(4 * MiB), Buffer.alloc(16 * MiB)])),
    'at most 262144 elements',
  ],
  [
    'an IN product',
    () => query('SELECT v FROM t WHERE p = 0 AND c IN ? AND d IN ?', intList(5000), intList(5000)),
    'more than 131072 keys',
  ],
  [
    'an IN product of long keys',
    () =>
      query(
        'SELECT v FROM keyed WHERE a = ? AND b IN ? AND c IN ?',
        Buffer.alloc(60_000),
        intList(300),
        intList(300),
      ),
    'keys that the statement names',
  ],
  [
    'a value written to many rows',
    () =>
      query(
        'UPDATE t SET v = ? WHERE p IN ? AND c = 1 AND d = 1',
        Buffer.alloc(MiB),
        intList(5000),
      ),
    'would write more than',
  ],
  [
    'deletions',
    () => query('DELETE FROM t WHERE p IN ? AND c IN ?', intList(5000), intList(5000)),
    'would write more than',
  ],
  [
    'rows read before a write',
    () => query('UPDATE t SET l = l - [1] WHERE p = 1 AND c IN ? AND d = 0', intList(70)),
    'first have to read',
  ],
  [
    'a batch of IN products',
    () =>
      batch(
        500,
        `DELETE FROM t WHERE p IN () AND c IN (${times(300, String)}) AND d IN (${times(300, String)})`,
      ),
    'values of one row',
  ],
  [
    'a batch of wide plans',
    () => batch(60_000, `UPDATE t SET w = [{f0: 1}] ${ROW}`),
    'prepare its statements',
  ],
  [
    "a batch's values",
    () => batch(20, 'x', Buffer.concat([short(65_535), Buffer.alloc(4 * 65_535)])),
    'at most 1048576 values',
  ],
  [
    'gaps in a packed frame',
    () =>
      query(
        `INSERT INTO columns (p, ${times(500, (at) => `c${at}`)}) PACKED ?`,
        sparseFrame(MiB, 501),
      ),
    'at most 16777216 cells',
  ],
  [
    'a long text to prepare',
    () => engine.client.request(OPCODE.prepare, sized(`SELECT p FROM t${' '.repeat(MiB)}`)),
    'cannot be prepared',
  ],
];

test.each(PAST_A_LIMIT)(
  'past the limit, %s: refused with the cause',
  async (_, send, words, code) => {
    const reply = await send();
    expect({ code: reply.code, message: reply.message }).toMatchObject(
      refusal(code ?? INVALID, words),
    );
  },
);

test('refused writes have stored nothing', async () => {
  const { body } = await query('SELECT count(*) FROM t');
  expect(body.readBigInt64BE(body.length - 8)).toBe(71n);
});

test('a frame that is too large is refused on its header', async () => {
  const client = await RawClient.started(engine.port);
  const reply = await client.request(OPCODE.query, Buffer.alloc(0), 64 * MiB + 1);
  expect(reply).toMatchObject(refusal(PROTOCOL, 'past the limit of 67108864'));
  await client.closed;
});

test('one named value cannot stand for gigabytes', async () => {
  const text = sized(`SELECT ${times(10_000, '(blob):v')} FROM t ${ROW}`);
  const named = [short(1), Buffer.from([0x41]), short(1), short(1), Buffer.from('v')];
  const body = Buffer.concat([text, ...named, sized(Buffer.alloc(MiB))]);
  expect(await engine.client.request(OPCODE.query, body)).toMatchObject(
    refusal(INVALID, 'named values'),
  );
});

test('large requests within the limits are served, in linear time', async () => {
  const tuples = times(80_000, (at) => `(${at}, 0)`);
  await engine.client.run(
    `SELECT p FROM t WHERE p = 0 AND (c, d) IN (${tuples})`,
    `SELECT p FROM t WHERE p IN (${times(131_072, String)})`,
    `SELECT (list<int>)[${times(100_000, String)}] FROM t ${ROW}`,
  );
  for (const change of ['?', 'l - ?']) {
    const values = change === '?' ? intList(200_000) : list(Array(200_000).fill(int(-1)));
    expect(await query(`UPDATE t SET l = ${change} ${ROW}`, values)).not.toHaveProperty('code');
  }
});

test('a packed page ends early where every row repeats a large static cell', async () => {
  const rows = 'UPDATE shared SET v = 1 WHERE p = 0 AND c IN ?';
  expect(await query(rows, intList(8000))).not.toHaveProperty('code');
  await query('UPDATE shared SET s = ? WHERE p = 0', Buffer.alloc(MiB));
  const { body, message } = await query('SELECT PACKED c, s FROM shared');
  expect(message).toBeUndefined();
  expect(body.length).toBeLessThan(20 * MiB);
});

test.each([
  ['many', 17_000, (at: number) => `SELECT p FROM t WHERE p = ${at}`],
  ['large', 150, (at: number) => `SELECT ${times(20, 'w')} FROM t WHERE p = ${at}`],
])(
  '%s prepared statements push others out, which can be prepared again',
  async (_, count, text) => {
    const { client } = engine;
    const prepare = async (at: number) =>
      (await client.request(OPCODE.prepare, sized(text(at)))).body.subarray(4, 22);
    const ids = await Promise.all(Array.from({ length: count }, (_, at) => prepare(at)));
    const execute = (id: Buffer) =>
      client.request(OPCODE.execute, Buffer.concat([id, parameters([int(0)])]));
    const lost = (await Promise.all(ids.map(execute))).findIndex(({ code }) => code === UNPREPARED);
    expect(lost).not.toBe(-1);
    expect(await execute(await prepare(lost))).toMatchObject(refusal(INVALID, '0 bind markers'));
  },
);

test('a schema at its limits is read again at the next start, and cannot pass them', async () => {
  const own = await startCappedEngine(CAPS);
  onTestFinished(async () => void (await own.program.signal('SIGKILL')));
  await own.client.run('CREATE TYPE t0 (a int)');
  for (let at = 1; at < 31; at++) await own.client.run(`CREATE TYPE t${at} (a frozen<t${at - 1}>)`);
  await own.client.run('CREATE TABLE deep (p int PRIMARY KEY, v t30)');
  const deeper = await own.client.query('ALTER TYPE t0 ADD b tuple<int>');
  expect(deeper).toMatchObject(refusal(INVALID, 'at most 32 deep'));

  await own.client.run(`CREATE TYPE wide (${times(4000, (at) => `f${at} int`)})`);
  const table = `CREATE TABLE large (p int PRIMARY KEY, ${times(400, (at) => `c${at} wide`)})`;
  expect(await own.client.query(table)).toMatchObject(refusal(INVALID, 'the schema may take'));

  await own.program.signal('SIGKILL');
  const again = await startCappedEngine(CAPS, own.dataDir);
  onTestFinished(async () => void (await again.program.signal('SIGKILL')));
  await again.client.run('SELECT v FROM deep');
});
