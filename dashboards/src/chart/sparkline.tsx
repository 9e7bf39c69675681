/** A line with no axes. A null is a gap. */
import type { VNode } from 'preact';

const [WIDTH, HEIGHT] = [100, 24];

export interface Trend {
  values: (number | null)[];
  bounds: ([number, number] | null)[];
}

interface SparklineProps {
  values: readonly (number | null)[];
  /** The least and greatest behind each value, drawn as a band. */
  bounds?: readonly (readonly [number, number] | null)[];
  /** In pixels. It is as wide as its parent. */
  height?: number;
}

export function Sparkline({ values, bounds = [], height = HEIGHT }: SparklineProps): VNode {
  const all = [...values, ...bounds.flat()].filter((value) => value !== null);
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const point = (value: number, i: number): string => {
    const share = high > low ? (value - low) / (high - low) : 0.5;
    return `${((i * WIDTH) / Math.max(1, values.length - 1)).toFixed(1)} ${(HEIGHT - 2 - share * (HEIGHT - 4)).toFixed(1)}`;
  };
  const runs: number[][] = [];
  values.forEach((value, i) => {
    if (value === null) return;
    if ((values[i - 1] ?? null) === null) runs.push([]);
    runs.at(-1)!.push(i);
  });
  const through = (run: number[], at: (i: number) => number): string =>
    run.map((i) => point(at(i), i)).join('L');
  const edge = (side: 0 | 1) => (i: number) => bounds[i]?.[side] ?? values[i]!;
  return (
    <svg
      width="100%"
      height={height}
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      preserveAspectRatio="none"
      overflow="visible"
      class="sparkline"
      aria-hidden="true"
    >
      <path
        d={runs
          .map((run) => `M${through(run, edge(0))}L${through(run.toReversed(), edge(1))}Z`)
          .join('')}
        fill="var(--series-0)"
        opacity={0.2}
      />
      {runs.map((run) => (
        <path
          key={run[0]}
          d={`M${through(run, (i) => values[i]!)}h0`}
          fill="none"
          stroke="var(--series-0)"
          stroke-width={run.length > 1 ? 1.5 : 3.5}
          stroke-linecap="round"
          stroke-linejoin="round"
          vector-effect="non-scaling-stroke"
        />
      ))}
    </svg>
  );
}
