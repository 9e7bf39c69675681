/** An engine with a client, a table of history and an ordinary one, for the enclosing suite. */
import { Client } from 'cassandra-driver';
import { afterAll, beforeAll } from 'vitest';
import { startEngine, type TestEngine } from '../support/engine.ts';
import { parseSamples } from '../support/metrics.ts';

export const clientOf = (port: number) =>
  new Client({
    contactPoints: [`127.0.0.1:${port}`],
    localDataCenter: 'datacenter1',
    queryOptions: { prepare: true },
  });

export function useEngine() {
  let engine: TestEngine, client: Client;
  beforeAll(async () => {
    engine = await startEngine();
    client = clientOf(engine.port);
    const columns = '(id int, ts timestamp, note text, PRIMARY KEY (id, ts))';
    for (const statement of [
      "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
      `CREATE TABLE k.history ${columns} WITH compaction = {'class': 'TimeWindowCompactionStrategy'}`,
      `CREATE TABLE k.plain ${columns}`,
    ]) {
      await client.execute(statement);
    }
  });
  afterAll(async () => {
    await client.shutdown();
    await engine.kill();
  });

  const cql = (query: string, params = [], options = {}) => client.execute(query, params, options);
  return {
    cql,
    client: () => client,
    port: () => engine.port,
    /** The engine's samples, without `tidewell_engine_` before their names. */
    async metrics() {
      const { rows } = await cql('SELECT body FROM system.metrics');
      return parseSamples(rows[0].body.replaceAll('tidewell_engine_', ''));
    },
  };
}
