/** Random SELECT statements. They keep clear of the cases in scripts/differences.cql. */
import { clause, type Draft } from './draft.ts';
import { names, type Column } from './schema.ts';

const NUMERIC = /^(tinyint|smallint|int|bigint|varint|decimal|float|double|counter)$/;

const allColumns = ({ table }: Draft) => [...table.partition, ...table.clustering, ...table.others];

function selector(draft: Draft, column: Column): string {
  const { random } = draft;
  const { name, type, pool } = column;
  const keyed = type.kind === 'set' || type.kind === 'map' ? 1 : 0;
  const key = () => draft.valueOf(type.parts[0]);
  const bound = () => (random.percent(25) ? '' : key());
  const hasTimes = (!pool && type.name !== 'counter') || draft.slips();
  const target = random.pick(['text', 'int', 'bigint', 'double']);
  return random.weighted(
    [5, () => name],
    [1, () => `toJson(${name})`],
    [hasTimes ? 3 : 0, () => `${random.pick(['writetime', 'maxwritetime', 'ttl'])}(${name})`],
    [NUMERIC.test(type.name) ? 2 : 0, () => `cast(${name} AS ${target})`],
    [type.kind === 'user' ? 4 : 0, () => `${name}.f${random.below(type.parts.length)}`],
    [2 * keyed, () => `${name}[${key()}] AS element`],
    [2 * keyed, () => `${name}[${key()} .. ${bound()}] AS slice`],
  );
}

function aggregate(draft: Draft, { name, type }: Column): string {
  const numeric = NUMERIC.test(type.name) || draft.slips();
  const extremes = type.name === 'timeuuid' ? [] : ['min', 'max'];
  const functions = ['count', ...extremes, ...(numeric ? ['sum', 'avg', 'sum', 'avg'] : [])];
  return draft.random.percent(25) ? 'count(*)' : `${draft.random.pick(functions)}(${name})`;
}

function filter(draft: Draft, column: Column): string[] {
  const { name, type, multiCell } = column;
  const whole = multiCell && !draft.slips() ? 0 : 1;
  const isCollection = ['list', 'set', 'map'].includes(type.kind) && !column.descending;
  const part = (at: number) => draft.valueOf(type.parts.at(at)!);
  const value = () => draft.value(column);
  return draft.random.weighted(
    [type.kind === 'user' ? 1 : 0, () => []],
    [2 * whole, () => [draft.equal(column, 30)]],
    [3 * whole, () => draft.bounds(() => name, value)],
    [isCollection ? 3 : 0, () => [`${name} CONTAINS ${part(-1)}`]],
    [isCollection && type.kind === 'map' ? 2 : 0, () => [`${name} CONTAINS KEY ${part(0)}`]],
    [type.kind === 'map' ? 2 : 0, () => [`${name}[${part(0)}] = ${part(1)}`]],
  );
}

function tokenRange(draft: Draft): string[] {
  const { random, table } = draft;
  const ofKey = () => `token(${table.partition.map((column) => draft.value(column)).join(', ')})`;
  const token = () => (random.percent(60) ? ofKey() : `${BigInt(random.below(15) - 7) << 60n}`);
  return draft.bounds(() => `token(${names(table.partition)})`, token);
}

function orderBy(draft: Draft): string {
  const reversed = draft.random.percent(70);
  const { clustering } = draft.table;
  const terms = clustering
    .slice(0, 1 + draft.random.below(3))
    .filter(() => !draft.slips())
    .map(
      ({ name, descending }) =>
        `${name} ${(descending !== reversed) !== draft.slips() ? 'DESC' : 'ASC'}`,
    );
  return clause('ORDER BY', terms, ', ');
}

function selection(draft: Draft, distinct: boolean): { list: string; groupBy: string } {
  const { random, table } = draft;
  if (distinct) {
    const statics = table.others.filter(({ isStatic }) => isStatic || draft.slips());
    return { list: `DISTINCT ${names([...table.partition, ...statics])}`, groupBy: '' };
  }
  const columns = random.some(allColumns(draft), 1, 4);
  const aggregates = () => columns.map((column) => aggregate(draft, column)).join(', ');
  const grouped = () => {
    const prefix = table.clustering.slice(0, random.below(4));
    const keys = [...table.partition, ...prefix].filter(() => !draft.slips());
    const terms = keys.map(({ name }) => name);
    if (prefix.length > 0 && keys.at(-1)?.type.name === 'timestamp' && random.percent(50))
      terms.push(`floor(${terms.pop()}, ${random.pick(['1h', '7d'])}, '1960-01-01 00:00+0000')`);
    return { list: [...terms, aggregates()].join(', '), groupBy: clause('GROUP BY', terms, ', ') };
  };
  return random.weighted(
    [5, () => ({ list: random.percent(10) ? 'JSON *' : '*', groupBy: '' })],
    [4, () => ({ list: columns.map((column) => selector(draft, column)).join(', '), groupBy: '' })],
    [1, () => ({ list: aggregates(), groupBy: '' })],
    [2, grouped],
  );
}

export function randomRead(draft: Draft): string {
  const { random, table } = draft;
  const distinct = random.percent(8);
  const { list, groupBy } = selection(draft, distinct);
  const byKey = random.percent(60);
  const relations = byKey ? draft.equalAll(table.partition, 30) : [];
  const byToken = !byKey && random.percent(35);
  if (byToken) relations.push(...tokenRange(draft));
  const sliced = (!distinct || draft.slips()) && random.percent(byKey ? 60 : 20);
  if (sliced) relations.push(...draft.clusteringSlice());
  const filtered = random.percent(25);
  if (filtered) {
    const columns = random.some(
      byToken || random.percent(60) ? table.others : allColumns(draft),
      1,
      2,
    );
    relations.push(...columns.flatMap((column) => filter(draft, column)));
  }
  const limit = (keyword: string, percent: number) =>
    random.percent(percent) ? ` ${keyword} ${draft.slips() ? 0 : 1 + random.below(5)}` : '';
  const allowed = (filtered || (sliced && !byKey)) && !draft.slips();
  const sortsJson = list.startsWith('JSON') && relations.some((each) => /^k\d IN/.test(each));
  return draft.finish(
    `SELECT ${list} FROM ${table.name}${clause('WHERE', relations)}${groupBy}` +
      ((byKey || draft.slips()) && !sortsJson && random.percent(35) ? orderBy(draft) : '') +
      limit('PER PARTITION LIMIT', distinct ? 2 : 15) +
      limit('LIMIT', 25) +
      (allowed ? ' ALLOW FILTERING' : ''),
  );
}
