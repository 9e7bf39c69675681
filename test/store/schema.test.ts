import { describe, expect, test } from 'vitest';
import { SCHEMA_VERSION } from '../../services/store/schema.ts';
import { openStore, StoreSetupError, StoreUnavailableError } from '../../services/store/store.ts';
import { freePort } from '../support/ports.ts';
import { CLUSTERS, DAY_MS, ENGINE_PACKED, newKeyspace, read, reading } from './targets.ts';
import { storeOptions, T0, useDatabase, write } from './targets.ts';

describe.each([ENGINE_PACKED, ...CLUSTERS])('the schema on $name', (target) => {
  const database = useDatabase(target);
  const where = (name) => `WHERE scope = 'schema' AND name = '${name}'`;
  const fact = async (keyspace, name) => {
    const { rows } = await database.cql(
      `SELECT value FROM ${keyspace}.schema_facts ${where(name)}`,
    );
    return Number(rows[0].value);
  };
  const setVersion = (version) =>
    database.cql(
      `UPDATE ${database.keyspace}.schema_facts SET value = ${version} ${where('version')}`,
    );

  test('the path and the bucket width suit the database', async () => {
    const store = await database.open({ path: undefined });
    expect(store.path).toBe(target.path);
    expect(await fact(database.keyspace, 'bucket_ms')).toBe(
      target.engine ? 3_650 * DAY_MS : DAY_MS,
    );
    await store.ping();
  });

  test('the bucket width is fixed when the keyspace is made', async () => {
    const keyspace = newKeyspace();
    await write(await database.open({ keyspace, bucketMs: 60_000 }), 'd', 's', [reading(T0, 1)]);
    const reopened = await database.open({ keyspace, bucketMs: DAY_MS });
    expect(await fact(keyspace, 'bucket_ms')).toBe(60_000);
    const range = { from: { ms: T0, nanos: 0 }, to: { ms: T0 + 1, nanos: 0 } };
    expect(await read(reopened, 'd', 's', range)).toEqual([reading(T0, 1)]);
  });

  test('a migration that was cut short is finished, and keeps the data', async () => {
    await write(await database.open(), 'd', 's', [reading(T0, 1)]);
    await database.cql(`DROP TABLE ${database.keyspace}.dead_letters`, [], { prepare: false });
    await setVersion(0);
    expect(await read(await database.open(), 'd', 's')).toEqual([reading(T0, 1)]);
    expect(await fact(database.keyspace, 'version')).toBe(SCHEMA_VERSION);
    expect((await database.cql(`SELECT id FROM ${database.keyspace}.dead_letters`)).rows).toEqual(
      [],
    );
  });

  test('a newer schema is refused by name', async () => {
    await database.open();
    await setVersion(SCHEMA_VERSION + 1);
    await expect(database.open()).rejects.toThrow(
      `keyspace ${database.keyspace} has schema version ${SCHEMA_VERSION + 1}`,
    );
    await setVersion(SCHEMA_VERSION);
  });

  test('a wrong data centre is named, with its setting', async () => {
    await expect(database.open({ datacenter: 'moon' })).rejects.toThrow(/moon.*CQL_DATACENTER/);
  });
});

test('a keyspace name cannot carry CQL', async () => {
  const options = storeOptions(`127.0.0.1:${await freePort()}`, { keyspace: 'a"; DROP' });
  await expect(openStore(options)).rejects.toThrow(StoreSetupError);
});

test('a database that is not there is named', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const error = await openStore(storeOptions(address)).catch((error) => error);
  expect(error).toBeInstanceOf(StoreUnavailableError);
  expect(error.message).toContain(`cannot connect to the store at ${address}`);
});
