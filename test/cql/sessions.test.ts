/** The engine in sessions that last: see sessions.ts. */
import { Client } from 'cassandra-driver';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startEngine } from '../support/engine.ts';
import { openEngine } from './server.ts';
import { testSessions } from './sessions.ts';

testSessions(openEngine);

test('a client that outlives the engine prepares its statements again', async () => {
  let engine = await startEngine();
  const client = new Client({
    contactPoints: [`127.0.0.1:${engine.port}`],
    localDataCenter: 'datacenter1',
    isMetadataSyncEnabled: false,
    // So that it is the engine's UNPREPARED answer that makes the driver prepare again.
    rePrepareOnUp: false,
  });
  onTestFinished(() => client.shutdown().then(() => engine.kill()));
  await client.execute(
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
  );
  await client.execute('CREATE TABLE k.t (k int PRIMARY KEY)');
  await client.execute('INSERT INTO k.t (k) VALUES (7)');
  const read = () => client.execute('SELECT k FROM k.t WHERE k = ?', [7], { prepare: true });
  await read();

  await engine.kill();
  engine = await startEngine({ dataDir: engine.dataDir, port: engine.port });
  const { rows } = await vi.waitFor(read, { timeout: 30_000, interval: 200 });
  expect(rows.map((row) => row[0].readInt32BE())).toEqual([7]);
});
