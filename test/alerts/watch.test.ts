/** One rule on one device, with made-up times. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Watch } from '../../services/alerts/watch.ts';
import { reading, SEED, T0 } from '../store/targets.ts';

function watching(condition, lasting = '0s', state = {}) {
  const events: string[] = [];
  const rule = { id: 'r', sensor: 's', condition: { hysteresis: 0, ...condition }, for: lasting };
  let second = 0;
  const watch = new Watch(rule as never, 'd', state, {
    happened: (_, { ending }) => events.push(`${ending ? 'resolved' : 'fired'} ${second}`),
    changed() {},
  });
  const read = (at: number, value, bad = false, nowSecond = at) => {
    second = at;
    watch.read(reading(T0 + at * 1000, value, 0, bad), T0 + nowSecond * 1000);
  };
  return { watch, events, read };
}

const ABOVE = { type: 'above', threshold: 10 };
const rate = (direction: string) => ({ type: 'rate', threshold: 5, per: '2s', direction });

test.each([
  ['above', ABOVE, '0s', [10, 11, 12, 10], ['fired 1', 'resolved 3']],
  ['hysteresis', { ...ABOVE, hysteresis: 2 }, '0s', [11, 9, 11, 8, 9], ['fired 0', 'resolved 3']],
  [
    'tenths',
    { type: 'above', threshold: 0.3, hysteresis: 0.1 },
    '0s',
    [1, 0.2],
    ['fired 0', 'resolved 1'],
  ],
  [
    'below',
    { type: 'below', threshold: 0, hysteresis: 1 },
    '0s',
    [0, -1, 0.5, 1],
    ['fired 1', 'resolved 3'],
  ],
  [
    'outside',
    { type: 'outside', low: 0, high: 10, hysteresis: 1 },
    '0s',
    [0, 11, -1, 0.5, 9.5, 5, -2],
    ['fired 1', 'resolved 5', 'fired 6'],
  ],
  [
    'a duration begins again',
    { ...ABOVE, hysteresis: 5 },
    '3s',
    [11, 11, 9, 11, 11, 11, 11],
    ['fired 6'],
  ],
  [
    'text and booleans',
    { type: 'above', threshold: 0.5 },
    '0s',
    ['1e3', 'FAULT', '21.50', 'FAULT', false, 'ON', 'OFF', 2n ** 60n],
    ['fired 2', 'resolved 4', 'fired 5', 'resolved 6', 'fired 7'],
  ],
  ['a rise', rate('rising'), '0s', [0, 3, 6, 8, 0], ['fired 2', 'resolved 3']],
  ['a fall', rate('falling'), '0s', [0, 9, 9, 3, 3, 3], ['fired 3', 'resolved 5']],
  ['either', rate('either'), '0s', [0, 9, 9, 9, 0], ['fired 1', 'resolved 3', 'fired 4']],
])('%s', (_name, condition, lasting, values, expected) => {
  const { read, events } = watching(condition, lasting);
  values.forEach((value, at) => read(at, value));
  expect(events).toEqual(expected);
});

test('a rate is not scaled up from close readings, and is scaled down from distant ones', () => {
  const { read, events, watch } = watching(rate('either'));
  for (let at = 0; at < 1000; at++) read(at / 1000, at % 2);
  read(11, 21);
  expect(events).toEqual([]);
  read(21, 51);
  expect(watch.state.firing).toMatchObject({
    value: 6,
    message: 's of d rises by 6 per 2s, more than 5',
  });
});

test('bad and late readings stay out, and a clock that is set back does not hide the rest', () => {
  const { read, events } = watching(ABOVE);
  read(5, 99, true);
  read(6, 0);
  read(4, 99, false, 7);
  read(3600, 0, false, 8);
  read(9, 99);
  expect(events).toEqual(['fired 9']);
});

test('a duration elapses with no further reading, and silence counts only while listening', () => {
  const hot = watching(ABOVE, '5s');
  hot.read(0, 11);
  expect([4999, 5000].map((ms) => hot.watch.isDue(T0 + ms, Infinity))).toEqual([false, true]);
  const { read, watch } = watching({ type: 'silence' }, '5s');
  expect(watch.isDue(Infinity, 0)).toBe(false);
  read(0, 'FAULT');
  read(3, 1, true);
  expect([0, T0 + 1, Infinity].map((ms) => watch.isDue(T0 + 5000, ms))).toEqual([
    true,
    false,
    false,
  ]);
});

test('a restart at any point, with a replay from any earlier one, changes nothing', () => {
  const values = fc.array(fc.integer({ min: 6, max: 13 }), { minLength: 1, maxLength: 40 });
  const property = fc.property(values, fc.nat(), fc.nat(), fc.nat(3), (all, a, b, seconds) => {
    const make = (state?) => watching({ ...ABOVE, hysteresis: 2 }, `${seconds}s`, state);
    const kinds = (events: string[]) => events.map((event) => event.split(' ')[0]);
    const [whole, first] = [make(), make()];
    const end = a % all.length;
    all.forEach((value, at) => whole.read(at, value));
    all.slice(0, end).forEach((value, at) => first.read(at, value));
    const second = make(JSON.parse(JSON.stringify(first.watch.state)));
    for (let at = b % (end + 1); at < all.length; at++) {
      second.watch.replay(reading(T0 + at * 1000, all[at]), T0 + 100_000);
    }
    expect(kinds([...first.events, ...second.events])).toEqual(kinds(whole.events));
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});
