/** How long a sensor was in each state, and how often it went into it: run hours and downtime. */
import type { VNode } from 'preact';
import { now } from '../api/connection.ts';
import { sensorKey, type SensorName, type Value } from '../api/types.ts';
import { useQuery } from '../api/use-query.ts';
import { formatCount, formatDuration, formatValue, plural } from '../kit/format.ts';
import { Loaded } from '../kit/states.tsx';
import { isLive, resolveRange, type TimeRange } from '../time/range.ts';
import { timeInStates } from './history.ts';
import { StateName } from './timeline.tsx';

const STATES_SHOWN_MAX = 6;
const REFRESH_MS = 10_000;

interface Props {
  name: SensorName;
  range: TimeRange;
  /** The newest state, if it is known. A change shows at once. */
  state: Value | undefined;
}

export function TimeInStates({ name: { device, sensor }, range, state }: Props): VNode {
  const query = useQuery(
    async (signal) => {
      const { fromMs: from, toMs: to } = resolveRange(range, now());
      return (await timeInStates({ device, sensor, from, to }, signal)) ?? [];
    },
    [device, sensor, range, String(state)],
    { refreshMs: isLive(range) ? REFRESH_MS : undefined, keep: true },
  );
  return (
    <Loaded query={query} compact>
      {(items) => {
        const total = items.reduce((sum, { seconds }) => sum + seconds, 0);
        const longest = items.toSorted((a, b) => b.seconds - a.seconds).slice(0, STATES_SHOWN_MAX);
        return (
          total > 0 && (
            <table class="time-in-states" aria-label={`Time in each state of ${sensor}`}>
              <thead>
                <tr>
                  <th>State</th>
                  <th>Entered</th>
                  <th>Time</th>
                  <th>Share</th>
                </tr>
              </thead>
              <tbody>
                {longest.map(({ value, seconds, entries }, i) => (
                  <tr key={i}>
                    <td>
                      <span class="legend-item">
                        <StateName
                          sensorKey={sensorKey({ device, sensor })}
                          state={formatValue(value)}
                        />
                      </span>
                    </td>
                    <td>{formatCount(entries)}×</td>
                    <td>{formatDuration(seconds * 1000)}</td>
                    <td>{((100 * seconds) / total).toFixed(1)}%</td>
                  </tr>
                ))}
                {items.length > longest.length && (
                  <tr>
                    <td class="muted" colSpan={4}>
                      and {plural(items.length - longest.length, 'shorter state')}
                    </td>
                  </tr>
                )}
              </tbody>
            </table>
          )
        );
      }}
    </Loaded>
  );
}
