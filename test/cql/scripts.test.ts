/** The engine gives the answers that the scripts have recorded from Cassandra. */
import { describe, expect, test } from 'vitest';
import { loadScripts, mismatches, step, type Step } from './script.ts';
import { openEngine, withServer } from './server.ts';

const WRITE = /^(INSERT|UPDATE|DELETE|BEGIN)/;
const WRITES_PER_COMPACTION = 7;

/** Every write gets a file of its own, so that reads and compactions do the merging. */
function flushingEveryWrite(steps: Step[]): Step[] {
  let writes = 0;
  return steps.flatMap((each) =>
    WRITE.test(each.text) && !each.expected.at(-1)?.startsWith('!')
      ? [each, step(++writes % WRITES_PER_COMPACTION === 0 ? 'COMPACT' : 'FLUSH')]
      : [each],
  );
}

async function expectAnswers(steps: Step[]) {
  const found = await withServer(openEngine, (engine) => mismatches(engine, steps));
  expect(found.length, `\n${found.join('\n')}\n`).toBe(0);
}

describe.each(loadScripts())('$name', ({ steps }) => {
  test('as written', () => expectAnswers(steps));
  test('with a flush after every write', () => expectAnswers(flushingEveryWrite(steps)));
});
