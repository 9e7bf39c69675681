/** A row's latest values and sparklines. A row that only flies past asks the server nothing. */
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { get } from '../../api/client.ts';
import { now } from '../../api/connection.ts';
import { type List, type Sensor, sensorKey } from '../../api/types.ts';
import { useLatest } from '../../api/use-latest.ts';
import { useQuery } from '../../api/use-query.ts';
import { isQuantity } from '../../chart/samples.ts';
import { Sparkline } from '../../chart/sparkline.tsx';
import { formatBrief } from '../../kit/format.ts';
import { useObservable } from '../../kit/observable.ts';
import { ReadingValue } from '../../kit/reading-value.tsx';
import { loadTrends, mostTelling, trendSpan } from './trends.ts';

const SETTLE_MS = 150;
const REFRESH_MS = 30_000;
const CURRENT_MS = 60_000;

interface Props {
  device: string;
  count: number;
}

function Placeholder(): VNode {
  return <span class="fleet-placeholder" />;
}

function Values({ device, count }: Props): VNode {
  const span = useObservable(trendSpan);
  const latest = useLatest([device]);
  const since = new Date(now() - CURRENT_MS).toISOString();
  const isCurrent = [...(latest.data?.values() ?? [])].some(({ ts }) => ts > since);
  const { data, error } = useQuery(
    async (signal) => {
      if (!latest.data) return undefined;
      const { data: all } = await get<List<Sensor>>('sensors', { device }, signal);
      const sensors = mostTelling(all, count);
      return { sensors, trends: await loadTrends(device, sensors, span, signal) };
    },
    // A new sensor shows first among the latest values, and so does the end of a backfill.
    [device, count, span, latest.data?.size, isCurrent],
    { refreshMs: REFRESH_MS, keep: true },
  );
  if (!data)
    return error || latest.error ? (
      <span class="muted small">Values could not be loaded</span>
    ) : (
      <Placeholder />
    );
  if (latest.data?.size === 0) return <span class="muted small">No readings</span>;
  return (
    <>
      {data.sensors.map((sensor) => {
        const reading = latest.data?.get(sensorKey(sensor));
        const trend = data.trends.get(sensor.sensor);
        // A long number needs the sparkline's room.
        const hasLine =
          reading && trend && isQuantity(reading.value) && formatBrief(reading.value).length <= 10;
        return (
          <div key={sensor.sensor} class="fleet-value">
            <span class="muted small truncate" title={sensor.sensor}>
              {sensor.displayName || sensor.sensor}
            </span>
            <ReadingValue reading={reading} unit={sensor.unit} />
            {hasLine && <Sparkline {...trend} />}
          </div>
        );
      })}
    </>
  );
}

/** While new rows keep coming, the list is being scrolled or searched. */
let lastRowCameMs = 0;

export function LatestValues(props: Props): VNode {
  const [settled, setSettled] = useState(false);
  useEffect(() => {
    lastRowCameMs = performance.now();
    const timer = setInterval(() => {
      if (performance.now() - lastRowCameMs < SETTLE_MS) return;
      clearInterval(timer);
      setSettled(true);
    }, SETTLE_MS / 3);
    return () => clearInterval(timer);
  }, []);
  return settled ? <Values {...props} /> : <Placeholder />;
}
