/** What waits for a slow client. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Backlog } from '../../services/live/backlog.ts';
import { reading, SEED } from '../store/targets.ts';

const SERIES = Array.from({ length: 12 }, (_, at) => ({ device: 'd', sensor: `${at}` }));

test("it stays within its room, and gives each sensor's newest reading or says that it has not", () => {
  const step = fc.record({ sensor: fc.nat(11), length: fc.nat(100), taken: fc.nat(20) });
  const steps = fc.array(step, { maxLength: 200, size: 'max' });
  const property = fc.property(steps, fc.integer({ min: 1000, max: 8000 }), (all, bytesMax) => {
    const backlog = new Backlog({ bytesMax: () => bytesMax });
    const [sent, got] = [new Map(), new Map()];
    const receive = (count: number) => {
      for (const [series, { ms }] of backlog.shift(count)) {
        expect(ms).toBeGreaterThan(got.get(series) ?? -1);
        got.set(series, ms);
      }
    };
    all.forEach(({ sensor, length, taken }, ms) => {
      backlog.take(SERIES[sensor], reading(ms, 'x'.repeat(length)));
      sent.set(SERIES[sensor], ms);
      expect(backlog.bytes).toBeLessThanOrEqual(bytesMax);
      if (taken < 2) receive(taken + 1);
    });
    receive(Infinity);
    expect([backlog.bytes, backlog.size]).toEqual([0, 0]);
    if (bytesMax >= 4000) expect(backlog.hasDropped).toBe(false);
    if (!backlog.hasDropped) expect(got).toEqual(sent);
  });
  fc.assert(property, { seed: SEED, numRuns: 100 });
});
