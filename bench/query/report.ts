/** The query benchmark's figures as Markdown, and what in them is a fault. */
import { median, table, whole, withSpread } from '../tables.ts';
import { READINGS, type Chart } from './charts.ts';

const TARGET_MS = 50;

export interface Timing {
  /** Of each request, the first too. */
  readonly ms: readonly number[];
  /** The most wrong buckets in any reply. */
  readonly wrong: number;
}

export interface ChartResult {
  readonly chart: Chart;
  readonly isCompacted: boolean;
  readonly buckets: number;
  readonly tidewell: Timing;
  readonly peer: Timing;
}

export function queryReport(results: readonly ChartResult[]): string {
  const rows = results.map(({ chart, isCompacted, buckets, tidewell, peer }) => [
    chart.title,
    isCompacted ? 'compacted' : 'as written',
    whole(buckets),
    withSpread(tidewell.ms, (ms) => ms.toFixed(1)),
    withSpread(peer.ms, whole),
    `${(median(peer.ms) / median(tidewell.ms)).toFixed(1)}×`,
    `${tidewell.wrong} and ${peer.wrong}`,
    `${TARGET_MS} ms: ${median(tidewell.ms) < TARGET_MS ? 'met' : 'MISSED'}`,
  ]);
  const header = [
    'buckets of',
    'stores',
    'buckets',
    'Tidewell, ms',
    'VictoriaMetrics, ms',
    'ratio',
    'wrong buckets',
    'target',
  ];
  const method = `The minimum, mean and maximum of ${whole(READINGS)} readings of one sensor, over HTTP: the median (lowest–highest) of ${results[0]?.tidewell.ms.length} requests, the first included.`;
  return `### Query\n\n${method}\n\n${table(header, rows)}`;
}

export function queryFaults(results: readonly ChartResult[]): string[] {
  return results
    .filter(({ tidewell }) => tidewell.wrong > 0)
    .map(
      ({ chart, tidewell }) => `Tidewell gave ${tidewell.wrong} wrong buckets of ${chart.title}`,
    );
}
