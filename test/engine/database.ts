/** A real engine with the keyspace `k`, through the unmodified driver. */
import { readdirSync } from 'node:fs';
import { Client } from 'cassandra-driver';
import { expect, onTestFinished } from 'vitest';
import { startEngine } from '../support/engine.ts';

export const INVALID = 0x2200;
export const CONFIG = 0x2300;
export const TIME_WINDOWS = "compaction = {'class': 'TimeWindowCompactionStrategy'}";

export async function openDatabase(keyspaceOptions = '') {
  let engine = await startEngine();
  const connect = () =>
    new Client({
      contactPoints: [`127.0.0.1:${engine.port}`],
      localDataCenter: 'datacenter1',
      isMetadataSyncEnabled: false,
      encoding: { useBigIntAsLong: true },
    });
  let client = connect();
  onTestFinished(async () => {
    await client.shutdown();
    await engine.kill();
  });

  const run = (query: string, values?: unknown[], options = {}) =>
    client.execute(query, values, { prepare: values !== undefined, ...options });
  await run(`CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}
    ${keyspaceOptions}`);
  return {
    run,
    port: () => engine.port,
    batch: (queries) => client.batch(queries, { prepare: true }),
    /** Every row's values, over all pages. */
    async rows(query: string, values: unknown[] = [], fetchSize = 5000) {
      const rows = [];
      for await (const row of await run(query, values, { fetchSize })) rows.push(row.values());
      return rows;
    },
    async storage() {
      const { rows } = await run('SELECT name, value FROM system.storage');
      return Object.fromEntries(rows.map(({ name, value }) => [name, Number(value)]));
    },
    files: () => readdirSync(engine.dataDir).filter((name) => name.endsWith('.sst')),
    /** SIGKILL, so that what comes back is what the log and the files hold. */
    async crash() {
      await client.shutdown();
      await engine.kill();
      engine = await startEngine({ dataDir: engine.dataDir });
      client = connect();
    },
  };
}

export function refusal(code: number, words: string) {
  return { code, message: expect.stringContaining(words) };
}
