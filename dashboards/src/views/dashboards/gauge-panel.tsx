/** A sensor's newest reading on an arc, with the stretches beyond its limits marked. */
import type { VNode } from 'preact';
import { formatNumber } from '../../kit/format.ts';
import { Ago } from '../../time/time.tsx';
import {
  type ContentProps,
  NoReading,
  quantityOf,
  useTrend,
  valueText,
  Warning,
  warningOf,
} from './reading.tsx';
import type { Panel } from './types.ts';

const [CENTRE_X, CENTRE_Y] = [100, 88];
const SWEEP = (4 * Math.PI) / 3;
const [RADIUS, LIMITS_RADIUS] = [72, 84];
const CHARACTERS_MAX = 22;
/** Of the scale, beyond what an open end must reach. */
const MARGIN = 0.1;

/** From one share of the scale to another. */
function arc(radius: number, from: number, to: number): string {
  const point = (share: number): string => {
    const angle = (share - 0.5) * SWEEP;
    return `${(CENTRE_X + radius * Math.sin(angle)).toFixed(2)} ${(CENTRE_Y - radius * Math.cos(angle)).toFixed(2)}`;
  };
  return `M${point(from)}A${radius} ${radius} 0 ${(to - from) * SWEEP > Math.PI ? 1 : 0} 1 ${point(to)}`;
}

/** An open end is a round number beyond the readings and limits. Without a low limit, zero is in. */
function scaleOf({ min, max, low, high }: Panel, seen: number[]): [number, number] {
  const values = [...seen, min ?? low ?? 0, low, high, max].filter((value) => value !== undefined);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const length = most - least || 1;
  const step = 10 ** Math.floor(Math.log10(length / 2));
  const start = least === 0 && max !== 0 ? 0 : Math.floor((least - length * MARGIN) / step) * step;
  return [min ?? start, max ?? Math.ceil((most + length * MARGIN) / step) * step];
}

export function GaugePanel({ panel, currents, range }: ContentProps): VNode {
  const current = currents[0]!;
  const { reading, about } = current;
  const trend = useTrend(current, range);
  if (!reading) return <NoReading {...current} />;
  const number = quantityOf(reading);
  const [min, max] = scaleOf(
    panel,
    [number, ...(trend?.bounds.flat() ?? [])].filter((value) => value !== null),
  );
  const share = (value: number): number => Math.min(1, Math.max(0, (value - min) / (max - min)));
  const { low = min, high = max } = panel;
  const text = valueText(reading.value, panel);
  const shown = text.length > CHARACTERS_MAX ? `${text.slice(0, CHARACTERS_MAX)}…` : text;
  const warning = warningOf(reading, panel);
  const label = `${text}${about?.unit ? ` ${about.unit}` : ''}, on a scale from ${formatNumber(min)} to ${formatNumber(max)}`;
  return (
    <div class={warning ? 'gauge tone-danger' : 'gauge'}>
      <svg viewBox="0 0 200 150" role="img" aria-label={label}>
        <path class="gauge-track" d={arc(RADIUS, 0, 1)} />
        {number !== null && (
          <path
            class="gauge-level"
            d={arc(RADIUS, 0, 1)}
            pathLength={1}
            style={{ strokeDasharray: `${share(number)} 2` }}
          />
        )}
        {low > min && <path class="gauge-limit" d={arc(LIMITS_RADIUS, 0, share(low))} />}
        {high < max && <path class="gauge-limit" d={arc(LIMITS_RADIUS, share(high), 1)} />}
        <text
          class="gauge-value numeric"
          x={CENTRE_X}
          y={CENTRE_Y + 6}
          font-size={Math.min(32, 180 / shown.length)}
        >
          {shown}
        </text>
        <text x={CENTRE_X} y={CENTRE_Y + 25} font-size={13}>
          {about?.unit}
        </text>
        <text x={38} y={147} font-size={12}>
          {number !== null && formatNumber(min)}
        </text>
        <text x={162} y={147} font-size={12}>
          {number !== null && formatNumber(max)}
        </text>
      </svg>
      <div class="row muted small">
        <Warning text={warning} />
        <Ago time={reading.ts} />
      </div>
    </div>
  );
}
