/** A boolean or text sensor as a bar of states. A bucket that held several is split among them. */
import type { VNode } from 'preact';
import uPlot from 'uplot';
import { formatDuration } from '../kit/format.ts';
import { token } from '../shell/theme.ts';
import { formatTime } from '../time/zone.ts';
import { stateColor } from './colors.ts';
import type { Frame } from './lines.tsx';
import { canvasFont, GUTTER_PX, Plot } from './plot.tsx';
import { indexAt } from './samples.ts';
import type { Stretch } from './stretches.ts';

/** The least height of a state in a bucket, so that a short fault still shows. */
const SHARE_MIN = 0.15;
const LABEL_LENGTH_MAX = 200;
const KEY_STATES_MAX = 8;

interface TimelineProps extends Frame {
  sensorKey: string;
  label: string;
  stretches: Stretch[];
  /** Leaves room for the right axis of a plot above it. */
  underTwoAxes: boolean;
}

function draw({ ctx, bbox }: uPlot, { stretches, span, sensorKey }: TimelineProps): void {
  const ratio = uPlot.pxRatio;
  const xOf = (ms: number): number =>
    Math.round(
      bbox.left +
        bbox.width * Math.min(1, Math.max(0, (ms - span.fromMs) / (span.toMs - span.fromMs))),
    );
  const tokens = new Map<string, string>();
  const fill = (name: string): void => {
    if (!tokens.has(name)) tokens.set(name, token(name));
    ctx.fillStyle = tokens.get(name)!;
  };
  ctx.save();
  Object.assign(ctx, {
    font: `500 ${canvasFont(ratio)}`,
    textAlign: 'left',
    textBaseline: 'middle',
  });
  const boxes = stretches
    .filter(({ ms, endMs }) => endMs >= span.fromMs && ms <= span.toMs)
    .map(({ ms, endMs, states }) => ({ states, x: xOf(ms), width: xOf(endMs) - xOf(ms) }));
  // The narrowest last, so that no neighbour paints over them.
  for (const { states, x, width } of boxes.sort((a, b) => b.width - a.width)) {
    const totalMs = states.reduce((sum, { ms }) => sum + ms, 0) || 1;
    const shares = states.map(({ ms }) => Math.max(SHARE_MIN, ms / totalMs));
    const scale = bbox.height / shares.reduce((a, b) => a + b);
    let y = bbox.top;
    states.forEach(({ state }, i) => {
      fill(stateColor(sensorKey, state));
      ctx.fillRect(x, y, Math.max(width, 1.5 * ratio), shares[i]! * scale);
      y += shares[i]! * scale;
    });
    const { state } = states[0]!;
    if (states.length > 1 || state.length > LABEL_LENGTH_MAX || width < 24 * ratio) continue;
    if (ctx.measureText(state).width + 14 * ratio > width) continue;
    fill(stateColor(sensorKey, state) === '--state-off' ? '--text' : '--on-accent');
    ctx.fillText(state, x + 7 * ratio, bbox.top + bbox.height / 2);
  }
  ctx.restore();
}

export function StateName({ sensorKey, state }: { sensorKey: string; state: string }): VNode {
  return (
    <>
      <span class="swatch" style={{ color: `var(${stateColor(sensorKey, state)})` }} />
      <span class="truncate" title={state}>
        {state === '' ? '""' : state}
      </span>
    </>
  );
}

/** Which colour is which, for the states within the span. */
export function StateKey({ sensorKey, stretches, span }: Omit<TimelineProps, 'label'>): VNode {
  const shown = stretches.filter(({ ms, endMs }) => endMs >= span.fromMs && ms <= span.toMs);
  const states = [
    ...new Set(shown.flatMap(({ states }) => states.map(({ state }) => state))),
  ].sort();
  return (
    <>
      {states.slice(0, KEY_STATES_MAX).map((state) => (
        <span key={state} class="legend-item muted">
          <StateName sensorKey={sensorKey} state={state} />
        </span>
      ))}
      {states.length > KEY_STATES_MAX && (
        <span class="muted">and {states.length - KEY_STATES_MAX} more</span>
      )}
    </>
  );
}

export function Timeline(props: TimelineProps): VNode {
  const { stretches, sensorKey, span, zone } = props;
  const readout = (ms: number, reachMs: number, brief: boolean): VNode | null => {
    const stretch = stretches[indexAt(stretches, ms)];
    if (!stretch || ms > stretch.endMs + reachMs) {
      return brief ? null : <div class="readout-time">{formatTime(ms, zone)} · no reading</div>;
    }
    return (
      <>
        {!brief && <div class="readout-time">From {formatTime(stretch.ms, zone)}</div>}
        {stretch.states
          .toSorted((a, b) => b.ms - a.ms)
          .slice(0, brief ? 1 : KEY_STATES_MAX)
          .map(({ state, ms }) => (
            <div key={state} class="readout-row">
              <StateName sensorKey={sensorKey} state={state} />
              {!brief && <b>{formatDuration(ms)}</b>}
              {brief && stretch.states.length > 1 && (
                <span class="muted">+{stretch.states.length - 1}</span>
              )}
            </div>
          ))}
      </>
    );
  };
  return (
    <Plot
      {...props}
      data={[
        [span.fromMs, span.toMs],
        [null, null],
      ]}
      options={() => ({
        series: [{}],
        axes: [{ show: false }],
        scales: { y: { range: [0, 1] } },
        padding: [4, props.underTwoAxes ? GUTTER_PX : 14, 0, GUTTER_PX],
      })}
      optionsKey={String(props.underTwoAxes)}
      draw={(plot) => draw(plot, props)}
      stops={() => stretches.map(({ ms }) => Math.max(ms, span.fromMs))}
      readout={readout}
    />
  );
}
