/** A sensor's value with its unit. The tooltip has every digit. */
import type { VNode } from 'preact';
import type { Reading } from '../api/types.ts';
import { formatBrief, formatValue } from './format.ts';

export function ReadingValue({
  reading,
  unit,
}: {
  reading: Reading | undefined;
  unit: string | null;
}): VNode {
  if (!reading) return <span class="reading muted">–</span>;
  return (
    <span
      class={typeof reading.value === 'string' ? 'reading truncate' : 'reading numeric truncate'}
      title={formatValue(reading.value)}
    >
      {formatBrief(reading.value)}
      {unit && <span class="unit">{unit}</span>}
      {reading.quality && <span class="unit bad">bad</span>}
    </span>
  );
}
