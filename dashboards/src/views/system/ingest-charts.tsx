/** The ingest rate and the commit latency of the last minutes. */
import type { VNode } from 'preact';
import '../../chart/chart.css';
import { Lines } from '../../chart/lines.tsx';
import { sampleOf } from '../../chart/samples.ts';
import { Card } from '../../kit/page.tsx';
import { Empty } from '../../kit/states.tsx';
import { useZone } from '../../time/use-time.ts';
import type { Ingest } from './types.ts';

const SPAN_MS_MIN = 60_000;
const CHARTS = [
  { key: 'readingsPerSecond', title: 'Readings a second', unit: '/s', color: '--series-0' },
  { key: 'commitMeanMs', title: 'Milliseconds to commit', unit: 'ms', color: '--series-2' },
] as const;

export function IngestCharts({
  history,
  nowMs,
}: {
  history: Ingest['history'];
  nowMs: number;
}): VNode {
  const zone = useZone();
  const span = {
    fromMs: Math.min(nowMs - SPAN_MS_MIN, history[0] ? Date.parse(history[0].ts) : nowMs),
    toMs: nowMs,
  };
  return (
    <div class="columns ingest-charts">
      {CHARTS.map(({ key, title, unit, color }) => {
        const samples = history.flatMap(({ ts, [key]: value }) =>
          value === null ? [] : [sampleOf({ ts, value: Number(value.toPrecision(4)) })],
        );
        return (
          <Card key={key} title={title}>
            <div class="chart-plot">
              {samples.length > 0 ? (
                <Lines
                  lines={[{ label: title, unit, color, samples }]}
                  span={span}
                  zone={zone}
                  onZoom={undefined}
                />
              ) : (
                <Empty compact title="Nothing measured yet" />
              )}
            </div>
          </Card>
        );
      })}
    </div>
  );
}
