/** Muting, which alerts and rules have alike. */
import { Bell, BellOff } from 'lucide-preact';
import type { VNode } from 'preact';
import { request } from '../../api/client.ts';
import { now } from '../../api/connection.ts';
import { attempt } from '../../kit/attempt.ts';
import { Button } from '../../kit/button.tsx';
import { Badge } from '../../kit/page.tsx';
import { Popover } from '../../kit/popover.tsx';
import { useZone } from '../../time/use-time.ts';
import { formatTime } from '../../time/zone.ts';

const DURATIONS = { '1h': '1 hour', '8h': '8 hours', '1d': '1 day', '7d': '1 week' };

const isMuted = (until: string | null): until is string =>
  until !== null && Date.parse(until) > now();

export function MutedBadge({ until }: { until: string | null }): VNode | null {
  const zone = useZone();
  return isMuted(until) ? <Badge>Muted until {formatTime(until, zone, 'minute')}</Badge> : null;
}

interface MuteProps {
  /** Such as `alerts/ID`. */
  route: string;
  until: string | null;
  onChange: () => void;
}

export function MuteButton({ route, until, onChange }: MuteProps): VNode {
  if (isMuted(until)) {
    return (
      <Button
        compact
        icon={Bell}
        onClick={() => attempt(request('DELETE', `${route}/mute`), 'Unmuted.', onChange)}
      >
        Unmute
      </Button>
    );
  }
  const mute = (duration: string, words: string): void =>
    attempt(
      request('POST', `${route}/mute`, { body: { for: duration } }),
      `Nobody is notified for ${words}.`,
      onChange,
    );
  return (
    <Popover button={{ compact: true, icon: BellOff, children: 'Mute' }}>
      {(close) =>
        Object.entries(DURATIONS).map(([duration, words]) => (
          <button
            key={duration}
            type="button"
            class="option"
            onClick={() => {
              close();
              mute(duration, words);
            }}
          >
            For {words}
          </button>
        ))
      }
    </Popover>
  );
}
