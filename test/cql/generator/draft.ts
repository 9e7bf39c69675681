/** One statement in the making: its terms, as literals or markers, and its relations. */
import type { Random } from './random.ts';
import { names, type Column, type Table } from './schema.ts';
import { randomValue, type Type, type Value } from './types.ts';

/** Stands for a bound value until `finish`, so that clauses may be made in any order. */
const BOUND = /«(.*?)»/g;

export class Draft {
  readonly random: Random;
  readonly table: Table;
  readonly #prepared: boolean;
  /** Most statements are meant to be valid. A careless one takes liberties at every turn. */
  readonly #careless: boolean;

  constructor(random: Random, table: Table) {
    this.random = random;
    this.table = table;
    this.#prepared = random.percent(30);
    this.#careless = random.percent(12);
  }

  slips(): boolean {
    return this.#careless && this.random.percent(20);
  }

  #term({ literal, hex, unsorted }: Value, descending = false): string {
    // Cassandra does not sort what is bound in a tuple or user type, or for a descending column.
    if (unsorted === 'inside' || (unsorted && descending)) return literal;
    return this.#prepared && this.random.percent(70) ? `«"0x${hex}"»` : literal;
  }

  nothing(): string {
    return this.#prepared ? this.random.pick(['«null»', '«"unset"»']) : 'null';
  }

  valueOf(type: Type): string {
    return this.#term(randomValue(this.random, type));
  }

  value({ type, pool, descending }: Column): string {
    if (type.name === 'counter') return `${this.random.below(20) - 5}`;
    return pool ? this.#term(this.random.pick(pool), descending) : this.valueOf(type);
  }

  equal(column: Column, inPercent = 0): string {
    if (this.slips() && this.random.percent(30)) return `${column.name} = ${this.nothing()}`;
    if (!this.random.percent(inPercent)) return `${column.name} = ${this.value(column)}`;
    const values = this.random.times(this.slips() ? 0 : 1, 3, () => this.value(column));
    return `${column.name} IN (${values.join(', ')})`;
  }

  equalAll(columns: Column[], inPercent = 0): string[] {
    return columns.filter(() => !this.slips()).map((column) => this.equal(column, inPercent));
  }

  /** A lower bound, an upper bound, or both. */
  bounds(left: () => string, right: () => string): string[] {
    return this.random
      .some(['>', '<'], 1, 2)
      .map((sign) => `${left()} ${sign}${this.random.pick(['', '='])} ${right()}`);
  }

  /** A prefix of the clustering columns, then perhaps a range or a tuple relation. */
  clusteringSlice(): string[] {
    const { random, table } = this;
    const fixed = random.percent(50) ? 0 : random.below(table.clustering.length + 1);
    const prefix = this.equalAll(table.clustering.slice(0, fixed), 25);
    const rest = table.clustering.slice(fixed);
    if (rest.length === 0) return prefix;
    let columns: Column[];
    const left = () => `(${names((columns = rest.slice(0, 1 + random.below(rest.length))))})`;
    const right = () => `(${columns.map((column) => this.value(column)).join(', ')})`;
    const single = () => this.value(rest[0]);
    const last = random.weighted<string[]>(
      [2, () => []],
      [4, () => this.bounds(() => rest[0].name, single)],
      [3, () => this.bounds(left, right)],
      [1, () => [`${left()} = ${right()}`]],
      [1, () => [`${left()} IN (${random.times(1, 3, right).join(', ')})`]],
    );
    return [...prefix, ...last];
  }

  /** The statement as a script writes it. */
  finish(text: string): string {
    const values = [...text.matchAll(BOUND)].map(([, json]) => json);
    const cql = `${text.replace(BOUND, '?')};`;
    return values.length > 0 ? `${cql} <- [${values.join(', ')}]` : cql;
  }
}

export const clause = (keyword: string, parts: string[], joint = ' AND ') =>
  parts.length > 0 ? ` ${keyword} ${parts.join(joint)}` : '';
