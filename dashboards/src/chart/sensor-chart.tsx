/** A chart of sensors that loads its own data and stays live: lines above, timelines below. */
import { Fragment, type VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { sensorKey, type SensorName } from '../api/types.ts';
import { Button } from '../kit/button.tsx';
import { formatDuration } from '../kit/format.ts';
import { ErrorState, Loading } from '../kit/states.tsx';
import { useSize } from '../kit/use-size.ts';
import { fixedRange, isLive, resolveRange, type Span, type TimeRange } from '../time/range.ts';
import { useNow, useZone } from '../time/use-time.ts';
import { formatTime } from '../time/zone.ts';
import './chart.css';
import { seriesColor } from './colors.ts';
import type { History } from './history.ts';
import { type Frame, Lines, type Threshold } from './lines.tsx';
import { stretchesOfReadings } from './stretches.ts';
import { TimeInStates } from './time-in-states.tsx';
import { StateKey, Timeline } from './timeline.tsx';
import { type Histories, useHistories } from './use-histories.ts';

export type { Threshold };

const PLOT_PX_MIN = 180;

export interface ChartSeries extends SensorName {
  label?: string | undefined;
}

export interface SensorChartProps {
  series: readonly ChartSeries[];
  range: TimeRange;
  /** Without it, the chart does not zoom. */
  onZoom?: (range: TimeRange) => void;
  thresholds?: readonly Threshold[];
  /** Of the plots of lines together, in pixels. With `fill`, the whole chart is as high as its parent. */
  height?: number | 'fill';
  /** A plot for each `unit` or each `sensor`, and not one for all lines. */
  split?: 'unit' | 'sensor' | undefined;
  /** Whether lines and states are named. True by default. */
  legend?: boolean;
  /** Lists the time spent in each state under a timeline. */
  timeInStates?: boolean;
  /** The data is loaded again when this changes. */
  revision?: unknown;
}

interface Shown extends History {
  name: SensorName;
  key: string;
  label: string;
  unit: string;
  color: string;
}

/** About one bucket for two pixels, in coarse steps, so that a resize seldom loads again. */
function pointsFor(widthPx: number): number {
  return widthPx === 0 ? 0 : Math.min(1000, Math.ceil(widthPx / 400) * 200);
}

function resolution(shown: Shown[]): string {
  const everyMs = Math.max(...shown.map(({ everyMs }) => everyMs));
  return everyMs === 0 ? 'Raw readings' : `Mean and min–max of each ${formatDuration(everyMs)}`;
}

/** Says so if a plot has nothing in its span, and leads to the nearest reading. */
function Nothing({ shown, span, zone, onZoom }: Frame & { shown: Shown[] }): VNode | null {
  const times = shown.flatMap(({ samples }) => samples);
  if (times.some(({ ms, widthMs }) => ms + widthMs >= span.fromMs && ms < span.toMs)) return null;
  const nearest = times.findLast(({ ms }) => ms < span.fromMs) ?? times[0];
  const length = span.toMs - span.fromMs;
  const go = (ms: number): void => {
    const fromMs = ms - length * (ms < span.fromMs ? 0.9 : 0.1);
    onZoom?.({ fromMs, toMs: fromMs + length });
  };
  return (
    <div class="chart-nothing">
      <span>No readings in this range</span>
      {nearest && onZoom && (
        <Button compact onClick={() => go(nearest.ms)}>
          Go to {formatTime(nearest.ms, zone, 'minute')}
        </Button>
      )}
    </div>
  );
}

function LinePart({
  lines,
  frame,
  thresholds,
  height = 220,
  legend = true,
}: SensorChartProps & { lines: Shown[]; frame: Frame }): VNode {
  return (
    <div class="chart-part lines">
      {legend && (
        <div class="legend">
          {lines.map(({ key, label, unit, color }) => (
            <span key={key} class="legend-item">
              <span class="swatch line" style={{ color: `var(${color})` }} />
              <span class="truncate" title={label}>
                {label}
              </span>
              {unit && <span class="muted">{unit}</span>}
            </span>
          ))}
          {height !== 'fill' && <span class="legend-note muted">{resolution(lines)}</span>}
        </div>
      )}
      <div class="chart-plot" style={height === 'fill' ? {} : { height: `${height}px` }}>
        <Lines {...frame} lines={lines} thresholds={thresholds} />
        <Nothing {...frame} shown={lines} />
      </div>
    </div>
  );
}

interface StatePartProps {
  state: Shown;
  frame: Frame;
  nowMs: number;
  legend: boolean;
  underTwoAxes: boolean;
}

function StatePart({ state, frame, nowMs, legend, underTwoAxes }: StatePartProps): VNode {
  const stretches = state.stretches ?? stretchesOfReadings(state.samples, nowMs);
  const shared = { ...frame, sensorKey: state.key, stretches, underTwoAxes };
  const isBlank = !stretches.some(
    ({ ms, endMs }) => endMs >= frame.span.fromMs && ms <= frame.span.toMs,
  );
  return (
    <div class="chart-part">
      {legend && (
        <div class="legend">
          <span class="truncate" title={state.label}>
            {state.label}
          </span>
          <StateKey {...shared} />
        </div>
      )}
      <div class="chart-plot timeline">
        <Timeline {...shared} label={state.label} />
        {isBlank && <Nothing {...frame} shown={[state]} />}
      </div>
    </div>
  );
}

/** The length of the path that all the devices' names begin with, which tells none apart. */
function sharedPathLength(devices: string[]): number {
  const [first = ''] = devices;
  const ends = [...first.matchAll(/\/(?=.)/g)].map(({ index }) => index + 1);
  return ends.findLast((end) => devices.every((name) => name.startsWith(first.slice(0, end)))) ?? 0;
}

function shownOf(series: readonly ChartSeries[], histories: Histories | undefined): Shown[] {
  const devices = [...new Set(series.map(({ device }) => device))];
  const skipped = sharedPathLength(devices);
  return series.flatMap((name, i): Shown[] => {
    const history = histories?.get(sensorKey(name));
    if (!history) return [];
    const sensor = history.about?.displayName || name.sensor;
    const label =
      name.label || (devices.length > 1 ? `${name.device.slice(skipped)} · ${sensor}` : sensor);
    const [unit, color] = [history.about?.unit ?? '', seriesColor(i)];
    return [{ ...history, name, key: sensorKey(name), label, unit, color }];
  });
}

function grouped(lines: Shown[], split: SensorChartProps['split']): Map<string, Shown[]> {
  const groups = new Map<string, Shown[]>();
  for (const line of lines) {
    // Without a unit, only sensors of one name are taken to measure the same.
    const kind = line.unit || `\n${line.name.sensor}`;
    const group = split === 'sensor' ? line.key : split === 'unit' ? kind : '';
    groups.set(group, [...(groups.get(group) ?? []), line]);
  }
  return groups;
}

export function SensorChart(props: SensorChartProps): VNode {
  const { series, range, onZoom, height = 220, split, legend = true, revision } = props;
  const element = useRef<HTMLDivElement>(null);
  const zone = useZone();
  const points = pointsFor(useSize(element).width);
  const { data, error, loading, reload } = useHistories(series, { range, zone, points, revision });
  const nowMs = useNow(isLive(range) || Date.parse(range.to) > Date.now() ? 1_000 : undefined);
  const frame = {
    span: resolveRange(range, nowMs),
    zone,
    onZoom: onZoom && ((span: Span) => onZoom(fixedRange(span))),
  };

  const shown = shownOf(series, data);
  const groups = grouped(
    shown.filter(({ isState }) => !isState),
    split,
  );
  const plotHeight =
    height === 'fill' || groups.size < 2 ? height : Math.max(PLOT_PX_MIN, height / groups.size);
  const hasTwoAxes = [...groups.values()].some((lines) =>
    lines.some(({ unit }) => unit !== lines[0]!.unit),
  );
  const missing = data && !loading ? series.filter((one) => !data.has(sensorKey(one))) : [];

  return (
    <div
      ref={element}
      class={height === 'fill' ? 'chart fill' : 'chart'}
      aria-busy={!data || loading}
    >
      {(!data || (loading && shown.length === 0)) && (
        <div class="chart-plot" style={height === 'fill' ? {} : { height: `${height}px` }}>
          {error ? <ErrorState compact error={error} retry={reload} /> : <Loading compact />}
        </div>
      )}
      {[...groups].map(([group, lines]) => (
        <LinePart key={group} {...props} height={plotHeight} lines={lines} frame={frame} />
      ))}
      {shown
        .filter(({ isState }) => isState)
        .map((state) => (
          <Fragment key={state.key}>
            <StatePart
              state={state}
              frame={frame}
              nowMs={nowMs}
              legend={legend}
              underTwoAxes={hasTwoAxes}
            />
            {props.timeInStates && (
              <TimeInStates
                name={state.name}
                range={range}
                state={state.samples.at(-1)?.reading?.value}
              />
            )}
          </Fragment>
        ))}
      {missing.map(({ device, sensor }, i) => (
        <p key={i} class="chart-missing muted wrap">
          {device} has no sensor {sensor}.
        </p>
      ))}
    </div>
  );
}
