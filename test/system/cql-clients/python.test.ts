/** cqlsh and the Python driver under it, unmodified and with their default settings. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempFolder } from '../../support/folders.ts';
import { startEngineForTest } from '../../support/instance.ts';
import { launch, outputOf } from '../../support/program.ts';
import { executeCql } from '../../support/storage.ts';
import { INSTALL_TIMEOUT_MS, installPython, sourcePath } from './install.ts';

let bin: string;
beforeAll(async () => void (bin = await installPython()), INSTALL_TIMEOUT_MS);

test('the Python driver reads metadata, prepares, pages and maps user types', async () => {
  const { port } = await startEngineForTest();
  const output = await outputOf(join(bin, 'python'), [sourcePath('python/driver.py'), `${port}`]);
  expect(JSON.parse(output)).toEqual({
    first_page: 2,
    rows: [4, 3, 2, 1, 0].map((n) => [n, { hall: 'north', bay: n }, { n }]),
    sensors: ['door', 'heat'],
    replicas: ['datacenter1'],
    columns: {
      sensor: 'text',
      n: 'int',
      note: 'text',
      place: 'frozen<place>',
      tags: 'map<text, int>',
    },
    descending: ['n'],
    type: 'CREATE TYPE py.place (hall text, bay int)',
    tables: ['reading', 'twin'],
  });
});

describe('cqlsh', () => {
  const SCHEMA = `
    CREATE KEYSPACE plant WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
    USE plant;
    CREATE TYPE state AS ENUM ('on', 'off');
    CREATE TYPE place (hall text, bay int);
    CREATE TABLE reading (
      sensor text, ts timestamp, value double, state state, place frozen<place>, tags set<text>,
      PRIMARY KEY (sensor, ts)
    );`;

  /** Runs a script in a folder that is also its home, so that no cqlshrc applies. */
  function runScript(port: number, script: string, folder = tempFolder()) {
    writeFileSync(join(folder, 'script.cql'), `${script}\n`);
    return launch(join(bin, 'cqlsh'), ['127.0.0.1', `${port}`, '--file', 'script.cql'], {
      cwd: folder,
      env: { ...process.env, HOME: folder, TZ: 'UTC' },
    }).exited;
  }

  async function cqlsh(...args: Parameters<typeof runScript>): Promise<string> {
    const { code, stdout, stderr } = await runScript(...args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }

  test('prints rows, and errors with their place', async () => {
    const { port } = await startEngineForTest();
    const { code, stdout, stderr } = await runScript(
      port,
      `${SCHEMA}
      INSERT INTO reading (sensor, ts, value, state, place, tags)
      VALUES ('heat', '2025-01-01', 21.5, 'on', {hall: 'north', bay: 7}, {'b', 'a'});
      SELECT * FROM reading;
      SELECT * FORM reading;`,
    );
    expect(stdout.replace(/ +/g, ' ')).toContain(
      "heat | 2025-01-01 00:00:00.000000+0000 | {hall: 'north', bay: 7} | on | {'a', 'b'} | 21.5",
    );
    expect(stderr).toMatch(/^script.cql:\d+:SyntaxException: line 1:9 .*\n$/);
    expect(code).toBe(2);
  });

  test('describes a schema in words that make it again on another engine', async () => {
    const [first, second] = await Promise.all([startEngineForTest(), startEngineForTest()]);
    const schema = await cqlsh(first.port, `${SCHEMA} DESCRIBE SCHEMA;`);
    expect(schema).toContain("CREATE TYPE plant.state AS ENUM ('on', 'off');");
    expect(schema).toContain('CREATE TABLE plant.reading (\n    sensor text,\n');
    expect(await cqlsh(second.port, `${schema} DESCRIBE plant;`)).toBe(schema);

    const lists = await cqlsh(
      second.port,
      'DESCRIBE KEYSPACES; USE plant; DESCRIBE TABLES; DESCRIBE TYPES; DESCRIBE CLUSTER;',
    );
    expect(lists).toMatch(/plant +system [^]*\nreading\n[^]*\nplace +state\n[^]*Cluster: Tidewell/);
    expect(lists).toContain(`127.0.0.1:${second.port}`);
  });

  test('copies a table from CSV and back', async () => {
    const { port } = await startEngineForTest();
    const lines = Array.from({ length: 2500 }, (_, n) => {
      const ts = new Date(n * 1000).toISOString().replace('T', ' ').replace('Z', '+0000');
      const state = n % 2 ? 'on' : '';
      return `s${n % 97},${ts},${n}.5,${state},"{hall: 'é', bay: ${n}}","{'a', 'b${n}'}"`;
    });
    const folder = tempFolder();
    writeFileSync(join(folder, 'in.csv'), lines.join('\n'));
    const table = 'reading (sensor, ts, value, state, place, tags)';
    const script = `${SCHEMA} COPY ${table} FROM 'in.csv';\nCOPY ${table} TO 'out.csv';`;
    await cqlsh(port, script, folder);

    const [{ total }] = await executeCql(
      `127.0.0.1:${port}`,
      'SELECT sum(value) AS total FROM plant.reading',
    );
    expect(total).toBe(2500 ** 2 / 2);
    const copied = readFileSync(join(folder, 'out.csv'), 'utf8').trimEnd().split(/\r?\n/);
    expect(copied.sort()).toEqual(lines.sort());
  });
});
