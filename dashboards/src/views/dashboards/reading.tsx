/** What the panels that show a sensor's newest reading have in common. */
import type { VNode } from 'preact';
import { get, unlessMissing } from '../../api/client.ts';
import type { Latest, List, Sensor, Value } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import type { Trend } from '../../chart/sparkline.tsx';
import { isQuantity, numberOf } from '../../chart/samples.ts';
import { formatBrief } from '../../kit/format.ts';
import { Badge } from '../../kit/page.tsx';
import { Empty } from '../../kit/states.tsx';
import type { TimeRange } from '../../time/range.ts';
import type { Panel, PanelSeries } from './types.ts';

const TREND_POINTS = 48;
const TREND_REFRESH_MS = 20_000;

export interface Current {
  series: PanelSeries;
  reading: Latest | undefined;
  about: Sensor | undefined;
}

export interface ContentProps {
  panel: Panel;
  currents: Current[];
  range: TimeRange;
}

/** Only numbers are rounded: text and integers beyond a double stay as they were sent. */
export function valueText(value: Value, { decimals }: Panel): string {
  return typeof value === 'number' && decimals !== undefined
    ? value.toFixed(decimals)
    : formatBrief(value);
}

/** Null for a state, and for a reading that is marked as bad. */
export function quantityOf(reading: Latest | undefined): number | null {
  return reading && !reading.quality && isQuantity(reading.value) ? numberOf(reading.value) : null;
}

export function warningOf(
  reading: Latest,
  { low = -Infinity, high = Infinity }: Panel,
): string | undefined {
  if (reading.quality) return 'Bad quality';
  const number = numberOf(reading.value) ?? NaN;
  return number < low ? 'Low' : number > high ? 'High' : undefined;
}

/** In words, so that the warning does not rest on colour alone. */
export function Warning({ text }: { text: string | undefined }): VNode | null {
  return text ? <Badge tone="danger">{text}</Badge> : null;
}

export function NoReading({ series: { device, sensor } }: Current): VNode {
  return (
    <Empty compact title="No reading yet">
      <span class="small">
        {device} · {sensor}
      </span>
    </Empty>
  );
}

/** Undefined until it is loaded, and for a sensor that is no quantity. */
export function useTrend(
  { series: { device, sensor }, reading }: Current,
  range: TimeRange,
): Trend | undefined {
  const isWanted = reading !== undefined && isQuantity(reading.value);
  async function load(signal: AbortSignal): Promise<Trend | undefined> {
    if (!isWanted) return undefined;
    const query = { device, sensor, ...range, points: TREND_POINTS, fn: 'avg,min,max' };
    const page = await get<List<Record<'avg' | 'min' | 'max', Value | null>>>(
      'aggregates',
      query,
      signal,
    ).catch(unlessMissing);
    return (
      page && {
        values: page.data.map(({ avg }) => (avg === null ? null : Number(avg))),
        bounds: page.data.map(({ avg, min, max }) =>
          avg === null ? null : [Number(min), Number(max)],
        ),
      }
    );
  }
  return useQuery(load, [device, sensor, range, isWanted], { refreshMs: TREND_REFRESH_MS }).data;
}
