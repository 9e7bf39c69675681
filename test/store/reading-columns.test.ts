import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReadingColumns } from '../../services/store/reading-columns.ts';

test('numbers that are added together fill a batch as they do one by one', () => {
  const sample = fc.tuple(fc.nat(), fc.nat(999_999), fc.array(fc.tuple(fc.nat(), fc.double())));
  const property = fc.property(fc.array(sample, { maxLength: 600, size: 'max' }), (samples) => {
    const [together, single] = [new ReadingColumns(), new ReadingColumns()];
    for (const [ms, nanos, fields] of samples) {
      const sensors = fields.map(([number]) => ({ number }));
      const numbers = Float64Array.of(NaN, ...fields.map(([, value]) => value));
      together.addNumbers(sensors, ms, nanos, numbers, 1);
      for (const [number, value] of fields) single.add(number, ms, nanos, value, false);
    }
    expect(together).toEqual(single);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});
