/** The answers in the CQL scripts are Cassandra's. With CQL_RECORD=1 they are written anew. */
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadScripts, mismatches, record, scriptText } from '../cql/script.ts';
import { openCassandra, withServer } from '../cql/server.ts';

test.for(loadScripts())('$name', { timeout: 300_000 }, ({ path, steps }) =>
  withServer(openCassandra, async (cassandra) => {
    if (process.env.CQL_RECORD)
      return writeFileSync(path, scriptText(await record(cassandra, steps)));
    const found = await mismatches(cassandra, steps);
    expect(found.length, `\n${found.join('\n')}\n`).toBe(0);
  }),
);
