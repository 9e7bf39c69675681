/** What an alert is about, as a link to the chart of that time. */
import type { VNode } from 'preact';
import { deviceHref, exploreHref } from '../../shell/links.ts';
import type { Alert } from './types.ts';

const MARGIN_MS = 15 * 60_000;

export function Source({ alert: { device, sensor, since, resolvedAt } }: { alert: Alert }): VNode {
  if (sensor === null)
    return (
      <a class="wrap" href={deviceHref(device)}>
        {device}
      </a>
    );
  const from = new Date(Date.parse(since) - MARGIN_MS).toISOString();
  const to = resolvedAt ? new Date(Date.parse(resolvedAt) + MARGIN_MS).toISOString() : 'now';
  return (
    <a class="wrap" href={exploreHref([{ device, sensor }], { from, to })}>
      {device} · {sensor}
    </a>
  );
}
