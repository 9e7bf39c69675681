/** gocql, unmodified. It asks for rows without metadata, and reads the schema column by column. */
import { beforeAll, expect, test } from 'vitest';
import { startEngineForTest } from '../../support/instance.ts';
import { outputOf } from '../../support/program.ts';
import { INSTALL_TIMEOUT_MS, installGocql } from './install.ts';

let program: string;
beforeAll(async () => void (program = await installGocql()), INSTALL_TIMEOUT_MS);

test('gocql batches, pages, swaps, and reads user types and metadata', async () => {
  const { port } = await startEngineForTest();
  expect(JSON.parse(await outputOf(program, [`${port}`]))).toEqual({
    applied: [true, false],
    place: { Hall: 'north', Bay: 7 },
    tags: ['hot', 'oven'],
    rows: [0, 0.5, 1, 1.5, 2].map((value) => ({ value })),
    clustering: 'ts',
    fields: ['hall', 'bay'],
  });
});
