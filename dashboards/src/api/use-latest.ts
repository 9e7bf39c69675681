/** The newest reading of each sensor of some devices, kept current by the live stream. */
import { useRef, useState } from 'preact/hooks';
import { getAll, unlessMissing } from './client.ts';
import { useLive } from './live.ts';
import { type Latest, sensorKey } from './types.ts';
import { type QueryState, useQuery } from './use-query.ts';

/** Backfill and deletes are not live, and show at the next refresh. */
const REFRESH_MS = 15_000;
const REDRAW_MS_MIN = 500;

/** ISO times differ in length where one has digits below the millisecond. */
function isNewer(one: { ts: string }, other: { ts: string } | undefined): boolean {
  return !other || one.ts.slice(0, -1) >= other.ts.slice(0, -1);
}

/** A fast sensor must not redraw its whole view for each reading. */
function useRedrawSoon(): () => void {
  const [, redraw] = useState({});
  const pace = useRef({ lastMs: -Infinity, isDue: false }).current;
  return () => {
    if (pace.isDue) return;
    pace.isDue = true;
    const run = (): void => {
      Object.assign(pace, { lastMs: performance.now(), isDue: false });
      redraw({});
    };
    setTimeout(run, Math.max(0, pace.lastMs + REDRAW_MS_MIN - performance.now()));
  };
}

/** By `sensorKey`. A device that does not exist has no entries. */
export function useLatest(names: readonly string[]): QueryState<Map<string, Latest>> {
  const devices = [...new Set(names)].sort();
  const streamed = useRef(new Map<string, Latest>());
  const redrawSoon = useRedrawSoon();
  const query = useQuery(
    async (signal) => {
      // What streams in from here on may be newer than the answer.
      const meanwhile = (streamed.current = new Map<string, Latest>());
      const lists = await Promise.all(
        devices.map((device) => getAll<Latest>('latest', { device }, signal).catch(unlessMissing)),
      );
      const latest = new Map(
        lists.flatMap((list) => list ?? []).map((item) => [sensorKey(item), item]),
      );
      merge(latest, meanwhile.values());
      return { latest, known: devices.filter((_, i) => lists[i]) };
    },
    devices,
    { refreshMs: REFRESH_MS, keep: true },
  );
  // Also while they first load, or a reading could fall between the answer and the stream.
  const known = query.loading ? devices : query.data?.known;
  useLive(known && { devices: known, newestOnly: true }, {
    onGap: query.reload,
    onReadings(readings) {
      merge(streamed.current, readings);
      if (query.data) merge(query.data.latest, readings);
      redrawSoon();
    },
  });
  return { ...query, data: query.data?.latest };
}

function merge(latest: Map<string, Latest>, readings: Iterable<Latest>): void {
  for (const reading of readings) {
    const key = sensorKey(reading);
    if (isNewer(reading, latest.get(key))) latest.set(key, reading);
  }
}
