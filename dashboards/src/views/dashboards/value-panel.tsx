/** A sensor's newest reading, as large as its panel allows, over its trend. */
import type { VNode } from 'preact';
import { Sparkline } from '../../chart/sparkline.tsx';
import { formatValue } from '../../kit/format.ts';
import { Ago } from '../../time/time.tsx';
import {
  type ContentProps,
  NoReading,
  useTrend,
  valueText,
  Warning,
  warningOf,
} from './reading.tsx';

export function ValuePanel({ panel, currents, range }: ContentProps): VNode {
  const current = currents[0]!;
  const { reading, about } = current;
  const trend = useTrend(current, range);
  if (!reading) return <NoReading {...current} />;
  const text = valueText(reading.value, panel);
  const warning = warningOf(reading, panel);
  return (
    <div class={warning ? 'single tone-danger' : 'single'}>
      <div
        class="single-value numeric truncate"
        title={formatValue(reading.value)}
        style={{ '--length': text.length + (about?.unit?.length ?? 0) / 2 + 1 }}
      >
        {text}
        {about?.unit && <span class="unit">{about.unit}</span>}
      </div>
      <div class="row muted small">
        <Warning text={warning} />
        <Ago time={reading.ts} />
      </div>
      {trend && (
        <div class="single-trend">
          <Sparkline {...trend} />
        </div>
      )}
    </div>
  );
}
