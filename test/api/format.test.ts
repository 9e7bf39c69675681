import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonMembers } from '../../api/format-readings.ts';
import { formatTime } from '../../api/format-time.ts';
import { anyTime, anyValue } from '../store/arbitraries.ts';
import { SEED } from '../store/targets.ts';

const options = { seed: SEED, numRuns: 2_000 };

test('a time is what Date writes, and then any finer digits', () => {
  const property = fc.property(anyTime, fc.nat(90_000), ({ ms, nanos }, step) => {
    const finer = String(nanos).padStart(6, '0').replace(/0+$/, '');
    for (const each of [ms, ms - Math.sign(ms) * step]) {
      expect(formatTime(each, nanos)).toBe(new Date(each).toISOString().replace('Z', `${finer}Z`));
    }
  });
  fc.assert(property, options);
});

test('a value parses back exactly, also for a parser with exact integers', () => {
  const property = fc.property(anyValue, (value) => {
    const json = jsonMembers(0, 0, value, false).replace(/^"ts":"[^"]+","value":/, '');
    if (/^-?\d+$/.test(json)) expect(BigInt(json)).toBe(BigInt(value));
    if (typeof value !== 'bigint') expect(JSON.parse(json)).toBe(value);
  });
  fc.assert(property, options);
});
