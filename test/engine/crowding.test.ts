/** What many requests and connections can take together, on an engine under caps. */
import { Client } from 'cassandra-driver';
import { expect, onTestFinished, test } from 'vitest';
import { refusal } from './database.ts';
import { header, intList, OPCODE, OVERLOADED, RawClient } from './raw-client.ts';
import { startCappedEngine } from './raw-client.ts';

const MiB = 2 ** 20;
const CONNECTIONS_MAX = 100;

async function start() {
  // The engine gives sockets half of its files.
  const caps = { memoryMiB: 1024, cpuSeconds: 60, files: 2 * CONNECTIONS_MAX };
  const engine = await startCappedEngine(caps);
  onTestFinished(async () => void (await engine.program.signal('SIGKILL')));
  await engine.client.run('CREATE TABLE t (p int, c int, v blob, PRIMARY KEY (p, c))');
  return engine;
}

async function inTurn<T>(count: number, make: () => Promise<T>): Promise<T[]> {
  const made = [];
  while (made.length < count) made.push(await make());
  return made;
}

/** What a new client gets for a statement: `ok`, or the error. */
async function outcome(port: number, text: string, ...values: Buffer[]): Promise<string> {
  const client = await RawClient.started(port);
  const { message = 'ok' } = await client.query(text, ...values);
  client.socket.destroy();
  return message;
}

async function driverConnects(port: number): Promise<void> {
  const driver = new Client({
    contactPoints: [`127.0.0.1:${port}`],
    localDataCenter: 'datacenter1',
  });
  await driver.execute('SELECT * FROM k.t').finally(() => driver.shutdown());
}

test('silent sockets make way, and push out no client', async () => {
  const { port, client, program } = await start();
  const silent = await inTurn(5 * CONNECTIONS_MAX, async () =>
    (await RawClient.connect(port)).listen(),
  );
  await driverConnects(port);
  await client.run('SELECT * FROM t');
  await Promise.all(silent.slice(0, 4 * CONNECTIONS_MAX).map(({ closed }) => closed));
  await program.waitFor(/closing idle or stalled connections: the engine has the 100 connections/);
});

test('a connection past the limit is refused while all are at work, and let in once they idle', async () => {
  const { port, client } = await start();
  const crowd = [client, ...(await inTurn(CONNECTIONS_MAX - 1, () => RawClient.started(port)))];
  const refusalOfNewcomer = async () => {
    await Promise.all(
      crowd
        .filter((it) => !it.socket.destroyed)
        .map((it) => it.request(OPCODE.options, Buffer.alloc(0))),
    );
    const newcomer = (await RawClient.connect(port)).listen();
    crowd.push(newcomer);
    return newcomer.request(OPCODE.options, Buffer.alloc(0));
  };
  await expect.poll(refusalOfNewcomer).toMatchObject(refusal(OVERLOADED, 'the 100 connections'));
  await expect.poll(() => driverConnects(port).then(() => 'connected', String)).toBe('connected');
});

test('half-sent frames are bounded together, and make way for whole ones', async () => {
  const { port, client } = await start();
  const part = Buffer.alloc(24 * MiB);
  await inTurn(50, async () => {
    const { socket } = await RawClient.connect(port);
    socket.write(header(OPCODE.query, 64 * MiB));
    await new Promise((resolve) => socket.write(part, resolve));
  });
  await client.run('INSERT INTO t (p, c) VALUES (0, 0)');
  const large = () => outcome(port, 'UPDATE k.t SET v = ? WHERE p = 0 AND c = 0', part);
  await expect.poll(large, { interval: 250 }).toBe('ok');
});

test('replies that are never read are bounded together, and make way', async () => {
  const { port, client, program } = await start();
  await client.query('UPDATE t SET v = ? WHERE p = 0 AND c IN ?', Buffer.alloc(MiB), intList(8));
  const read = 'SELECT v FROM k.t WHERE p = 0';
  for (const deaf of await inTurn(6, () => RawClient.started(port))) {
    deaf.stopReading();
    for (let count = 0; count < 1000; count++) void deaf.query(read);
  }
  await expect
    .poll(async () => (await outcome(port, read), program.stderr))
    .toMatch('unread replies take');
  await client.run('SELECT p FROM t');
  await expect.poll(() => outcome(port, read)).toBe('ok');
});

test('small requests that grow large are bounded together while they wait', async () => {
  const { port, client } = await start();
  const [partitions, rows] = [intList(100_000), intList(100_000)];
  // Each takes megabytes for its keys, and ten billion seeks.
  const endless = 'SELECT v FROM k.t WHERE p IN ? AND c IN ?';
  const crowd = await inTurn(8, () => RawClient.started(port));
  const first = await Promise.race(crowd.map((it) => it.query(endless, partitions, rows)));
  expect(first).toMatchObject(refusal(OVERLOADED, 'reads under way take'));
  await client.run('INSERT INTO t (p, c) VALUES (0, 0)', 'SELECT * FROM t WHERE p = 0');

  for (const { socket } of crowd) socket.resetAndDestroy();
  const modest = () => outcome(port, 'SELECT v FROM k.t WHERE p IN ?', intList(1000));
  await expect.poll(modest).toBe('ok');
});

test('a read of a system table is given up after its time', async () => {
  const { client } = await start();
  const names = `(${Array.from({ length: 30_000 }, (_, at) => `'${at}'`).join()})`;
  const text = `SELECT * FROM system_schema.tables WHERE keyspace_name IN ${names} AND table_name IN ${names}`;
  expect((await client.query(text)).message).toMatch('the page was not ready in 2 seconds');
});
