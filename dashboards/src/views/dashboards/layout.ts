/**
 * Where panels lie on the grid. Panels never overlap, and each floats up as far as it can. Every
 * function keeps the order of its list, so that an index goes on naming the same panel.
 */

export const COLUMNS = 12;
const WIDTH_MIN = 2;
const HEIGHT_MIN = 2;
const HEIGHT_MAX = 12;

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

const clamp = (value: number, min: number, max: number): number =>
  Math.min(Math.max(value, min), max);

export const bottomOf = (boxes: readonly Box[]): number =>
  Math.max(0, ...boxes.map(({ y, height }) => y + height));

/** The indexes, from the top left to the bottom right. */
export function readingOrder(boxes: readonly Box[]): number[] {
  return [...boxes.keys()].sort((a, b) => boxes[a]!.y - boxes[b]!.y || boxes[a]!.x - boxes[b]!.x);
}

/** Places the boxes one after another in `order`, each under those before it in its columns. */
export function settled<T extends Box>(boxes: readonly T[], order = readingOrder(boxes)): T[] {
  const floors = Array<number>(COLUMNS).fill(0);
  const placed = [...boxes];
  for (const index of order) {
    const box = boxes[index]!;
    const y = Math.max(...floors.slice(box.x, box.x + box.width));
    floors.fill(y + box.height, box.x, box.x + box.width);
    placed[index] = { ...box, y };
  }
  return placed;
}

/** A box passes another once its leading edge is past the other's middle. */
export function moved<T extends Box>(
  boxes: readonly T[],
  index: number,
  columns: number,
  rows: number,
): T[] {
  const box = boxes[index]!;
  const staysAbove = (other: number): boolean => {
    const { y, height } = boxes[other]!;
    const edge = y >= box.y + box.height ? box.y + box.height : box.y;
    return edge + rows > y + height / 2;
  };
  const others = readingOrder(boxes).filter((other) => other !== index);
  const x = clamp(box.x + columns, 0, COLUMNS - box.width);
  return settled(boxes.with(index, { ...box, x }), [
    ...others.filter(staysAbove),
    index,
    ...others.filter((other) => !staysAbove(other)),
  ]);
}

/** For a key: sideways by a column, and up or down as far as it takes to pass another box. */
export function stepped<T extends Box>(
  boxes: readonly T[],
  index: number,
  columns: number,
  direction: number,
): T[] {
  for (let rows = 1; direction !== 0 && rows <= bottomOf(boxes); rows++) {
    const next = moved(boxes, index, 0, direction * rows);
    if (next[index]!.y !== boxes[index]!.y) return next;
  }
  return moved(boxes, index, columns, 0);
}

export function resized<T extends Box>(
  boxes: readonly T[],
  index: number,
  columns: number,
  rows: number,
): T[] {
  const box = boxes[index]!;
  const width = clamp(box.width + columns, Math.min(WIDTH_MIN, box.width), COLUMNS - box.x);
  const height = clamp(box.height + rows, Math.min(HEIGHT_MIN, box.height), HEIGHT_MAX);
  return settled(boxes.with(index, { ...box, width, height }));
}

/** Changes places with the box before or after it, which is how a phone's one column is arranged. */
export function swapped<T extends Box>(boxes: readonly T[], index: number, step: -1 | 1): T[] {
  const order = readingOrder(boxes);
  const other = order[order.indexOf(index) + step];
  if (other === undefined) return [...boxes];
  const at = (box: T, { x, y, width }: Box): T => ({ ...box, x, y, width });
  return settled(
    boxes
      .with(index, at(boxes[index]!, boxes[other]!))
      .with(other, at(boxes[other]!, boxes[index]!)),
  );
}

/** Adds a box where it can lie highest. */
export function added<T extends Box>(boxes: readonly T[], box: T): T[] {
  const y = bottomOf(boxes);
  const tries = Array.from({ length: COLUMNS - box.width + 1 }, (_, x) =>
    settled([...boxes, { ...box, x, y }]),
  );
  return tries.reduce((best, next) => (next.at(-1)!.y < best.at(-1)!.y ? next : best));
}
