import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createPacer } from '../../api/pacing.ts';

test('work that a turn has no time for waits for later ones, in order', async () => {
  const [pace, done] = [createPacer(0), [] as number[]];
  for (const number of [1, 2, 3]) pace(() => done.push(number));
  expect(done).toEqual([1]);
  await nextTurn();
  pace(() => done.push(4));
  expect(done).toEqual([1, 2]);
  await expect.poll(() => done).toEqual([1, 2, 3, 4]);
});

test('work does not wait while there is time', () => {
  const [pace, done] = [createPacer(Infinity), [] as number[]];
  for (const number of [1, 2, 3]) pace(() => done.push(number));
  expect(done).toEqual([1, 2, 3]);
});
