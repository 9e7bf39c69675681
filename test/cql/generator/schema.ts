/** Random user types and tables. */
import type { Random } from './random.ts';
import { frozenName, native, orderedType, randomValue, regularType } from './types.ts';
import type { Type, Value } from './types.ts';

export interface Column {
  name: string;
  type: Type;
  /** A collection or user type that is not frozen. */
  multiCell?: boolean;
  isStatic?: boolean;
  descending?: boolean;
  /** The values that a key column takes. */
  pool?: Value[];
}

/** `stamped` tables are written USING TIMESTAMP, with ties; `conditional` ones by the server's clock. */
export type Style = 'stamped' | 'conditional' | 'counter';

export interface Table {
  name: string;
  style: Style;
  partition: Column[];
  clustering: Column[];
  others: Column[];
}

export const names = (columns: Column[]) => columns.map(({ name }) => name).join(', ');

export function randomUserType(random: Random, name: string, earlier: Type[]): Type {
  return { kind: 'user', name, parts: random.times(1, 3, () => orderedType(random, earlier, 20)) };
}

export function createType({ name, parts }: Type): string {
  return `CREATE TYPE ${name} (${parts.map((part, at) => `f${at} ${frozenName(part)}`).join(', ')});`;
}

export function randomColumn(
  random: Random,
  table: Table,
  name: string,
  userTypes: Type[],
): Column {
  const type = table.style === 'counter' ? native('counter') : regularType(random, userTypes);
  return {
    name,
    type,
    multiCell: type.kind !== 'native' && type.kind !== 'tuple' && random.percent(75),
    isStatic: table.clustering.length > 0 && random.percent(20),
  };
}

export function randomTable(random: Random, name: string, style: Style, userTypes: Type[]): Table {
  const key = (name: string, poolSize: number): Column => {
    const type = orderedType(random, userTypes, 12);
    const pool = random.times(poolSize, poolSize, () => randomValue(random, type));
    return { name, type, pool, descending: random.percent(40) };
  };
  const partition = random.times(1, random.pick([1, 2, 3]), (at) => key(`k${at}`, at ? 2 : 4));
  // An empty partition key is refused, and the scripts cover that.
  const pool = partition[0].pool!.filter(({ hex }) => hex !== '');
  if (partition.length === 1 && pool.length > 0) partition[0].pool = pool;
  const clustering = random.times(random.pick([0, 1, 1]), 3, (at) => key(`c${at}`, at ? 3 : 6));
  const table: Table = { name, style, partition, clustering, others: [] };
  table.others = random.times(2, 6, (at) => randomColumn(random, table, `v${at}`, userTypes));
  return table;
}

export function columnDefinition({ name, type, multiCell, isStatic }: Column): string {
  return `${name} ${multiCell ? type.name : frozenName(type)}${isStatic ? ' STATIC' : ''}`;
}

export function createTable(
  random: Random,
  { name, partition, clustering, others }: Table,
): string {
  const columns = [...partition, ...clustering, ...others].map(columnDefinition).join(', ');
  const key = [`(${names(partition)})`, ...clustering.map((column) => column.name)].join(', ');
  const order = clustering.map((column) => `${column.name} ${column.descending ? 'DESC' : 'ASC'}`);
  const strategy = random.pick(['SizeTiered', 'TimeWindow']);
  const options = [
    ...(order.length > 0 ? [`CLUSTERING ORDER BY (${order.join(', ')})`] : []),
    `compaction = {'class': '${strategy}CompactionStrategy'}`,
  ];
  return `CREATE TABLE ${name} (${columns}, PRIMARY KEY (${key})) WITH ${options.join(' AND ')};`;
}
