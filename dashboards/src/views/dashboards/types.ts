/** Saved dashboards as the API has them. */
import { ChartLine, Gauge, Hash, Table2 } from 'lucide-preact';
import type { SensorName } from '../../api/types.ts';
import { plural } from '../../kit/format.ts';
import type { Box } from './layout.ts';

export const PANELS_MAX = 48;
export const RANGE_DEFAULT = '1h';

/** With the size that a new one gets. */
export const PANEL_TYPES = {
  chart: { label: 'Chart', Icon: ChartLine, seriesMax: 8, width: 6, height: 4 },
  value: { label: 'Value', Icon: Hash, seriesMax: 1, width: 3, height: 2 },
  gauge: { label: 'Gauge', Icon: Gauge, seriesMax: 1, width: 3, height: 3 },
  table: { label: 'Table', Icon: Table2, seriesMax: 50, width: 6, height: 4 },
};

const RANGES = ['5m', '15m', '1h', '6h', '24h', '7d', '30d', '365d'];
const UNITS = { m: ['minute', 1], h: ['hour', 60], d: ['day', 1440], w: ['week', 10_080] } as const;

export interface PanelSeries extends SensorName {
  label?: string;
}

export interface Panel extends Box {
  type: keyof typeof PANEL_TYPES;
  title?: string;
  series: PanelSeries[];
  range?: string;
  decimals?: number;
  min?: number;
  max?: number;
  low?: number;
  high?: number;
}

export interface Dashboard {
  id: string;
  title: string;
  description?: string;
  range?: string;
  panels: Panel[];
  revision: string;
  updatedAt: string;
}

export const isRangeText = (text: string): boolean => /^[1-9]\d{0,3}[mhdw]$/.test(text);

const unitOf = (range: string) => UNITS[range.at(-1) as keyof typeof UNITS];
const minutesOf = (range: string): number => parseInt(range) * unitOf(range)[1];

export function rangeInWords(range: string): string {
  const [count, [unit]] = [parseInt(range), unitOf(range)];
  return `Last ${count === 1 ? unit : plural(count, unit)}`;
}

/** The usual ranges, and any `others` that the API or the address has set. */
export function rangeOptions(
  ...others: (string | undefined)[]
): { value: string; label: string }[] {
  return [...new Set([...RANGES, ...others.filter((range) => range !== undefined)])]
    .sort((a, b) => minutesOf(a) - minutesOf(b))
    .map((value) => ({ value, label: rangeInWords(value) }));
}

export function titleOf({ title, series: [first, ...others] }: Panel): string {
  if (title || !first) return title ?? '';
  return (first.label ?? first.sensor) + (others.length > 0 ? ` and ${others.length} more` : '');
}
