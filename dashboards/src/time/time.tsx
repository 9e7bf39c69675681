/** A moment as text, in the viewer's zone. */
import type { VNode } from 'preact';
import { formatDuration } from '../kit/format.ts';
import { useNow, useZone } from './use-time.ts';
import { formatTime } from './zone.ts';

const msOf = (time: string | number): number =>
  typeof time === 'string' ? Date.parse(time) : time;

export function Time({ time }: { time: string | number }): VNode {
  const zone = useZone();
  return (
    <time dateTime={new Date(time).toISOString()} title={zone}>
      {formatTime(time, zone)}
    </time>
  );
}

/** "3 min ago", kept current, with the exact time as its tooltip. */
export function Ago({ time }: { time: string | number }): VNode {
  const zone = useZone();
  const age = useNow(1_000) - msOf(time);
  const words =
    Math.abs(age) < 5_000
      ? 'just now'
      : age > 0
        ? `${formatDuration(age, 1)} ago`
        : `in ${formatDuration(-age, 1)}`;
  return (
    <time
      class="numeric"
      dateTime={new Date(time).toISOString()}
      title={`${formatTime(time, zone)} ${zone}`}
    >
      {words}
    </time>
  );
}
