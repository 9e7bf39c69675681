/**
 * After a repair has set damaged parts aside, readings may be intact and yet out of reach, because a
 * row that leads to them is gone. This writes again whatever the remaining rows imply.
 */
import { readDevices, readSensors, type SensorName } from './catalogue.ts';
import { concurrently } from './concurrently.ts';
import type { StoreContext } from './context.ts';
import { StoreSetupError } from './errors.ts';
import { bucketOf, DEAD_LETTERS_ID, shelfOf } from './keys.ts';
import type { Row } from './session.ts';

const ROWS_PER_PAGE = 2000;
const WRITES_IN_FLIGHT_MAX = 64;

/** Ids are in hex. */
export interface Mending {
  /** The sensors that were asked for, by id, as far as the registry still has them. */
  readonly names: Map<string, SensorName>;
  readonly indexRows: number;
  readonly deviceRows: number;
  /** Sensors with readings and no name. An id is a hash of the name, so only its device knows it. */
  readonly namelessIds: string[];
}

const hexOf = (uuid: unknown): string => String(uuid).replaceAll('-', '');

async function* scan(context: StoreContext, select: string, table: string): AsyncGenerator<Row> {
  const { session, server } = context;
  const query = `SELECT ${select} FROM ${session.table(table)}${server.bypassCache}`;
  for await (const rows of session.pages(query, [], ROWS_PER_PAGE)) yield* rows;
}

/** Facts that were lost are made anew from the settings, which must then be what they were. */
async function checkBucketWidth(context: StoreContext): Promise<void> {
  for await (const row of scan(context, 'bucket, ts', 'readings')) {
    if (bucketOf(Number(row.ts), context.layout.bucketMs) === Number(row.bucket)) return;
    throw new StoreSetupError(
      "the record of the buckets' width was lost: set bucket_ms in the table schema_facts to the TIDEWELL_CQL_BUCKET of the first start",
    );
  }
}

/** Gives the number of rows added, and every id that has readings. */
async function mendIndex(context: StoreContext): Promise<[number, Set<string>]> {
  const { session } = context;
  const ids = new Set<string>();
  const missing = new Set<string>();
  for await (const row of scan(context, 'DISTINCT sensor_id, bucket', 'readings')) {
    ids.add(hexOf(row.sensor_id));
    missing.add(`${hexOf(row.sensor_id)} ${row.bucket}`);
  }
  for await (const row of scan(context, 'DISTINCT bucket', 'dead_letters')) {
    missing.add(`${DEAD_LETTERS_ID.toString('hex')} ${row.bucket}`);
  }
  for await (const row of scan(context, 'series_id, bucket', 'buckets')) {
    missing.delete(`${hexOf(row.series_id)} ${row.bucket}`);
  }
  const query = `INSERT INTO ${session.table('buckets')} (series_id, bucket) VALUES (?, ?)`;
  await concurrently([...missing], WRITES_IN_FLIGHT_MAX, (key) => {
    const [id, bucket] = key.split(' ');
    return session.write([{ query, params: [Buffer.from(id!, 'hex'), BigInt(bucket!)] }]);
  });
  return [missing.size, ids];
}

export async function mend(context: StoreContext, wanted: ReadonlySet<string>): Promise<Mending> {
  const { session, layout, editLog } = context;
  await checkBucketWidth(context);
  const [indexRows, nameless] = await mendIndex(context);
  const names = new Map<string, SensorName>();
  const unlisted = new Set<string>();
  for await (const page of readSensors(context, { pageRows: ROWS_PER_PAGE })) {
    for (const { id, device, sensor } of page) {
      const hex = id.toString('hex');
      nameless.delete(hex);
      if (wanted.has(hex)) names.set(hex, { device, sensor });
      unlisted.add(device);
    }
  }
  for await (const page of readDevices(context, { pageRows: ROWS_PER_PAGE })) {
    for (const { device } of page) unlisted.delete(device);
  }
  const query = `INSERT INTO ${session.table('devices')} (shelf, device, generation) VALUES (?, ?, ?)`;
  await concurrently([...unlisted], WRITES_IN_FLIGHT_MAX, (device) =>
    session.write([
      {
        query,
        params: [shelfOf(device, layout.shelves), device, editLog.generations.floor(device)],
      },
    ]),
  );
  return { names, indexRows, deviceRows: unlisted.size, namelessIds: [...nameless] };
}
