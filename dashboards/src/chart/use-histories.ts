/** The histories that a chart shows, kept current by the live stream and by loading again. */
import { useRef } from 'preact/hooks';
import { now } from '../api/connection.ts';
import { useLive } from '../api/live.ts';
import { type Latest, sensorKey, type SensorName } from '../api/types.ts';
import { unlessMissing } from '../api/client.ts';
import { type QueryState, useQuery } from '../api/use-query.ts';
import { isLive, resolveRange, type TimeRange } from '../time/range.ts';
import { type History, loadHistory, READINGS_PER_BUCKET_MAX } from './history.ts';
import { addReading, isGapAfter, isQuantity, sampleOf } from './samples.ts';
import { addStretch } from './stretches.ts';

/** Backfill and deletes are not live, and show at the next refresh. */
const REFRESH_MS = 30_000;
const RELOAD_MS_MIN = 1_000;

/** By `sensorKey`. A sensor that does not exist has no entry. */
export type Histories = Map<string, History>;

function extend(history: History, reading: Latest): void {
  if (history.samples.length === 0) history.isState = !isQuantity(reading.value);
  addReading(history.samples, reading, history.everyMs);
  const last = history.stretches?.at(-1);
  const { ms } = sampleOf(reading);
  if (!last || ms <= last.endMs || reading.quality) return;
  const from = ms - last.endMs > history.everyMs ? ms : last.endMs;
  addStretch(history.stretches!, {
    ms: from,
    endMs: ms,
    states: [{ state: String(reading.value), ms: ms - from }],
  });
}

interface Wanted {
  range: TimeRange;
  zone: string;
  /** 0 until the chart knows its width. */
  points: number;
  revision: unknown;
}

export function useHistories(
  sensors: readonly SensorName[],
  { range, zone, points, revision }: Wanted,
): QueryState<Histories | undefined> {
  const keys = sensors.map(sensorKey);
  const meanwhile = useRef<Latest[] | undefined>(undefined);
  const loadedAtMs = useRef(0);
  const moves = isLive(range) || resolveRange(range, now()).toMs > now();
  const query = useQuery(
    async (signal) => {
      if (points === 0) return undefined;
      loadedAtMs.current = performance.now();
      const streamed: Latest[] = (meanwhile.current = []);
      const nowMs = now();
      const request = { ...resolveRange(range, nowMs), points, zone, nowMs };
      const loaded = await Promise.all(
        sensors.map((name) => loadHistory(name, request, signal).catch(unlessMissing)),
      ).finally(() => {
        if (meanwhile.current === streamed) meanwhile.current = undefined;
      });
      const histories: Histories = new Map(
        loaded.flatMap((history, i) => (history ? [[keys[i]!, history]] : [])),
      );
      for (const reading of streamed) {
        const history = histories.get(sensorKey(reading));
        // A bucket may have counted it already, and shows it at the next refresh if not.
        if (history?.everyMs !== 0) continue;
        extend(history, reading);
      }
      return histories;
    },
    [keys, range, zone, points, revision],
    { refreshMs: moves ? REFRESH_MS : undefined, keep: true },
  );

  // Also while they first load, or a reading could fall between the answer and the stream.
  const known = sensors.filter((name) => query.loading || query.data?.has(sensorKey(name)));
  const interest = {
    devices: known.map(({ device }) => device),
    sensors: known.map(({ sensor }) => sensor),
  };
  useLive(moves ? interest : undefined, {
    onGap: query.reload,
    onReadings(readings) {
      for (const reading of readings) {
        meanwhile.current?.push(reading);
        const history = query.data?.get(sensorKey(reading));
        if (!history) continue;
        const last = history.samples.length - 1;
        // A device that comes back may have sent what it had buffered, which is not live.
        const isBack = last < 0 || isGapAfter(history.samples, last, Date.parse(reading.ts));
        extend(history, reading);
        // A load turns too many readings into buckets.
        const isFull = history.samples.length > 2 * READINGS_PER_BUCKET_MAX * points;
        if (!isFull && !isBack) continue;
        if (performance.now() - loadedAtMs.current > RELOAD_MS_MIN && !meanwhile.current)
          query.reload();
      }
    },
  });
  return query;
}
