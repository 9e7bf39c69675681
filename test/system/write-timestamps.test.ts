import { expect, test } from 'vitest';
import { CLUSTERS, DAY_MS, read, reading, T0, useDatabase, write } from '../store/targets.ts';

if (CLUSTERS.length === 0)
  throw new Error('set TEST_CASSANDRA to the host:port of a Cassandra node');
const database = useDatabase(CLUSTERS[0]);

test("a new write wins after the cluster's own clock has gone back by a year", async () => {
  const before = await database.open();
  await write(before, 'd', 's', [reading(T0, 1)]);
  const { id } = await before.findSensor('d', 's');
  await before.close();
  // A commit as it would have been stamped then: its mark first, and its reading a moment later.
  const micros = 1000 * (Date.now() + 365 * DAY_MS);
  const { keyspace, cql } = database;
  await cql(
    `UPDATE ${keyspace}.clock_marks USING TIMESTAMP ${micros} SET leap_ms = 0 WHERE shelf = 0 AND host = '*'`,
  );
  await cql(
    `UPDATE ${keyspace}.readings USING TIMESTAMP ${micros + 900_000} SET num = 2 ` +
      `WHERE sensor_id = ? AND bucket = ${T0 / DAY_MS} AND ts = ${T0} AND nanos = 0`,
    [id],
  );

  const after = await database.open();
  expect(await read(after, 'd', 's')).toEqual([reading(T0, 2)]);
  await write(after, 'd', 's', [reading(T0, 3)]);
  expect(await read(after, 'd', 's')).toEqual([reading(T0, 3)]);
});
