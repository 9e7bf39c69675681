/** Random INSERT, UPDATE, DELETE and BATCH statements. */
import { clause, type Draft } from './draft.ts';
import { names, type Column } from './schema.ts';
import { composite } from './types.ts';

/** Counts the writes of a history. */
export interface Clock {
  writes: number;
}

interface Manner {
  conditional: boolean;
  /** The partition key's values, where all statements must share them. */
  key?: string[];
  /** Under conditions, Cassandra sees only the lists of the rows that they name. */
  seesLists: boolean;
  using(withTtl: boolean): string;
}

/** An element or field of a column that is not frozen, with the type of its value. */
function element(draft: Draft, { name, type }: Column) {
  const { kind, parts } = type;
  if (kind === 'list') return { path: `${name}[${draft.random.below(2)}]`, type: parts[0] };
  if (kind !== 'user') return { path: `${name}[${draft.valueOf(parts[0])}]`, type: parts.at(-1)! };
  const at = draft.random.below(parts.length);
  return { path: `${name}.f${at}`, type: parts[at] };
}

const hasElements = (draft: Draft, { type, multiCell }: Column) =>
  multiCell || (type.parts.length > 0 && draft.slips());

const isBlind = ({ seesLists }: Manner, { type }: Column) => type.kind === 'list' && !seesLists;

function assignment(draft: Draft, manner: Manner, column: Column): string {
  const { random } = draft;
  const { name, type } = column;
  if (type.name === 'counter')
    return `${name} = ${name} ${random.pick(['+', '-'])} ${draft.value(column)}`;
  const orNothing = (value: string) => (random.percent(12) ? draft.nothing() : value);
  if (!hasElements(draft, column) || random.percent(20))
    return `${name} = ${orNothing(draft.value(column))}`;
  const removed = type.kind === 'map' ? composite('set', [type.parts[0]]) : type;
  const collection = type.kind === 'user' ? 0 : 1;
  const setElement = () => {
    const { path, type } = element(draft, column);
    return `${path} = ${orNothing(draft.valueOf(type))}`;
  };
  return random.weighted(
    [4 * collection, () => `${name} = ${name} + ${draft.value(column)}`],
    [
      isBlind(manner, column) ? 0 : 2 * collection,
      () => `${name} = ${name} - ${draft.valueOf(removed)}`,
    ],
    [type.kind === 'list' ? 2 : 0, () => `${name} = ${draft.value(column)} + ${name}`],
    [type.kind === 'set' || isBlind(manner, column) ? 0 : 2, setElement],
  );
}

function conditions(draft: Draft, { conditional }: Manner, onlyStatic: boolean): string {
  if (!conditional) return '';
  const { random, table } = draft;
  if (random.percent(30)) return ' IF EXISTS';
  const columns = table.others.filter(({ isStatic }) => isStatic || !onlyStatic || draft.slips());
  const tests = random.some(columns, 1, 2).map((column) => {
    const partial = column.multiCell && column.type.kind !== 'set' && random.percent(50);
    const { path, type } = partial ? element(draft, column) : { ...column, path: column.name };
    const value = () => (random.percent(25) ? 'null' : draft.valueOf(type));
    return random.weighted(
      [4, () => `${path} ${random.pick(['=', '!=', '!='])} ${value()}`],
      [2, () => `${path} ${random.pick(['<', '<=', '>', '>='])} ${draft.valueOf(type)}`],
      [1, () => `${path} IN (${random.times(0, 3, value).join(', ')})`],
    );
  });
  return clause('IF', tests);
}

const allStatic = (columns: Column[]) =>
  columns.length > 0 && columns.every((each) => each.isStatic);

function partitionRelations(draft: Draft, { key }: Manner): string[] {
  const { partition } = draft.table;
  return (
    key?.map((value, at) => `${partition[at].name} = ${value}`) ?? draft.equalAll(partition, 12)
  );
}

function rowRelations(draft: Draft, manner: Manner, columns: Column[]): string[] {
  const clustering = allStatic(columns) && !draft.slips() ? [] : draft.table.clustering;
  return [
    ...partitionRelations(draft, manner),
    ...draft.equalAll(clustering, manner.conditional ? 1 : 15),
  ];
}

