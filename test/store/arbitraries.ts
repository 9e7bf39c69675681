/** Values and times for property tests, leaning towards the awkward ones. */
import fc from 'fast-check';
import { TIME_MS_MAX } from '../../services/store/time-range.ts';
import { DAY_MS, T0 } from './targets.ts';

export const anyValue = fc.oneof(
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.constantFrom(0, -0, 21.5, 2 ** 53, 2 ** 60, -(2 ** 63), 1e21),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
  fc.boolean(),
  fc.string({ unit: 'binary' }),
  fc.constantFrom('', '\0', '21.50', 'ON', '\ufeffa', '🍫'),
);

/** Few enough that times repeat, with both sides of 1970 and of bucket boundaries. */
export const nearTime = fc.record({
  ms: fc.constantFrom(-TIME_MS_MAX, -DAY_MS, -1, 0, 1, 2 ** 31, T0 - 1, T0, T0 + 1, TIME_MS_MAX),
  nanos: fc.constantFrom(0, 0, 1, 999_999),
});

export const anyTime = fc.oneof(
  nearTime,
  fc.record({
    ms: fc.integer({ min: -TIME_MS_MAX, max: TIME_MS_MAX }),
    nanos: fc.integer({ min: 0, max: 999_999 }),
  }),
);

export const anyReading = fc
  .tuple(anyTime, anyValue, fc.boolean())
  .map(([time, value, bad]) => ({ ...time, value, bad }));
