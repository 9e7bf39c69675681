/** Which of a device's sensors its row shows, and their sparklines. */
import { get } from '../../api/client.ts';
import type { List, Sensor, Value } from '../../api/types.ts';
import { isGapAfter, type Sample } from '../../chart/samples.ts';
import type { Trend } from '../../chart/sparkline.tsx';
import { preference } from '../../kit/observable.ts';

const POINTS = 40;

export const TRENDS = [
  { value: '1h', label: 'the last hour' },
  { value: '24h', label: 'the last 24 hours' },
  { value: '7d', label: 'the last 7 days' },
];

export const trendSpan = preference('sparklines', '1h');

/** What people look at first comes first, and what a device says about itself comes last. */
const TELLING = [/temp/i, /state|status/i, /power|humid|pressure|level|flow|co2/i];
const HOUSEKEEPING =
  /rssi|snr|linkquality|uptime|heap|wifi|firmware|version|serial|(^|[._])(id|ts|time|timestamp)$/i;

export function mostTelling(sensors: readonly Sensor[], count: number): Sensor[] {
  // One of each telling kind, so that eight temperatures do not crowd out all else.
  const leading = TELLING.map((words) => sensors.find(({ sensor }) => words.test(sensor)));
  const rank = ({ sensor, unit }: Sensor): number => (HOUSEKEEPING.test(sensor) ? 2 : unit ? 0 : 1);
  const rest = sensors.toSorted((a, b) => rank(a) - rank(b));
  return [...new Set([...leading, ...rest])]
    .filter((sensor) => sensor !== undefined)
    .slice(0, count);
}

interface Bucket {
  count: number | null;
  min: Value | null;
  max: Value | null;
  avg: number | null;
}

/** A sensor that reports less often than there are buckets still gets a line, except in gaps. */
function trendOf(buckets: Bucket[]): Trend {
  const values = buckets.map(({ avg }) => (avg === null ? null : Number(avg)));
  const samples = buckets.flatMap(({ count }, i): Sample[] =>
    values[i] === null
      ? []
      : [{ ms: i, widthMs: 1, count: count ?? 1, mean: values[i]!, min: null, max: null }],
  );
  samples.forEach((sample, n) => {
    const next = samples[n + 1];
    if (!next || isGapAfter(samples, n, next.ms)) return;
    for (let i = sample.ms + 1; i < next.ms; i++) {
      values[i] =
        sample.mean! + ((next.mean! - sample.mean!) * (i - sample.ms)) / (next.ms - sample.ms);
    }
  });
  return {
    values,
    bounds: buckets.map(({ min, max }) => (min === null ? null : [Number(min), Number(max)])),
  };
}

/** By the sensor's name. */
export async function loadTrends(
  device: string,
  sensors: readonly Sensor[],
  span: string,
  signal: AbortSignal,
): Promise<Map<string, Trend>> {
  if (sensors.length === 0) return new Map();
  const query = {
    device,
    sensor: sensors.map(({ sensor }) => sensor),
    from: `now-${span}`,
    to: 'now',
    points: POINTS,
    fn: 'count,min,max,avg',
    fill: 'null',
  };
  const { data } = await get<List<{ sensor: string; buckets: Bucket[] }>>(
    'aggregates/series',
    query,
    signal,
  );
  return new Map(data.map(({ sensor, buckets }) => [sensor, trendOf(buckets)]));
}
