/** Runs one statement and writes the server's answer as the lines that a script holds. */
import cassandra from 'cassandra-driver';
import type { Server } from './server.ts';
import { typeText, valueText } from './values.ts';

const PAGE_SIZES = [1, 3];
const PAGES_MAX = 2000;
const MESSAGE_CHARACTERS_MAX = 140;
const TTL_STEP_SECONDS = 1000;
const ERROR_NAMES = {
  0x0000: 'server',
  0x000a: 'protocol',
  0x1000: 'unavailable',
  0x1300: 'read_failure',
  0x1400: 'function',
  0x2000: 'syntax',
  0x2100: 'unauthorized',
  0x2200: 'invalid',
  0x2300: 'config',
  0x2400: 'exists',
};

function boundValue(value) {
  if (value === 'unset') return cassandra.types.unset;
  return /^0x[0-9a-f]*$/.test(value) && typeof value === 'string'
    ? Buffer.from(value.slice(2), 'hex')
    : value;
}

/** Splits `CQL <- JSON`, where JSON is the values, or driver options with `values` among them. */
function request(statement: string) {
  const [cql, json] = statement.split(' <- ');
  if (!json) return { cql, values: [], options: {} };
  const parsed = JSON.parse(json);
  const { values = [], ...options } = Array.isArray(parsed) ? { values: parsed } : parsed;
  if (options.consistency) options.consistency = cassandra.types.consistencies[options.consistency];
  const bound = Array.isArray(values)
    ? values.map(boundValue)
    : Object.fromEntries(Object.entries(values).map(([name, value]) => [name, boundValue(value)]));
  return { cql, values: bound, options: { prepare: true, ...options } };
}

/**
 * Hides what depends on the processor or the clock: the bits of a computed NaN go, a TTL is rounded
 * up, and a write time of this hour reads `now`.
 */
function steady(name: string, text: string): string {
  if (/^system\.(sum|avg)\(/.test(name)) return text.replace(/^NaN.*/, 'NaN');
  if (name.startsWith('ttl('))
    return text.replace(
      /\d+/g,
      (ttl) => `${Math.ceil(+ttl / TTL_STEP_SECONDS) * TTL_STEP_SECONDS}`,
    );
  if (!/^(max)?writetime\(/.test(name)) return text;
  return text.replace(/\d+/g, (micros) =>
    Math.abs(+micros / 1000 - Date.now()) < 3_600_000 ? 'now' : micros,
  );
}

const columnText = ({ name, type }) => `${name} ${typeText(type)}`;

async function readPages(client, { cql, values, options }, fetchSize: number): Promise<string[]> {
  const lines = [];
  let pageState;
  for (let page = 0; page < PAGES_MAX; page++) {
    const result = await client.execute(cql, values, { ...options, fetchSize, pageState });
    if (!result.columns) return lines;
    const columns = result.columns.map((column) => column.declared);
    if (page === 0) lines.push(`= ${columns.map(columnText).join(' | ')}`);
    if (fetchSize > 0 && result.rows.length > fetchSize) lines.push('| (the page is too long)');
    for (const row of result.rows) {
      const cells = columns.map(({ name, type }, at) => steady(name, valueText(row[at], type)));
      lines.push(`| ${cells.join(' | ')}`);
    }
    pageState = result.pageState;
    if (!pageState) return lines;
  }
  return ['| (the pages never end)'];
}

async function attempt(client, asked, fetchSize: number): Promise<string[]> {
  try {
    return await readPages(client, asked, fetchSize);
  } catch (thrown) {
    const error = Object.values(thrown.innerErrors ?? {})[0] ?? thrown;
    if (!(error instanceof cassandra.errors.ResponseError))
      throw new Error(`no answer to ${asked.cql}: ${thrown.message}`, { cause: thrown });
    const message = error.message.replace(/\s+/g, ' ').slice(0, MESSAGE_CHARACTERS_MAX).trim();
    return [`! ${ERROR_NAMES[error.code] ?? error.code}: ${message}`];
  }
}

function markerLines(client, cql: string): string[] {
  const { meta } = client.metadata.getPreparedInfo(client.keyspace, cql);
  if (!meta?.columns.length) return [];
  const key = meta.partitionKeys.length > 0 ? ` (routed by ${meta.partitionKeys})` : '';
  return [`? ${meta.columns.map(columnText).join(' | ')}${key}`];
}

/** An answer as it is compared: of an error only the code counts, and not the step that gave it. */
export const comparable = (lines: string[]) =>
  (lines.at(-1)?.startsWith('!') ? lines.slice(-1) : lines)
    .map((line) => line.replace(/^((?:@\d+ )?! \w+):.*/, '$1'))
    .join('\n');

/** A SELECT is also read in small pages, and those answers are added where they differ. */
export async function answer({ client, keyspace }: Server, statement: string): Promise<string[]> {
  const asked = request(statement.replaceAll('$ks', keyspace));
  const whole = await attempt(client, asked, 0);
  const lines = [...(asked.options.prepare ? markerLines(client, asked.cql) : []), ...whole];
  if (/^select/i.test(statement) && whole[0]?.startsWith('=')) {
    for (const size of PAGE_SIZES) {
      const paged = await attempt(client, asked, size);
      if (comparable(paged) !== comparable(whole))
        lines.push(...paged.map((line) => `@${size} ${line}`));
    }
  }
  return lines.map((line) => line.replaceAll(keyspace, '$ks'));
}
