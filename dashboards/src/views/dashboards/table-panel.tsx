/** The newest readings of several sensors, each with its trend. */
import type { VNode } from 'preact';
import { sensorKey } from '../../api/types.ts';
import { Sparkline } from '../../chart/sparkline.tsx';
import { formatValue } from '../../kit/format.ts';
import { type Column, Table } from '../../kit/table.tsx';
import type { TimeRange } from '../../time/range.ts';
import { Ago } from '../../time/time.tsx';
import {
  type ContentProps,
  type Current,
  useTrend,
  valueText,
  Warning,
  warningOf,
} from './reading.tsx';
import { titleOf } from './types.ts';

function TrendCell({ current, range }: { current: Current; range: TimeRange }): VNode {
  const trend = useTrend(current, range);
  return <div class="table-trend">{trend && <Sparkline {...trend} height={20} />}</div>;
}

export function TablePanel({ panel, currents, range }: ContentProps): VNode {
  const isOneDevice = panel.series.every(({ device }) => device === panel.series[0]!.device);
  const columns: Column<Current>[] = [
    {
      title: 'Sensor',
      cell: ({ series: { label, device, sensor }, about }) => (
        <div class="truncate" title={`${device} · ${sensor}`}>
          {label || about?.displayName || sensor}{' '}
          {!label && !isOneDevice && <span class="muted small">{device}</span>}
        </div>
      ),
    },
    { title: 'Trend', cell: (current) => <TrendCell current={current} range={range} /> },
    {
      title: 'Value',
      right: true,
      cell: ({ reading, about }) =>
        reading ? (
          <>
            <Warning text={warningOf(reading, panel)} />{' '}
            <strong class="table-value truncate" title={formatValue(reading.value)}>
              {valueText(reading.value, panel)}
            </strong>
            {about?.unit && <span class="unit">{about.unit}</span>}
          </>
        ) : (
          <span class="muted">No reading yet</span>
        ),
    },
    {
      title: 'Updated',
      right: true,
      cell: ({ reading }) =>
        reading && (
          <span class="muted small">
            <Ago time={reading.ts} />
          </span>
        ),
    },
  ];
  return (
    <Table
      label={`${titleOf(panel)}: readings`}
      columns={columns}
      rows={currents}
      rowKey={({ series }) => sensorKey(series)}
    />
  );
}
