/**
 * A classic IoT writer for Cassandra or ScyllaDB, with nothing of Tidewell's in it: three sensors
 * are read every second, and their measurements stored in one batch every five. Ctrl-C ends it.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import cassandra from 'cassandra-driver';
import casual from 'casual';
import dotenv from 'dotenv';

const MEASURE_EVERY_MS = 1000;
const MEASURES_PER_BATCH = 5;

const INSERT_SENSOR = 'INSERT INTO sensor (sensor_id, type) VALUES (:sensor_id, :type)';
const INSERT_MEASUREMENT =
  'INSERT INTO measurement (sensor_id, ts, value) VALUES (:sensor_id, :ts, :value)';

// The file wins over the environment, where many systems set a USERNAME of their own.
dotenv.config({ quiet: true, override: true });
const {
  NODE_1 = '127.0.0.1:9042',
  USERNAME = 'cassandra',
  PASSWORD = 'cassandra',
  DATA_CENTER = 'datacenter1',
  KEYSPACE = 'iot',
} = process.env;

const sensors = [
  { type: 'temperature', low: 15, high: 35 },
  { type: 'humidity', low: 20, high: 80 },
  { type: 'pressure', low: 950, high: 1050 },
].map((sensor) => ({ ...sensor, id: cassandra.types.Uuid.random() }));

/** @param {cassandra.Client} client */
async function createSchema(client) {
  // Names cannot be bound to markers, so they are checked or quoted.
  if (!/^\w+$/.test(KEYSPACE)) throw new Error('KEYSPACE takes letters, digits and underscores');
  const dataCenter = DATA_CENTER.replaceAll("'", "''");
  await client.execute(`
    CREATE KEYSPACE IF NOT EXISTS ${KEYSPACE}
    WITH replication = {'class': 'NetworkTopologyStrategy', '${dataCenter}': 3}`);
  await client.execute(`USE ${KEYSPACE}`);
  await client.execute('CREATE TABLE IF NOT EXISTS sensor (sensor_id uuid PRIMARY KEY, type text)');
  await client.execute(`
    CREATE TABLE IF NOT EXISTS measurement (
      sensor_id uuid, ts timestamp, value float, PRIMARY KEY (sensor_id, ts)
    ) WITH compaction = {'class': 'TimeWindowCompactionStrategy'}`);
}

/**
 * Five seconds of measurements, or fewer if it is stopped.
 * @param {AbortSignal} stop
 */
async function measure(stop) {
  const measurements = [];
  for (let count = 0; count < MEASURES_PER_BATCH && !stop.aborted; count++) {
    // Waiting for the clock's next second keeps the time that a batch takes from adding up.
    await sleep(MEASURE_EVERY_MS - (Date.now() % MEASURE_EVERY_MS) + 1);
    const ts = new Date();
    for (const { id, low, high } of sensors) {
      measurements.push({ sensor_id: id, ts, value: casual.double(low, high) });
    }
  }
  return measurements;
}

const client = new cassandra.Client({
  contactPoints: [NODE_1],
  localDataCenter: DATA_CENTER,
  authProvider: new cassandra.auth.PlainTextAuthProvider(USERNAME, PASSWORD),
  // A quorum of three replicas takes two nodes; this level also works where there is only one.
  queryOptions: { consistency: cassandra.types.consistencies.localOne },
});
const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());

try {
  await createSchema(client);
  for (const { id, type } of sensors) {
    await client.execute(INSERT_SENSOR, { sensor_id: id, type }, { prepare: true });
    console.log(`sensor ${id} measures ${type}`);
  }
  while (!stop.signal.aborted) {
    const measurements = await measure(stop.signal);
    const queries = measurements.map((params) => ({ query: INSERT_MEASUREMENT, params }));
    await client.batch(queries, { prepare: true });
    console.log(`stored ${queries.length} measurements`);
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  // A client that failed while connecting keeps a socket open, even after shutdown().
  process.exit(1);
}
await client.shutdown();
