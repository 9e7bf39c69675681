/** The fleet's list. A long one is seldom loaded whole, and the live stream adds who is new. */
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { get, unlessMissing } from '../../api/client.ts';
import { useLive } from '../../api/live.ts';
import type { Device, List } from '../../api/types.ts';
import { type QueryState, useQuery } from '../../api/use-query.ts';

/** One page of the API. In a larger fleet, the server does the search. */
const DEVICES_MAX = 100_000;
const REFRESH_MS_MIN = 750;
/** A list costs the server by its length, so a long one is asked for less often. */
const REFRESH_MS_PER_DEVICE = 1;
/** How much sooner it is asked for when the stream has left something out. */
const HURRY = 10;

interface Newcomer {
  record: Device;
  /** How many loads had begun when it came. Any later one has it, unless it is gone again. */
  loads: number;
}

type Answer = List<Device> & { load: number };

function withNewcomers(list: Answer, newcomers: Newcomer[]): List<Device> {
  const missing = new Map(
    newcomers
      .filter(({ loads }) => loads >= list.load)
      .map(({ record }) => [record.device, record]),
  );
  if (missing.size === 0) return list;
  for (const { device } of list.data) missing.delete(device);
  return { ...list, data: [...list.data, ...missing.values()] };
}

/** `isHuge`: the fleet does not fit one page, so the list holds only what `search` has found. */
export function useDevices(search: string): QueryState<List<Device>> & { isHuge: boolean } {
  const [size, setSize] = useState({ devices: 0, isHuge: false });
  const [newcomers, setNewcomers] = useState<Newcomer[]>([]);
  const pace = useRef({ begun: 0, ended: 0, isBehind: false }).current;
  const q = (size.isHuge && search.trim()) || undefined;
  const refreshMs = Math.max(REFRESH_MS_MIN, size.devices * REFRESH_MS_PER_DEVICE);
  const query = useQuery(
    async (signal): Promise<Answer> => {
      const load = ++pace.begun;
      pace.isBehind = false;
      const list = await get<List<Device>>('devices', { q, limit: DEVICES_MAX }, signal).finally(
        () => (pace.ended = Math.max(pace.ended, load)),
      );
      setSize(({ isHuge }) => ({
        devices: list.data.length,
        isHuge: isHuge || list.next !== null,
      }));
      return { ...list, load };
    },
    [q],
    { refreshMs, keep: true },
  );

  const shownLoad = query.data?.load ?? 0;
  const isPolledOften = refreshMs === REFRESH_MS_MIN;
  useLive(
    { newDevices: true },
    {
      onGap: (isHandover) => void (pace.isBehind ||= !isHandover),
      onNewDevices(names) {
        const loads = pace.begun;
        const find = (device: string): Promise<List<Device> | undefined> =>
          get<List<Device>>('devices', { device }).catch(unlessMissing);
        Promise.all(names.map(find)).then(
          (lists) =>
            setNewcomers((old) => [
              ...old.filter((newcomer) => newcomer.loads >= shownLoad),
              ...lists.flatMap((list) => list?.data ?? []).map((record) => ({ record, loads })),
            ]),
          () => (pace.isBehind = true),
        );
      },
    },
  );
  useEffect(() => {
    if (isPolledOften) return;
    // Not during a load: gaps that keep coming would cut off each one before its end.
    const catchUp = (): void => void (pace.isBehind && pace.ended === pace.begun && query.reload());
    const timer = setInterval(catchUp, Math.max(REFRESH_MS_MIN, refreshMs / HURRY));
    return () => clearInterval(timer);
  }, [isPolledOften, shownLoad]);

  const data = useMemo(
    () => query.data && withNewcomers(query.data, newcomers),
    [query.data, newcomers],
  );
  return { ...query, data, isHuge: size.isHuge };
}
