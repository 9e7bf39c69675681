/** Online or silent: whether a device's last message is more recent than the viewer's limit. */
import type { VNode } from 'preact';
import type { Device } from '../../api/types.ts';
import { preference, useObservable } from '../../kit/observable.ts';
import { Badge } from '../../kit/page.tsx';

/** Three of Tasmota's usual reports. */
const SILENT_AFTER_MS = 15 * 60_000;

export const silentAfter = preference('silentAfterMs', String(SILENT_AFTER_MS));

export function useSilentAfterMs(): number {
  return Number(useObservable(silentAfter)) || SILENT_AFTER_MS;
}

/** `since` is an ISO time, so that a whole fleet is sorted out without parsing one. */
export function isOnline({ lastSeen }: Device, since: string): boolean {
  return lastSeen !== null && lastSeen >= since;
}

export function Presence({ online }: { online: boolean }): VNode {
  return (
    <Badge dot tone={online ? 'good' : 'neutral'}>
      {online ? 'Online' : 'Silent'}
    </Badge>
  );
}
