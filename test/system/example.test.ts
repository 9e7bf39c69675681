/** examples/sensors.js as its README runs it, on the engine and on Cassandra at TEST_CASSANDRA. */
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'cassandra-driver';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PROJECT_DIR, tempFolder } from '../support/folders.ts';
import { launch, type Program } from '../support/program.ts';
import { launchTidewell } from '../support/tidewell.ts';

const RANGES = { temperature: [15, 35], humidity: [20, 80], pressure: [950, 1050] };

const cassandra = process.env.TEST_CASSANDRA;
if (!cassandra) throw new Error('this suite needs Cassandra: set TEST_CASSANDRA to its host:port');

const servers = {
  engine: { NODE_1: '', DATA_CENTER: 'AWS_EU_WEST_1' },
  Cassandra: { NODE_1: cassandra, DATA_CENTER: 'datacenter1' },
};

let engine: Program;
beforeAll(async () => {
  engine = launchTidewell(['engine'], { TIDEWELL_CQL_DATACENTER: servers.engine.DATA_CENTER });
  [, servers.engine.NODE_1] = await engine.waitFor(/^engine ready (\S+)\n/m);
});
afterAll(() => engine.signal('SIGTERM'));

function launchExample(settings: { NODE_1: string; DATA_CENTER: string; KEYSPACE?: string }) {
  const cwd = tempFolder();
  const lines = Object.entries({ USERNAME: 'scylla', PASSWORD: 'secret', ...settings });
  writeFileSync(join(cwd, '.env'), lines.map(([name, value]) => `${name}=${value}\n`).join(''));
  return launch(process.execPath, [join(PROJECT_DIR, 'examples/sensors.js')], { cwd });
}

test.concurrent.for(['engine', 'Cassandra'] as const)(
  'on %s, it stores a value a second in a batch every five',
  async (server, { expect, onTestFinished }) => {
    const { NODE_1, DATA_CENTER } = servers[server];
    const KEYSPACE = `example_${randomBytes(4).toString('hex')}`;
    const example = launchExample({ NODE_1, DATA_CENTER, KEYSPACE });
    const client = new Client({ contactPoints: [NODE_1], localDataCenter: DATA_CENTER });
    onTestFinished(async () => {
      await example.signal('SIGKILL');
      await client.execute(`DROP KEYSPACE IF EXISTS ${KEYSPACE}`, [], { readTimeout: 0 });
      await client.shutdown();
    });

    await example.waitFor(/^stored 15 measurements\n/m);
    const { code, stdout, stderr } = await example.signal('SIGINT');
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const stored = [...stdout.matchAll(/^stored (\d+)/gm)].reduce((sum, [, n]) => sum + +n, 0);

    const { rows: sensors } = await client.execute(`SELECT * FROM ${KEYSPACE}.sensor`);
    expect(sensors.map(({ type }) => type).sort()).toEqual(Object.keys(RANGES).sort());
    for (const { sensor_id, type } of sensors) {
      const select = `SELECT ts, value FROM ${KEYSPACE}.measurement WHERE sensor_id = ?`;
      const { rows } = await client.execute(select, [sensor_id], { prepare: true });
      const [low, high] = RANGES[type];
      expect(rows.filter(({ value }) => value >= low && value <= high)).toHaveLength(stored / 3);
      expect(new Set(rows.map(({ ts }) => Math.floor(ts / 1000))).size).toBe(rows.length);
    }

    const { rows } = await client.execute(`DESCRIBE KEYSPACE ${KEYSPACE}`);
    const [keyspace, measurement] = rows.map((row) => row.create_statement);
    expect(keyspace).toContain(`{'class': 'NetworkTopologyStrategy', '${DATA_CENTER}': '3'}`);
    expect(measurement).toMatch(/value float,\s+PRIMARY KEY \(sensor_id, ts\)[^]*TimeWindowComp/);
  },
);

test("in the wrong data centre, it ends with the name of the engine's", async () => {
  const { code, stderr } = await launchExample({ ...servers.engine, DATA_CENTER: 'mars' }).exited;
  expect(code).toBe(1);
  expect(stderr).toContain(servers.engine.DATA_CENTER);
});
