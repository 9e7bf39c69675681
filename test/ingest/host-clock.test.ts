import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ArrivalClock, Arrivals } from '../../ingest/arrival-clock.ts';
import { newClockMark } from '../../services/store/clock-mark.ts';

const NOW = Date.UTC(2026, 2, 10, 9);
const DAY_MS = 86_400_000;
const YEAR_MS = 365 * DAY_MS;

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date', 'performance'], now: NOW }));
afterEach(() => void vi.useRealTimers());

function newHost() {
  const clockMark = newClockMark();
  let clock = new ArrivalClock({ clockHighWaterMs: 0, clockMark });
  let sensor = new Arrivals();
  return {
    /** Sets the clock, with or without a restart, and gives a reading's time a second later. */
    set(ms: number, restart: boolean) {
      vi.setSystemTime(ms);
      if (restart) {
        clock = new ArrivalClock({ clockHighWaterMs: 0, clockMark });
        sensor = new Arrivals();
      }
      clock.update();
      vi.advanceTimersByTime(1000);
      clock.update();
      const nanos = clock.stamp([sensor]);
      return { ms: clock.ms, nanos };
    },
    isWrongClock: (ms: number) => clock.isWrongClock(ms),
  };
}

test.each([false, true])(
  'arrival times carry on past a clock that goes back (restart: %s)',
  (restart) => {
    const host = newHost();
    const times = [NOW, NOW - YEAR_MS, 0, NOW + DAY_MS].map((ms) => host.set(ms, restart).ms - NOW);
    const late = restart ? 1 : 0;
    expect(times).toEqual([1000, 1500 + late, 2500 + 2 * late, DAY_MS + 1000]);
  },
);

test.each([false, true])(
  'a leap ahead is followed back, even by way of 1970 (restart: %s)',
  (restart) => {
    const host = newHost();
    const times = [NOW, NOW + 5 * YEAR_MS, 0, NOW + DAY_MS].map((ms) => host.set(ms, restart).ms);
    expect(times[2]).toBeGreaterThan(times[1]);
    expect([times[1], times[3]]).toEqual([NOW + 5 * YEAR_MS + 1000, NOW + DAY_MS + 1000]);
  },
);

test('a board that was set long ago, and boots at its old date again, is not followed back', () => {
  vi.setSystemTime(NOW - YEAR_MS);
  const host = newHost();
  host.set(NOW - YEAR_MS, false);
  host.set(NOW, false);
  vi.advanceTimersByTime(2 * DAY_MS);
  const before = host.set(Date.now(), false).ms;
  expect(host.set(NOW - YEAR_MS, true).ms).toBeGreaterThan(before);
});

test('after a leap is undone, a device whose clock was never set is judged again', () => {
  const host = newHost();
  for (const ms of [NOW, NOW + 5 * YEAR_MS, NOW + 5000]) host.set(ms, false);
  expect([host.isWrongClock(60_000), host.isWrongClock(NOW)]).toEqual([true, false]);
});

test('a first boot in 1970 believes devices, and judges them once it is set', () => {
  vi.setSystemTime(0);
  const host = newHost();
  expect([host.set(0, false).ms, host.isWrongClock(NOW)]).toEqual([1001, false]);
  expect([host.set(NOW, false).ms, host.isWrongClock(NOW + YEAR_MS)]).toEqual([NOW + 1000, true]);
  // Being set was no leap that a later step back could undo.
  expect(host.set(NOW - YEAR_MS, false).ms).toBeGreaterThan(NOW + 1000);
});

test('whatever the clock does, good device times are believed and no arrival time repeats', () => {
  const clockAt = fc.constantFrom(0, NOW - YEAR_MS, NOW - DAY_MS, NOW, NOW + 5 * YEAR_MS);
  const steps = fc.array(fc.tuple(clockAt, fc.boolean()), { maxLength: 8 });
  fc.assert(
    fc.property(steps, (all) => {
      vi.setSystemTime(NOW);
      const host = newHost();
      const times = all.map(([ms, restart], at) => {
        const time = host.set(ms + at * 1000, restart);
        expect(host.isWrongClock(NOW + at * 1000)).toBe(false);
        return `${time.ms} ${time.nanos}`;
      });
      expect(new Set(times).size).toBe(times.length);
    }),
    { seed: 4, numRuns: 300 },
  );
});
