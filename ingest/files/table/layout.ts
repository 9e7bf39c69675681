/**
 * What each column of a table is for. In a wide table each column is a sensor; in a long one a column
 * names the sensor, and another has the value.
 */
import { DOWNLOAD_COLUMNS, EXPORT_COLUMNS } from '../../../services/export-columns.ts';
import { FileError, type ImportOptions } from '../../../services/imports.ts';
import { excerpt } from '../../decode/sample.ts';
import { columnNamed, listed } from './names.ts';

const DEVICE = /^device(?:.?(?:id|name))?$/i;
const VALUE = /^(?:_?value|val|state|reading|wert|messwert|valeur|valor)$/i;
/** The surest first. */
const SENSOR = [
  /^(?:_field|entity.?id|sensor(?:.?name)?)$/i,
  /^(?:field|metric(?:.?name)?|variable|parameter|tag(?:.?name)?|channel|key|quantity)$/i,
  /^(?:sensor.?id|statistic.?id|measurement|series|topic|name)$/i,
];
const UNIT = /^(?:units?|unit.of.measurement|einheit)$/i;
const QUALITY = /^(?:good|ok|bad|uncertain|)$/i;
const COUNTER = /^(?:#|n[or]\.?|record|row(?:.?(?:id|names?|number))?|index|id|unnamed: 0|)$/i;
const SURE_COUNTER = /^(?:#|RECORD)$/;
const FLUX_OWN = new Set(['', 'result', 'table', '_start', '_stop']);

/** Each number is a column's index, or -1. */
export interface Layout {
  /** Tidewell's export has types beside the values, and its download has text in quotes. */
  readonly dialect: 'export' | 'download' | 'influx' | undefined;
  readonly device: number;
  /** With InfluxDB's measurement as the device: its tags, sorted, or one column of them all, as an export has too. */
  readonly tags: readonly number[];
  readonly tagList: number;
  readonly sensor: number;
  /** Set if there is one main value, whose sensor is in a column or an option. */
  readonly value: number;
  readonly unit: number;
  readonly quality: number;
  /** Only in an export. */
  readonly type: number;
  readonly displayName: number;
  /** The other columns that hold readings. */
  readonly readings: readonly number[];
  readonly ignored: readonly number[];
}

export interface Table {
  readonly names: readonly string[];
  readonly timeColumns: readonly number[];
  /** Empty for a table that begins further down the file. */
  readonly sample: readonly (readonly string[])[];
  /** Whether no name in the header is in quotes. */
  readonly isBare: boolean;
  /** InfluxDB's `#group` row. */
  readonly groups: readonly string[] | undefined;
}

/** Hands out columns, each for one purpose. */
class Columns {
  readonly free: Set<number>;
  readonly #table: Table;

  constructor(table: Table) {
    this.#table = table;
    this.free = new Set([...table.names.keys()].filter((at) => !table.timeColumns.includes(at)));
  }

  cells(at: number): string[] {
    return this.#table.sample.map((row) => row[at] ?? '');
  }

  all(test: (name: string, at: number) => boolean): number[] {
    return [...this.free].filter((at) => test(this.#table.names[at]!, at));
  }

  takeAll(test: (name: string, at: number) => boolean): number[] {
    return this.all(test).filter((at) => this.free.delete(at));
  }

  take(pattern: RegExp, fits: (cell: string) => boolean = () => true): number {
    const [at = -1] = this.all((name, at) => pattern.test(name) && this.cells(at).every(fits));
    this.free.delete(at);
    return at;
  }
}

/** Whether a column only numbers the rows. Its name must say so too: a sensor may count as well. */
function isCounter(name: string, cells: readonly string[], isFirst: boolean): boolean {
  if (!COUNTER.test(name) || !cells.every((cell) => /^\d+(?:[.,]0+)?$/.test(cell))) return false;
  if (SURE_COUNTER.test(name)) return true;
  const numbers = cells.map((cell) => Number.parseInt(cell));
  if (new Set(numbers).size < numbers.length) return false;
  const steps = numbers.filter((number, at) => Math.abs(number - numbers[at - 1]!) === 1).length;
  return name === '' ? isFirst : steps >= 0.9 * (numbers.length - 1);
}

const NO_ROLES = {
  tags: [],
  tagList: -1,
  sensor: -1,
  value: -1,
  unit: -1,
  quality: -1,
  type: -1,
  displayName: -1,
};

/** A program that saved it again may have added a column without a name, to number the rows. */
function exportLayout({ names }: Table): Layout {
  const at = (name: (typeof EXPORT_COLUMNS)[number]): number => names.indexOf(name);
  return {
    ...NO_ROLES,
    dialect: 'export',
    device: at('device'),
    sensor: at('sensor'),
    value: at('value'),
    unit: at('unit'),
    quality: at('quality'),
    type: at('type'),
    displayName: at('displayName'),
    tagList: at('tags'),
    readings: [],
    ignored: [],
  };
}

/** Flux's CSV, with a field in each row or pivoted. */
function fluxLayout({ names, groups }: Table, columns: Columns): Layout {
  const ignored = columns.takeAll((name) => FLUX_OWN.has(name));
  const device = columns.take(/^_measurement$/);
  const sensor = columns.take(/^_field$/);
  const value = columns.take(/^_value$/);
  const tags = columns
    .takeAll((_, at) => device >= 0 && (value >= 0 || groups?.[at] === 'true'))
    .sort((a, b) => (names[a]! < names[b]! ? -1 : 1));
  const readings = [...columns.free];
  return { ...NO_ROLES, dialect: 'influx', device, tags, sensor, value, readings, ignored };
}

function takeDevice(names: readonly string[], columns: Columns, option?: string): number {
  if (option === undefined) return columns.take(DEVICE);
  const at = columnNamed(names, option);
  if (columns.free.delete(at)) return at;
  throw new FileError(
    `deviceColumn is ${excerpt(option)}, but the columns are ${listed(names)}`,
    'deviceColumn',
  );
}

export function findLayout(table: Table, options: ImportOptions): Layout {
  const { names, isBare } = table;
  const columns = new Columns(table);
  const joined = names.join();
  if (names.filter(Boolean).join() === EXPORT_COLUMNS.join()) return exportLayout(table);
  if (names.includes('_time') && names.some((name) => /^_(?:measurement|field)$/.test(name))) {
    return fluxLayout(table, columns);
  }
  if (
    /^name,(?:tags,)?time,/.test(joined) &&
    joined !== 'name,time,value' &&
    !options.deviceColumn
  ) {
    const [device, tagList] = [columns.take(/^name$/), columns.take(/^tags$/)];
    const readings = [...columns.free];
    return { ...NO_ROLES, dialect: 'influx', device, tagList, readings, ignored: [] };
  }

  const device = takeDevice(names, columns, options.deviceColumn);
  const ignored = columns.takeAll(
    (name, at) => columns.free.size > 1 && isCounter(name, columns.cells(at), at === 0),
  );
  const isName = (cell: string): boolean => !/^-?\d*[.,]\d+$/.test(cell);
  const hasValue = columns.all((name) => VALUE.test(name)).length > 0;
  let sensor = -1;
  for (const pattern of hasValue ? SENSOR : [])
    if (sensor < 0) sensor = columns.take(pattern, isName);
  const others = columns.all((name) => name !== '' && !UNIT.test(name) && !/^quality$/i.test(name));
  if (sensor < 0 && !(hasValue && others.length === 1)) {
    return { ...NO_ROLES, dialect: undefined, device, readings: [...columns.free], ignored };
  }

  const isDownload = isBare && joined === DOWNLOAD_COLUMNS.join();
  return {
    ...NO_ROLES,
    dialect: isDownload ? 'download' : undefined,
    device,
    sensor,
    value: columns.take(names.some((name) => /^value$/i.test(name)) ? /^value$/i : VALUE),
    unit: columns.take(UNIT),
    quality: columns.take(/^quality$/i, (cell) => QUALITY.test(cell)),
    readings: [...columns.free],
    ignored,
  };
}
