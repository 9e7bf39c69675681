/**
 * Reads the registry's tables. Lists come in the order of their names' UTF-8 bytes.
 *
 * Each table is spread over a fixed number of partitions, its shelves, so that on a cluster no node
 * takes every device's writes. A list merges them.
 */
import type cassandra from 'cassandra-driver';
import type { ValueKind } from '../reading.ts';
import type { StoreContext } from './context.ts';
import { shelfOf } from './keys.ts';
import { WRITE_OPTIONS, type Row } from './session.ts';

export interface DeviceRecord {
  readonly device: string;
  /** When its last message arrived. Undefined if its readings did not come in messages. */
  readonly lastSeenMs: number | undefined;
  /** Whether its last message carried a time that cannot be right. */
  readonly wrongClock: boolean;
  /** When the last such message arrived. */
  readonly wrongClockAtMs: number | undefined;
  readonly tags: readonly string[];
}

export interface SensorName {
  readonly device: string;
  readonly sensor: string;
}

export interface SensorRecord extends SensorName {
  readonly id: Buffer;
  /** The type of its first reading. */
  readonly firstKind: ValueKind;
  readonly unit: string | undefined;
  readonly displayName: string | undefined;
}

export interface DeviceQuery {
  /** Start after the device with this name. */
  readonly after?: string | undefined;
  /** About how many to fetch at a time. */
  readonly pageRows: number;
}

export interface SensorQuery {
  /** Only this device's sensors. */
  readonly device?: string | undefined;
  readonly after?: SensorName | undefined;
  /** About how many to fetch at a time. */
  readonly pageRows: number;
}

const DEVICE_COLUMNS = 'device, last_seen, wrong_clock, wrong_clock_at, tags';
const SENSOR_COLUMNS = 'device, sensor, id, first_kind, unit, display_name';
/** Names do not fall evenly, so each shelf is asked for more than its share. */
const SHELF_EXTRA_ROWS = 8;

function toDevice(row: Row): DeviceRecord {
  return {
    device: row.device as string,
    lastSeenMs: (row.last_seen as Date | null)?.getTime(),
    wrongClock: row.wrong_clock === true,
    wrongClockAtMs: (row.wrong_clock_at as Date | null)?.getTime(),
    tags: row.tags === null ? [] : (JSON.parse(row.tags as string) as string[]),
  };
}

function toSensor(row: Row): SensorRecord {
  return {
    device: row.device as string,
    sensor: row.sensor as string,
    id: (row.id as cassandra.types.Uuid).getBuffer(),
    firstKind: row.first_kind as ValueKind,
    unit: (row.unit as string | null) ?? undefined,
    displayName: (row.display_name as string | null) ?? undefined,
  };
}

/** Orders text as its UTF-8 bytes, which differs from JavaScript's order beyond U+FFFF. */
function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

function compareRows(a: Row, b: Row): number {
  return (
    compareText(a.device as string, b.device as string) ||
    compareText((a.sensor ?? '') as string, (b.sensor ?? '') as string)
  );
}

interface Shelf {
  readonly pages: AsyncGenerator<Row[]>;
  /** Fetched and not yet given out. */
  rows: Row[];
  ended: boolean;
}

async function refill(shelf: Shelf): Promise<void> {
  while (shelf.rows.length === 0 && !shelf.ended) {
    const page = await shelf.pages.next();
    if (page.done) shelf.ended = true;
    else shelf.rows = page.value;
  }
}

/** Runs a select, whose first parameter is the shelf, on every shelf and merges the results. */
async function* mergeShelves(
  { session, layout }: StoreContext,
  query: string,
  params: unknown[],
  pageRows: number,
): AsyncGenerator<Row[]> {
  if (layout.shelves === 1) {
    yield* session.pages(query, [0, ...params], pageRows);
    return;
  }
  const shelfRows = Math.ceil(pageRows / layout.shelves) + SHELF_EXTRA_ROWS;
  let shelves = Array.from({ length: layout.shelves }, (_, shelf): Shelf => {
    return { pages: session.pages(query, [shelf, ...params], shelfRows), rows: [], ended: false };
  });
  let merged: Row[] = [];
  for (;;) {
    await Promise.all(shelves.map(refill));
    shelves = shelves.filter((shelf) => !shelf.ended);
    if (shelves.length === 0) break;
    // No shelf can still bring a row that comes before the earliest of their last rows.
    const horizon = shelves.map((shelf) => shelf.rows.at(-1)!).sort(compareRows)[0]!;
    const ready = shelves.flatMap(({ rows }) => {
      return rows.splice(0, rows.findLastIndex((row) => compareRows(row, horizon) <= 0) + 1);
    });
    merged = merged.concat(ready.sort(compareRows));
    if (merged.length >= pageRows) yield merged.splice(0);
  }
  yield merged;
}

export async function* readDevices(
  context: StoreContext,
  { after, pageRows }: DeviceQuery,
): AsyncGenerator<DeviceRecord[]> {
  const query =
    `SELECT ${DEVICE_COLUMNS} FROM ${context.session.table('devices')} WHERE shelf = ?` +
    (after === undefined ? '' : ' AND device > ?');
  const params = after === undefined ? [] : [after];
  for await (const rows of mergeShelves(context, query, params, pageRows)) yield rows.map(toDevice);
}

export async function* readSensors(
  context: StoreContext,
  { device, after, pageRows }: SensorQuery,
): AsyncGenerator<SensorRecord[]> {
  const { session, layout } = context;
  const select = `SELECT ${SENSOR_COLUMNS} FROM ${session.table('sensors')} WHERE shelf = ?`;
  let pages: AsyncGenerator<Row[]>;
  if (device === undefined) {
    const query = select + (after ? ' AND (device, sensor) > (?, ?)' : '');
    pages = mergeShelves(context, query, after ? [after.device, after.sensor] : [], pageRows);
  } else {
    const query = `${select} AND device = ?${after ? ' AND sensor > ?' : ''}`;
    const params = [shelfOf(device, layout.shelves), device, ...(after ? [after.sensor] : [])];
    pages = session.pages(query, params, pageRows);
  }
  for await (const rows of pages) yield rows.map(toSensor);
}

export async function findDevice(
  { session, layout }: StoreContext,
  device: string,
): Promise<DeviceRecord | undefined> {
  const { rows } = await session.execute(
    `SELECT ${DEVICE_COLUMNS} FROM ${session.table('devices')} WHERE shelf = ? AND device = ?`,
    [shelfOf(device, layout.shelves), device],
  );
  return rows.map(toDevice)[0];
}

export async function findSensor(
  { session, layout }: StoreContext,
  device: string,
  sensor: string,
): Promise<SensorRecord | undefined> {
  const { rows } = await session.execute(
    `SELECT ${SENSOR_COLUMNS} FROM ${session.table('sensors')} ` +
      'WHERE shelf = ? AND device = ? AND sensor = ?',
    [shelfOf(device, layout.shelves), device, sensor],
  );
  return rows.map(toSensor)[0];
}

export async function writeTags(
  { session, layout }: StoreContext,
  device: string,
  tags: readonly string[],
): Promise<void> {
  await session.execute(
    `UPDATE ${session.table('devices')} SET tags = ? WHERE shelf = ? AND device = ?`,
    [JSON.stringify(tags), shelfOf(device, layout.shelves), device],
    WRITE_OPTIONS,
  );
}
