/** A whole random history, as the steps of a script whose answers are not recorded yet. */
import { step, type Step } from '../script.ts';
import { Draft } from './draft.ts';
import { Random } from './random.ts';
import { randomRead } from './reads.ts';
import * as schema from './schema.ts';
import { randomWrite } from './writes.ts';

const STEPS_PER_HISTORY = 600;

export function randomHistory(seed: number): Step[] {
  const random = new Random(seed);
  const inner = schema.randomUserType(random, 'u0', []);
  const userTypes = [inner, schema.randomUserType(random, 'u1', [inner])];
  const styles: schema.Style[] = ['stamped', 'conditional', random.pick(['stamped', 'counter'])];
  const tables = styles.map((style, at) => schema.randomTable(random, `t${at}`, style, userTypes));
  const lines = [
    `-- Seed ${seed}.`,
    ...userTypes.map(schema.createType),
    ...tables.map((table) => schema.createTable(random, table)),
  ];
  const clock = { writes: 0 };
  while (lines.length < STEPS_PER_HISTORY) {
    const table = random.pick(tables);
    const addColumn = () => {
      const column = schema.randomColumn(random, table, `v${table.others.length}`, userTypes);
      table.others.push(column);
      return `ALTER TABLE ${table.name} ADD ${schema.columnDefinition(column)};`;
    };
    lines.push(
      random.weighted(
        [300, () => randomWrite(new Draft(random, table), clock)],
        [lines.length < 60 ? 0 : 240, () => randomRead(new Draft(random, table))],
        [15, () => 'FLUSH'],
        [5, () => 'COMPACT'],
        [3, () => random.pick(['RESTART', 'CRASH'])],
        [1, addColumn],
      ),
    );
  }
  const scans = tables.map(({ name }) => `SELECT * FROM ${name};`);
  return [...lines, ...scans, 'COMPACT', 'RESTART', ...scans].map(step);
}
