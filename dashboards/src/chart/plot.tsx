/** A uPlot canvas with a time axis in the viewer's zone. Lines and timelines are drawn on it. */
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { Observable, useObservable } from '../kit/observable.ts';
import { useSize } from '../kit/use-size.ts';
import { theme, token } from '../shell/theme.ts';
import { Cursor, type CursorProps } from './cursor.tsx';
import { type Tick, timeTicks } from './ticks.ts';

/** The same in every plot, so that plots above one another line up. */
export const GUTTER_PX = 52;

/** A canvas keeps the font that it was drawn with. */
const fontLoaded = new Observable(false);
void document.fonts.ready.then(() => fontLoaded.set(true));

export function canvasFont(scale = 1): string {
  return `${Math.round(11 * scale)}px ${token('--font')}`;
}

export function axisStyle(): uPlot.Axis {
  return {
    font: canvasFont(),
    stroke: token('--text-muted'),
    grid: { stroke: token('--grid'), width: 1 },
    ticks: { show: false },
  };
}

/** Without the time axis and its scale, which come first in uPlot's lists. */
export type PlotOptions = Pick<uPlot.Options, 'series' | 'axes' | 'scales' | 'bands' | 'padding'>;

interface PlotProps extends CursorProps {
  zone: string;
  data: uPlot.AlignedData;
  options: () => PlotOptions;
  /** The plot is built again when this changes. */
  optionsKey: string;
  /** Draws over the series. */
  draw: (plot: uPlot) => void;
}

export function Plot(props: PlotProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const current = useRef(props);
  current.current = props;
  const size = useSize(frame);
  const [box, setBox] = useState<uPlot.BBox>();
  const hasRoom = size.width > 2 * GUTTER_PX && size.height > 0;

  useLayoutEffect(() => {
    if (!hasRoom) return;
    const { series, axes = [], scales, ...rest } = props.options();
    let ticks: Tick[] = [];
    const timeAxis: uPlot.Axis = {
      ...axisStyle(),
      size: 24,
      gap: 6,
      splits({ width }) {
        ticks = timeTicks(current.current.span, width - GUTTER_PX, current.current.zone);
        return ticks.map(({ ms }) => ms);
      },
      values: () => ticks.map(({ label }) => label),
    };
    const measure = ({ bbox: { left, top, width, height } }: uPlot): void => {
      const ratio = uPlot.pxRatio;
      setBox({
        left: left / ratio,
        top: top / ratio,
        width: width / ratio,
        height: height / ratio,
      });
    };
    const range = (): [number, number] => [current.current.span.fromMs, current.current.span.toMs];
    const made = new uPlot(
      {
        ...size,
        ...rest,
        series: [{}, ...series],
        axes: [timeAxis, ...axes],
        scales: { x: { time: false, range }, ...scales },
        cursor: { show: false },
        legend: { show: false },
        hooks: { setSize: [measure], draw: [(self) => current.current.draw(self)] },
      },
      props.data,
      canvas.current!,
    );
    plot.current = made;
    return () => {
      plot.current = undefined;
      made.destroy();
    };
  }, [hasRoom, props.optionsKey, useObservable(theme), useObservable(fontLoaded)]);

  useLayoutEffect(() => void (hasRoom && plot.current?.setSize(size)), [size]);
  useLayoutEffect(() => plot.current?.setData(props.data), [props.data]);

  return (
    <div class="plot" ref={frame}>
      <div class="plot-canvas" ref={canvas} />
      {box && <Cursor {...props} box={box} />}
    </div>
  );
}
