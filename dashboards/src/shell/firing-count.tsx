/** How many alerts are firing, beside their entry in the navigation. */
import type { VNode } from 'preact';
import { get } from '../api/client.ts';
import { useLive } from '../api/live.ts';
import type { List } from '../api/types.ts';
import { useQuery } from '../api/use-query.ts';
import { useRef } from 'preact/hooks';

const COUNTED_MAX = 99;
/** A rule on a tag may fire for a whole fleet at once. */
const GATHER_MS = 500;

export function FiringCount(): VNode | null {
  const { data, reload } = useQuery(
    (signal) => get<List<unknown>>('alerts', { state: 'firing', limit: COUNTED_MAX }, signal),
    [],
  );
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const reloadSoon = (): void => {
    timer.current ??= setTimeout(() => {
      timer.current = undefined;
      reload();
    }, GATHER_MS);
  };
  useLive({ alerts: true }, { onAlert: reloadSoon, onGap: reloadSoon });
  if (!data?.data.length) return null;
  return (
    <span class="badge tone-danger firing-count">
      {data.data.length}
      {data.next && '+'}
      <span class="visually-hidden"> firing</span>
    </span>
  );
}
