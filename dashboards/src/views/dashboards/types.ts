/** Saved dashboards as the API has them. */
import { ChartLine, Gauge, Hash, Table2 } from 'lucide-preact';
import type { SensorName } from '../../api/types.ts';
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

export const RANGES: Record<string, string> = {
  '5m': 'Last 5 minutes',
  '15m': 'Last 15 minutes',
  '1h': 'Last hour',
  '6h': 'Last 6 hours',
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
  '365d': 'Last year',
};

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

export const rangeInWords = (range: string): string => RANGES[range] ?? `Last ${range}`;

/** The usual ranges, and `current` if it was set through the API and is none of them. */
export function rangeOptions(current: string | undefined): { value: string; label: string }[] {
  const ranges = new Set([...Object.keys(RANGES), current || RANGE_DEFAULT]);
  return [...ranges].map((value) => ({ value, label: rangeInWords(value) }));
}

export function titleOf({ title, series: [first, ...others] }: Panel): string {
  if (title || !first) return title ?? '';
  return (first.label ?? first.sensor) + (others.length > 0 ? ` and ${others.length} more` : '');
}
