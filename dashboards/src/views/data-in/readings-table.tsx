/** The readings that a preview found. */
import type { VNode } from 'preact';
import type { Latest } from '../../api/types.ts';
import { formatValue } from '../../kit/format.ts';
import { Badge } from '../../kit/page.tsx';
import { type Column, Table } from '../../kit/table.tsx';
import { Time } from '../../time/time.tsx';

const ROWS_MAX = 100;

export type PreviewReading = Latest & { unit?: string | null };

const COLUMNS: Column<PreviewReading>[] = [
  {
    title: 'Sensor',
    cell: ({ device, sensor }) => (
      <div class="wrap">
        {sensor}
        <div class="muted small">{device}</div>
      </div>
    ),
  },
  { title: 'Time', cell: ({ ts }) => <Time time={ts} /> },
  {
    title: 'Value',
    right: true,
    cell: ({ value, unit, quality }) => (
      <span class="wrap">
        {quality === 'bad' && <Badge tone="warning">bad</Badge>}{' '}
        <strong>{formatValue(value)}</strong>
        {unit && <span class="unit">{unit}</span>}
      </span>
    ),
  },
];

export function ReadingsTable({ readings }: { readings: PreviewReading[] }): VNode {
  const rows = readings.slice(0, ROWS_MAX).map((reading, at) => ({ ...reading, at }));
  return (
    <div class="preview-readings">
      <Table<(typeof rows)[number]>
        label="Readings"
        columns={COLUMNS}
        rows={rows}
        rowKey={({ at }) => `${at}`}
      />
    </div>
  );
}
