import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  added,
  COLUMNS,
  moved,
  resized,
  settled,
  stepped,
  swapped,
  type Box,
} from '../../dashboards/src/views/dashboards/layout.ts';

const integer = (min: number, max: number) => fc.integer({ min, max });
const box = fc
  .record({ x: integer(0, 11), y: integer(0, 20), width: integer(1, 12), height: integer(1, 12) })
  .map((each) => ({ ...each, width: Math.min(each.width, COLUMNS - each.x) }));
const layout = fc.array(box, { minLength: 1, maxLength: 10 }).map((boxes) => settled(boxes));
const overlap = (a: Box, b: Box) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

test('after any change, panels lie on the grid, apart, and as high as they can', () => {
  const check = (boxes: Box[], at: number, columns: number, rows: number, extra: Box) => {
    const index = at % boxes.length;
    const changes = [
      moved(boxes, index, columns, rows),
      resized(boxes, index, columns, rows),
      stepped(boxes, index, 0, Math.sign(rows)),
      swapped(boxes, index, rows < 0 ? -1 : 1),
      added(boxes, extra),
    ];
    for (const after of changes) {
      expect(after.filter(({ x, width }) => x < 0 || x + width > COLUMNS)).toEqual([]);
      expect(after.filter((a, i) => after.some((b, j) => i !== j && overlap(a, b)))).toEqual([]);
      expect(settled(after)).toEqual(after);
    }
    expect(moved(boxes, index, 0, 0)).toEqual(boxes);
  };
  fc.assert(fc.property(layout, fc.nat(), integer(-14, 14), integer(-20, 20), box, check), {
    seed: 7,
    numRuns: 150,
  });
});