function insert(draft: Draft, manner: Manner): string {
  const { random, table } = draft;
  const others = random.some(table.others, 0, 6);
  const clustering = allStatic(others) && random.percent(60) ? [] : table.clustering;
  const columns = [...table.partition, ...clustering.filter(() => !draft.slips()), ...others];
  const values = columns.map((column, at) =>
    !column.pool && random.percent(10)
      ? draft.nothing()
      : (manner.key?.[at] ?? draft.value(column)),
  );
  const condition = manner.conditional ? ' IF NOT EXISTS' : '';
  return `INSERT INTO ${table.name} (${names(columns)}) VALUES (${values.join(', ')})${condition}${manner.using(true)}`;
}

function update(draft: Draft, manner: Manner): string {
  const columns = draft.random.some(draft.table.others, 1, 3);
  const assignments = columns.map((column) => assignment(draft, manner, column)).join(', ');
  const where = clause('WHERE', rowRelations(draft, manner, columns));
  return `UPDATE ${draft.table.name}${manner.using(true)} SET ${assignments}${where}${conditions(draft, manner, allStatic(columns))}`;
}

function remove(draft: Draft, manner: Manner): string {
  const { random, table } = draft;
  const columns = random.percent(45) ? random.some(table.others, 1, 2) : [];
  const targets = columns.map((column) =>
    hasElements(draft, column) && !isBlind(manner, column) && random.percent(60)
      ? element(draft, column).path
      : column.name,
  );
  const ranged = columns.length === 0 && (manner.conditional ? draft.slips() : random.percent(65));
  const relations = ranged
    ? [...partitionRelations(draft, manner), ...draft.clusteringSlice()]
    : rowRelations(draft, manner, columns);
  return `DELETE${clause('', targets, ', ').slice(1)} FROM ${table.name}${manner.using(false)}${clause('WHERE', relations)}${conditions(draft, manner, allStatic(columns))}`;
}

function using(draft: Draft, clock: Clock, withTtl: boolean, withTimestamp: boolean): string {
  const { random, table } = draft;
  const parts = [];
  clock.writes++;
  // Time creeps forward with much jitter, so there are ties and backdated writes throughout.
  if (withTimestamp) parts.push(`TIMESTAMP ${Math.floor(clock.writes / 25) + random.below(4)}`);
  // No two TTLs are close, or the second in which each was written would decide a tie.
  if (withTtl && table.style !== 'counter' && random.percent(15))
    parts.push(`TTL ${(1 + ((clock.writes * 7919) % 10_007)) * 1000}`);
  return clause('USING', parts);
}

function single(draft: Draft, manner: Manner): string {
  // What a counter holds when it is updated after a delete is undefined.
  if (draft.table.style === 'counter') return update(draft, manner);
  return draft.random.weighted(
    [4, () => insert],
    [4, () => update],
    [2, () => remove],
  )(draft, manner);
}

export function randomWrite(draft: Draft, clock: Clock): string {
  const { random, table } = draft;
  const conditional = table.style === 'conditional' && random.percent(50);
  const batch = random.percent(15);
  const stampedAsOne = table.style === 'stamped' && batch && random.percent(50);
  const manner: Manner = {
    conditional,
    key: conditional ? table.partition.map((column) => draft.value(column)) : undefined,
    seesLists: !conditional || !(batch || table.others.some(({ isStatic }) => isStatic)),
    using: (withTtl) => using(draft, clock, withTtl, table.style === 'stamped' && !stampedAsOne),
  };
  if (!batch) return draft.finish(single(draft, manner));
  const kind = table.style === 'counter' ? 'COUNTER ' : random.pick(['', 'UNLOGGED ']);
  const statements = random.times(1, 4, () =>
    single(draft, { ...manner, conditional: conditional && random.percent(60) }),
  );
  const stamp = stampedAsOne ? using(draft, clock, false, true) : '';
  return draft.finish(`BEGIN ${kind}BATCH${stamp} ${statements.join('; ')}; APPLY BATCH`);
}
