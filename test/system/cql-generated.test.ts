/** Random histories get the same answers from the engine as from Cassandra. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { randomHistory } from '../cql/generator/history.ts';
import { mismatches, record, scriptText, type Step } from '../cql/script.ts';
import { openCassandra, openEngine, withServer } from '../cql/server.ts';

const first = Number(process.env.CQL_FIRST_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.CQL_SEEDS ?? 6) }, (_, at) => first + at);

/** Where Cassandra fails inside, or its pages disagree with its whole answer, it is no oracle. */
function trusted(steps: Step[]): Step[] {
  return steps
    .filter(
      ({ expected }) => !expected.some((line) => /^(@\d+ )?! (server|read_failure)/.test(line)),
    )
    .map((each) => ({
      ...each,
      expected: each.expected.filter((line) => !/^@\d+ (?!! invalid)/.test(line)),
    }));
}

function save(seed: number, steps: Step[]): string {
  const folder = join(tmpdir(), 'tidewell-cql-histories');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `seed-${seed}.cql`), scriptText(steps));
  return `CQL_SCRIPTS=${folder} npm test -- test/cql/scripts -t "'seed-${seed}' as written"`;
}

test.for(seeds)('seed %i', { timeout: 300_000 }, async (seed) => {
  const history = randomHistory(seed);
  const steps = trusted(await withServer(openCassandra, (server) => record(server, history)));
  const answered = (mark: string) =>
    steps.filter(({ expected }) => expected.at(-1)?.startsWith(mark)).length;
  expect(answered('|'), 'statements that return rows').toBeGreaterThan(30);
  expect(answered('!'), 'statements that are refused').toBeGreaterThan(10);

  const found = await withServer(openEngine, (engine) => mismatches(engine, steps)).catch(
    (error) => [error.message],
  );
  if (found.length === 0) return;
  const replay = save(seed, steps);
  expect.fail(
    `seed ${seed} differs ${found.length} times, first at\n${found[0]}\nReplay: ${replay}`,
  );
});
