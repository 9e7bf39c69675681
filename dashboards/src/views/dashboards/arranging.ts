/** Moving and resizing panels, by pointer and by keyboard. */
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Box, COLUMNS, moved, resized, stepped } from './layout.ts';
import { type Panel, titleOf } from './types.ts';

const ARROWS: Record<string, [columns: number, rows: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export interface Drag {
  index: number;
  /** The layout if it were dropped now. */
  panels: Panel[];
  /** How far the panel is drawn from its place in that layout, in pixels. */
  offset: [number, number];
}

export interface Arranging {
  drag: Drag | undefined;
  /** For screen readers: where the last key left a panel. */
  said: string;
  grab: (event: PointerEvent, index: number, how: 'move' | 'resize') => void;
  press: (event: KeyboardEvent, index: number, how: 'move' | 'resize') => void;
}

function pitchOf(grid: Element): [number, number] {
  const { gridAutoRows, rowGap, columnGap } = getComputedStyle(grid);
  return [
    (grid.clientWidth + parseFloat(columnGap)) / COLUMNS,
    parseFloat(gridAutoRows) + parseFloat(rowGap),
  ];
}

const placeOf = ({ x, y, width, height }: Box): string =>
  `column ${x + 1}, row ${y + 1}, ${width} wide and ${height} high`;

export function useArranging(panels: Panel[], onChange: (panels: Panel[]) => void): Arranging {
  const [drag, setDrag] = useState<Drag>();
  const [said, say] = useState('');
  const gesture = useRef<AbortController>(undefined);
  useEffect(() => () => gesture.current?.abort(), []);

  const grab: Arranging['grab'] = (start, index, how) => {
    if (start.button !== 0) return;
    const [columnPx, rowPx] = pitchOf((start.target as Element).closest('.board')!);
    let latest: Panel[] | undefined;
    const follow = ({ pageX, pageY }: PointerEvent): void => {
      const [right, down] = [pageX - start.pageX, pageY - start.pageY];
      latest = (how === 'move' ? moved : resized)(
        panels,
        index,
        Math.round(right / columnPx),
        Math.round(down / rowPx),
      );
      const [from, to] = [panels[index]!, latest[index]!];
      const offset: Drag['offset'] = [
        right - (to.x - from.x) * columnPx,
        down - (to.y - from.y) * rowPx,
      ];
      setDrag({ index, panels: latest, offset: how === 'move' ? offset : [0, 0] });
    };
    const end = (isDropped: boolean): void => {
      gesture.current?.abort();
      setDrag(undefined);
      if (isDropped && latest) onChange(latest);
    };
    gesture.current?.abort();
    const options = { signal: (gesture.current = new AbortController()).signal };
    addEventListener('pointermove', follow, options);
    addEventListener('pointerup', () => end(true), options);
    addEventListener('pointercancel', () => end(false), options);
    addEventListener('keydown', ({ key }) => key === 'Escape' && end(false), options);
  };

  const press: Arranging['press'] = (event, index, how) => {
    const arrow = ARROWS[event.key];
    if (!arrow) return;
    event.preventDefault();
    const next = (how === 'resize' || event.shiftKey ? resized : stepped)(panels, index, ...arrow);
    onChange(next);
    say(`${titleOf(next[index]!)}: ${placeOf(next[index]!)}`);
    const handle = event.currentTarget as Element;
    requestAnimationFrame(() => handle.scrollIntoView({ block: 'nearest' }));
  };

  return { drag, said, grab, press };
}
