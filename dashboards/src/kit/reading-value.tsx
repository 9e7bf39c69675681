/** A sensor's value with its unit. The tooltip has every digit. */
import type { VNode } from 'preact';
import type { Reading, Value } from '../api/types.ts';
import { formatBrief, formatValue } from './format.ts';

/** Text may be cut short, and a number never: a long one gets smaller type, and wraps. */
function classOf(value: Value): string {
  if (typeof value === 'string') return 'truncate';
  return formatBrief(value).length > 12 ? 'numeric long' : 'numeric';
}

export function ReadingValue({
  reading,
  unit,
}: {
  reading: Reading | undefined;
  unit: string | null;
}): VNode {
  if (!reading) return <span class="reading muted">–</span>;
  return (
    <span class={`reading ${classOf(reading.value)}`} title={formatValue(reading.value)}>
      {formatBrief(reading.value)}
      {unit && <span class="unit">{unit}</span>}
      {reading.quality && <span class="unit bad">bad</span>}
    </span>
  );
}
