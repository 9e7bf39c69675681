/** The viewer's range, zone and clock. The range and a picked zone live in the address. */
import { useEffect, useState } from 'preact/hooks';
import { now } from '../api/connection.ts';
import { preference, useObservable } from '../kit/observable.ts';
import { setParams, useRoute } from '../shell/route.ts';
import { isRange, type TimeRange } from './range.ts';
import { BROWSER_ZONE, isZone } from './zone.ts';

const preferredZone = preference('zone', BROWSER_ZONE);

/** The address's `tz`, else the zone last picked in this browser, else the browser's own. */
export function useZone(): string {
  const zones = [useRoute().params.get('tz'), useObservable(preferredZone)];
  return zones.find((zone) => zone && isZone(zone)) ?? 'UTC';
}

export function setZone(zone: string): void {
  preferredZone.set(zone);
  setParams({ tz: zone }, { replace: true });
}

/** The address's `from` and `to`. Setting them is a step that the Back button undoes. */
export function useRange(
  fallback: TimeRange = { from: 'now-1h', to: 'now' },
): [TimeRange, (range: TimeRange) => void] {
  const { params } = useRoute();
  const given = { from: params.get('from') ?? '', to: params.get('to') ?? 'now' };
  return [isRange(given, now()) ? given : fallback, (range) => setParams({ ...range })];
}

/** The server's time. The component is redrawn every `everyMs`, if that is given. */
export function useNow(everyMs: number | undefined): number {
  const [, redraw] = useState({});
  useEffect(() => {
    if (everyMs === undefined) return;
    let timer: ReturnType<typeof setTimeout>;
    // On the same beat everywhere, so that all that moves does so in one frame.
    const wait = (): void => {
      timer = setTimeout(
        () => {
          if (!document.hidden) redraw({});
          wait();
        },
        everyMs - (Date.now() % everyMs),
      );
    };
    wait();
    return () => clearTimeout(timer);
  }, [everyMs]);
  return now();
}
