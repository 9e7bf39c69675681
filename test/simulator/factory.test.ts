import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildFactory, type Station } from '../../simulator/factory/factory.ts';

const factory = (plan = {}) => buildFactory({ seed: 1, devices: 4, fields: 8, ...plan });

function record({ machine, sensors }: Station, samples: number, stepSeconds: number) {
  return Array.from({ length: samples }, () => {
    machine.advance(stepSeconds);
    return JSON.parse(`{${sensors.map((sensor) => sensor()).join()}}`);
  });
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;

function correlation(xs: number[], ys: number[]): number {
  const [meanX, meanY] = [mean(xs), mean(ys)];
  const product = (as: number[], a: number, bs: number[], b: number) =>
    mean(as.map((value, index) => (value - a) * (bs[index] - b)));
  const spread = Math.sqrt(product(xs, meanX, xs, meanX) * product(ys, meanY, ys, meanY));
  return product(xs, meanX, ys, meanY) / spread;
}

describe('the factory', () => {
  test('is lines of four kinds of machine', () => {
    expect(factory({ devices: 5 }).map(({ topic }) => topic)).toEqual([
      'factory/line-1/tempering',
      'factory/line-1/conching',
      'factory/line-1/cooling',
      'factory/line-1/packing',
      'factory/line-2/tempering',
    ]);
  });

  test("a machine's values depend on the seed, and not on the other machines", () => {
    const third = (plan: object) => record(factory(plan)[2], 200, 30);
    const crowd = factory({ devices: 9 });
    record(crowd[0], 50, 30);
    expect(record(crowd[2], 200, 30)).toEqual(third({}));
    expect(third({ seed: 2 })).not.toEqual(third({}));
  });

  test('gives exactly the sensors asked for, with sound values at any step', () => {
    const plans = fc.record({ seed: fc.nat(), fields: fc.integer({ min: 1, max: 300 }) });
    const steps = fc.constantFrom(0.001, 1, 60, 86_400);
    const property = fc.property(plans, steps, (plan, step) => {
      for (const sample of factory(plan).flatMap((station) => record(station, 3, step))) {
        const { state = 'none', ...numbers } = sample;
        expect(Object.keys(sample)).toHaveLength(plan.fields);
        expect(state).toMatch(/^[a-z-]+$/);
        expect(Object.values<number>(numbers).every((value) => value >= 0)).toBe(true);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 60 });
  });
});

describe.each(factory())('four days of $topic', (station) => {
  const { kind } = station.machine;
  const samples = record(station, 4 * 8640, 10);
  const column = (name: string) => samples.map((sample) => sample[name]);
  const pairs = samples.slice(1).map((after, index) => [samples[index], after]);

  test('hold every step of the recipe in order, idle spells and faults', () => {
    const steps = kind.recipe.map(({ name }) => name);
    expect(new Set(column('state'))).toEqual(new Set([...steps, 'idle', 'fault']));
    const worked = column('state')
      .filter((state) => steps.includes(state))
      .filter((state, index, all) => state !== all[index - 1]);
    const first = steps.indexOf(worked[0]);
    expect(worked).toEqual(worked.map((_, index) => steps[(first + index) % steps.length]));
  });

  test('count only while the machine produces', () => {
    const producing = kind.recipe.find(({ produces }) => produces)!.name;
    const steady = pairs.filter(([before, after]) => before.state === after.state);
    const rising = steady.filter(([before, after]) => after.counter > before.counter);
    expect(new Set(rising.map(([before]) => before.state))).toEqual(new Set([producing]));
    expect(pairs.every(([before, after]) => after.counter >= before.counter)).toBe(true);
  });

  test('stand still during a fault', () => {
    const stopped = samples.filter(
      ({ state }, index) => state === 'fault' && samples[index - 4]?.state === 'fault',
    );
    expect(new Set(stopped.flatMap(({ pulse, pressure }) => [pulse, pressure]))).toEqual(
      new Set([0]),
    );
  });

  test('have a temperature that lags behind its set point', () => {
    const temperatures = column('temperature');
    const range = Math.max(...temperatures) - Math.min(...temperatures);
    const jumps = pairs.map(([before, after]) => Math.abs(after.temperature - before.temperature));
    expect(range).toBeGreaterThan(8);
    expect(Math.max(...jumps)).toBeLessThan(range / 3);
  });

  test('have pressure and vibration that follow the drive', () => {
    expect(correlation(column('pulse'), column('pressure'))).toBeGreaterThan(0.8);
    expect(correlation(column('pulse'), column('vibration'))).toBeGreaterThan(0.5);
  });
});
