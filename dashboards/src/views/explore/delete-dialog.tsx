/** Deletes the stretch that Explore shows, from the sensors that the user ticks. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { request } from '../../api/client.ts';
import { now } from '../../api/connection.ts';
import { sensorKey, type SensorName } from '../../api/types.ts';
import { useQuery } from '../../api/use-query.ts';
import { Dialog } from '../../kit/dialog.tsx';
import { Checkbox } from '../../kit/form.tsx';
import { formatDuration, plural } from '../../kit/format.ts';
import { Loaded, Notice } from '../../kit/states.tsx';
import { toast } from '../../kit/toast.tsx';
import { resolveRange, type TimeRange } from '../../time/range.ts';
import { formatTime } from '../../time/zone.ts';
import { summarise } from './statistics.tsx';

interface Props {
  sensors: readonly SensorName[];
  range: TimeRange;
  zone: string;
  onClose: () => void;
  onDeleted: () => void;
}

export function DeleteDialog({ sensors, range, zone, onClose, onDeleted }: Props): VNode {
  // "Now" stands still, so that what is deleted is what was confirmed.
  const [span] = useState(() => resolveRange(range, now()));
  const [ticked, setTicked] = useState(sensors.length === 1 ? sensors.map(sensorKey) : []);
  const query = useQuery((signal) => summarise(sensors, span, signal), []);
  const chosen = query.data?.filter((name) => ticked.includes(sensorKey(name))) ?? [];
  const count = plural(
    chosen.reduce((sum, { count }) => sum + count, 0),
    'reading',
  );
  const precision = span.toMs - span.fromMs < 10_000 ? 'millisecond' : 'second';
  const time = (ms: number): string => formatTime(ms, zone, precision);
  const remove = async (): Promise<void> => {
    try {
      for (const { device, sensor } of chosen) {
        await request('DELETE', 'readings', {
          query: { device, sensor, from: span.fromMs, to: span.toMs },
        });
      }
      toast(`Deleted ${count}`);
    } finally {
      onDeleted();
    }
  };
  return (
    <Dialog
      danger
      title="Delete this range?"
      onClose={onClose}
      onSubmit={remove}
      submitLabel={chosen.length > 0 ? `Delete ${count}` : 'Delete'}
      submitDisabled={chosen.length === 0}
    >
      <p>
        From <b>{time(span.fromMs)}</b> to <b>{time(span.toMs)}</b> in {zone}, which is{' '}
        {formatDuration(span.toMs - span.fromMs)}.
      </p>
      <Loaded query={query} compact>
        {(rows) => (
          <div class="field" role="group" aria-label="Sensors to delete from">
            {rows.map((row) => {
              const key = sensorKey(row);
              const label = (
                <>
                  <span class="grow wrap">
                    {row.device} · {row.sensor}
                  </span>{' '}
                  <span class="muted small">{plural(row.count, 'reading')}</span>
                </>
              );
              return (
                <Checkbox
                  key={key}
                  label={label}
                  value={ticked.includes(key)}
                  onChange={(on) =>
                    setTicked(on ? [...ticked, key] : ticked.filter((other) => other !== key))
                  }
                />
              );
            })}
          </div>
        )}
      </Loaded>
      <Notice tone="warning">
        This cannot be undone. Readings that are marked as bad go too, though they are not counted
        here.
      </Notice>
    </Dialog>
  );
}
