/** Each sensor's count, extremes and mean over the whole range, computed by the server. */
import type { VNode } from 'preact';
import { get, unlessMissing } from '../../api/client.ts';
import { now } from '../../api/connection.ts';
import { type List, sensorKey, type SensorName, type Value } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import { seriesColor } from '../../chart/colors.ts';
import { isQuantity } from '../../chart/samples.ts';
import { formatBrief, formatCount, formatNumber } from '../../kit/format.ts';
import { Card } from '../../kit/page.tsx';
import { Loaded } from '../../kit/states.tsx';
import { type Column, Table } from '../../kit/table.tsx';
import { deviceHref } from '../../shell/links.ts';
import { isLive, resolveRange, type Span, type TimeRange } from '../../time/range.ts';

const REFRESH_MS = 10_000;

export interface Summary extends SensorName {
  index: number;
  count: number;
  min?: number | bigint | null;
  max?: number | bigint | null;
  avg?: number | bigint | null;
  last?: Value | null;
}

/** A sensor that does not exist is left out. */
export async function summarise(
  sensors: readonly SensorName[],
  { fromMs: from, toMs: to }: Span,
  signal: AbortSignal,
): Promise<Summary[]> {
  const lists = await Promise.all(
    sensors.map((name) =>
      get<List<Summary>>(
        'aggregates',
        { ...name, from, to, fn: 'count,min,max,avg,last' },
        signal,
      ).catch(unlessMissing),
    ),
  );
  return lists.flatMap((list, index) =>
    list ? [{ count: 0, ...list.data[0], ...sensors[index]!, index }] : [],
  );
}

function figure(title: string, key: 'min' | 'max' | 'avg'): Column<Summary> {
  const cell = ({ [key]: value = null, last = null }: Summary): string => {
    // A code such as "004170" has no mean.
    if (value === null || (typeof last === 'string' && /^0\d/.test(last) && !isQuantity(last)))
      return '–';
    // The server computes in doubles, whose last digits would pass for those of a large integer.
    if (Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER)
      return `≈ ${Number(value).toExponential(6)}`;
    return key === 'avg' ? formatNumber(Number(value)) : formatBrief(value);
  };
  return { title, right: true, cell };
}

const COLUMNS: Column<Summary>[] = [
  {
    title: 'Sensor',
    cell: ({ device, sensor, index }) => (
      <div class="row wrap">
        <span class="dot" style={{ color: `var(${seriesColor(index)})` }} />
        <span class="grow">
          {sensor}{' '}
          <a class="small wide-only" href={deviceHref(device)}>
            {device}
          </a>
        </span>
      </div>
    ),
  },
  { title: 'Readings', right: true, wideOnly: true, cell: ({ count }) => formatCount(count) },
  figure('Min', 'min'),
  figure('Mean', 'avg'),
  figure('Max', 'max'),
  {
    title: 'Last',
    right: true,
    wideOnly: true,
    cell: ({ last = null }) => <span class="wrap">{last === null ? '–' : formatBrief(last)}</span>,
  },
];

interface StatisticsProps {
  sensors: readonly SensorName[];
  range: TimeRange;
  revision: number;
}

export function Statistics({ sensors, range, revision }: StatisticsProps): VNode {
  const query = useQuery(
    (signal) => summarise(sensors, resolveRange(range, now()), signal),
    [sensors, range, revision],
    { refreshMs: isLive(range) ? REFRESH_MS : undefined, keep: true },
  );
  return (
    <Card flush>
      <Loaded query={query} compact>
        {(rows) => (
          <Table label="Statistics of the range" columns={COLUMNS} rows={rows} rowKey={sensorKey} />
        )}
      </Loaded>
    </Card>
  );
}
