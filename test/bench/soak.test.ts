import { expect, test } from 'vitest';
import { soakFaults } from '../../bench/soak/report.ts';

const MIB = 1024 ** 2;

/** A run that warms up over its first quarter and then saws up and down. */
function faultsOf(change = () => ({})) {
  const samples = Array.from({ length: 180 }, (_, at) => ({
    seconds: 10 * at,
    nodeBytes: (60 + Math.min(at, 45) + 3 * (at % 7)) * MIB,
    engineBytes: 30 * MIB,
    descriptors: 80,
    files: 20 + 8 * (at % 4),
    diskBytes: Math.min(at, 45) * MIB,
    readings: 1000 * at,
    compactions: at,
    ...change(at),
  }));
  return soakFaults({ retentionSeconds: 180, requests: 1, samples });
}

test('a soak tells a leak from a warm-up, and an idle run from a flat one', () => {
  expect(faultsOf()).toEqual([]);
  expect(faultsOf((at) => ({ engineBytes: (30 + at / 10) * MIB }))).toEqual([
    'engine, MiB rose from 39 to 45',
  ]);
  expect(faultsOf((at) => ({ files: at }))).toEqual(['files rose from 89.5 to 149.5']);
  expect(faultsOf(() => ({ compactions: NaN }))).toEqual([
    'there were no compactions in the second half',
  ]);
});
