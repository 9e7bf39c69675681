import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { memoryPipeline } from './memory-writer.ts';

const NOW = Date.UTC(2026, 2, 10, 9);

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: NOW }));
afterEach(() => void vi.useRealTimers());

/** Sends each step's payload at its time, and returns the readings' times as offsets from now. */
async function timesOf(steps, options = {}) {
  const { writer, pipeline, send } = memoryPipeline(options);
  for (const [offsetMs, payload = '1', topic = 'd/a'] of steps) {
    vi.setSystemTime(NOW + offsetMs);
    send(topic, payload);
  }
  await pipeline.drain();
  return writer.readings.map(({ ms, nanos }) => [ms - NOW, nanos]);
}

const isRising = (times) =>
  times.slice(1).every(([ms, nanos], at) => (ms - times[at][0] || nanos - times[at][1]) > 0);

test("only a sensor's second reading in a millisecond has finer digits", async () => {
  const steps = [[0], [0], [0, '1', 'd/b'], [0, 'ON'], [0, '{"a":1}', 'd'], [1], [1, '1', 'd/b']];
  expect(await timesOf(steps)).toEqual([
    [0, 0],
    [0, 1],
    [0, 0],
    [0, 2],
    [0, 3],
    [1, 0],
    [1, 0],
  ]);
});

test('the readings of one object share a time', async () => {
  expect(await timesOf([[0], [0, '{"b":1,"a":1}', 'd']])).toEqual([
    [0, 0],
    [0, 1],
    [0, 1],
  ]);
});

test('a long array of untimed objects is kept in order', async () => {
  const array = JSON.stringify(Array.from({ length: 2500 }, (_, a) => ({ a })));
  const times = await timesOf([[0, array, 'd'], [0, array, 'd'], [1], [50]]);
  expect(times).toHaveLength(5002);
  expect(isRising(times)).toBe(true);
  expect(times.at(-1)).toEqual([50, 0]);
});

test('when the clock steps back, order holds and arrival times slow down to meet it', async () => {
  const times = await timesOf([[0], [-60_000], [-60_000], [-59_999], [-30_000], [60_001]]);
  expect(times).toEqual([
    [0, 0],
    [0, 1],
    [0, 2],
    [0, 3],
    [15_000, 0],
    [60_001, 0],
  ]);
});

test('a restart with the clock behind carries on after the stored readings', async () => {
  const times = await timesOf([[0]], { writer: { clockHighWaterMs: NOW + 5000 } });
  expect(times).toEqual([[5001, 0]]);
});

test('a clock that was days ahead is followed back, and overwrites nothing', async () => {
  const week = 7 * 86_400_000;
  const times = await timesOf([[0], [week], [0], [week], [0], [week + 1]]);
  expect(times.map(([ms]) => ms)).toEqual([0, week, 0, week, 0, week + 1]);
  expect(new Set(times.map(String)).size).toBe(times.length);
  expect(times.at(-1)).toEqual([week + 1, 0]);
});

test('workers never give one sensor the same time', async () => {
  const steps = Array.from({ length: 1500 }, () => [0]);
  const times = [];
  for (const worker of [0, 1, 99]) times.push(...(await timesOf(steps, { worker })));
  expect(new Set(times.map(String)).size).toBe(4500);
  expect(() => memoryPipeline({ worker: 100 })).toThrow('from 0 to 99');
});
