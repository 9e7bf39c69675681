/** Which design token colours a line or a state. */

const SERIES_COLORS = 8;
/** Without green and pink, which would pass for running and for a fault. */
const STATE_COLORS = [5, 1, 2, 0, 6, 7];
const STATES_REMEMBERED_MAX = 10_000;

const WELL_KNOWN: [RegExp, string][] = [
  [/^(true|on|ok|run|running|online)$/i, '--state-on'],
  [/^(false|off|idle|stopped|offline)$/i, '--state-off'],
  [/^(fault|error|alarm|failed)$/i, '--state-fault'],
];

const seen = new Map<string, Map<string, string>>();

export function seriesColor(index: number): string {
  return `--series-${index % SERIES_COLORS}`;
}

/** A sensor's states take the colours in turn, and keep them when the range changes. */
export function stateColor(sensorKey: string, state: string): string {
  let colors = seen.get(sensorKey);
  if (!colors || colors.size > STATES_REMEMBERED_MAX)
    seen.set(sensorKey, (colors = new Map<string, string>()));
  const known = WELL_KNOWN.find(([words]) => words.test(state))?.[1] ?? colors.get(state);
  if (known) return known;
  colors.set(state, seriesColor(STATE_COLORS[colors.size % STATE_COLORS.length]!));
  return colors.get(state)!;
}
