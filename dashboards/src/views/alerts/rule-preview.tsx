/**
 * The rule's threshold on a chart of what it watches. A rate or a silence has no place on the value's
 * axis, so for those the chart shows the quantity that the rule compares.
 */
import { ChartLine } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { get } from '../../api/client.ts';
import { now } from '../../api/connection.ts';
import type { List, Reading, Sensor } from '../../api/types.ts';
import { type QueryState, useQuery } from '../../api/use-query.ts';
import { seriesColor } from '../../chart/colors.ts';
import { Lines, type Threshold } from '../../chart/lines.tsx';
import { indexAt, type Sample, sampleOf } from '../../chart/samples.ts';
import { SensorChart } from '../../chart/sensor-chart.tsx';
import { Segmented } from '../../kit/form.tsx';
import { formatCount, formatNumber } from '../../kit/format.ts';
import { Card } from '../../kit/page.tsx';
import { Empty, Loaded } from '../../kit/states.tsx';
import { resolveRange, type TimeRange } from '../../time/range.ts';
import { useZone } from '../../time/use-time.ts';
import { fromDraft, type RuleDraft } from './rule-draft.ts';
import type { Condition, RuleInput } from './types.ts';

const HEIGHT_PX = 300;
const READINGS_MAX = 5_000;
const REFRESH_MS = 10_000;
const LENGTHS = ['15m', '1h', '24h', '7d'].map((value) => ({ value, label: value }));

/** NaN for text that is no duration. */
const durationMs = (text: string): number =>
  /^\d+[a-z]+$/.test(text) ? -resolveRange({ from: `now-${text}`, to: 'now' }, 0).fromMs : NaN;

function limit(value: number, shade: 'above' | 'below', hysteresis = 0): Threshold[] {
  const back = shade === 'above' ? value - hysteresis : value + hysteresis;
  const fires: Threshold = { value, shade, label: `Fires ${shade} ${value}` };
  return hysteresis > 0
    ? [fires, { value: back, tone: 'warning', label: `Resolves at ${formatNumber(back, 12)}` }]
    : [fires];
}

function thresholdsOf({ condition, for: duration }: RuleInput): Threshold[] {
  if (condition.type === 'silence')
    return [
      { value: durationMs(duration) / 1000, shade: 'above', label: `Fires after ${duration}` },
    ];
  const { hysteresis } = condition;
  if (condition.type === 'outside')
    return [
      ...limit(condition.low, 'below', hysteresis),
      ...limit(condition.high, 'above', hysteresis),
    ];
  if (condition.type !== 'rate') return limit(condition.threshold, condition.type, hysteresis);
  return [
    ...(condition.direction === 'falling' ? [] : limit(condition.threshold, 'above', hysteresis)),
    ...(condition.direction === 'rising' ? [] : limit(-condition.threshold, 'below', hysteresis)),
  ];
}

/** The line of the hysteresis lies too close to its threshold to have a label. */
function drawn(rule: RuleInput): Threshold[] {
  return thresholdsOf(rule).map((line) => (line.shade ? line : { ...line, label: undefined }));
}

/** As the server judges it: the change since `spanMs` ago, scaled down if the base is older. */
function rateAt(samples: Sample[], at: number, spanMs: number): number {
  const { ms, mean } = samples[at]!;
  const base = samples[Math.max(0, indexAt(samples, ms - spanMs))]!;
  return ((mean! - base.mean!) * spanMs) / Math.max(spanMs, ms - base.ms);
}

/** At each reading but the first: its rate of change, or the seconds since the one before. */
function derive(readings: Reading[], condition: Condition): Sample[] {
  const spanMs = condition.type === 'rate' ? durationMs(condition.per) : undefined;
  const samples = readings
    .map(sampleOf)
    .filter(({ mean }) => spanMs === undefined || mean !== null);
  return samples.slice(1).flatMap(({ ms, reading }, before) => {
    const value =
      spanMs === undefined
        ? (ms - samples[before]!.ms) / 1000
        : rateAt(samples, before + 1, spanMs);
    return Number.isFinite(value)
      ? [sampleOf({ ts: reading!.ts, value: Number(value.toPrecision(6)) })]
      : [];
  });
}

interface ChartProps {
  rule: RuleInput;
  sensors: Sensor[];
  range: TimeRange;
}

function DerivedChart({ rule, sensors, range }: ChartProps): VNode {
  const { condition } = rule;
  const zone = useZone();
  async function load(signal: AbortSignal): Promise<Reading[][]> {
    const pages = sensors.map(({ device, sensor }) =>
      get<List<Reading>>(
        'readings',
        { device, sensor, ...range, order: 'desc', limit: READINGS_MAX },
        signal,
      ),
    );
    return (await Promise.all(pages)).map(({ data }) => data.toReversed());
  }
  const query = useQuery(load, [sensors.map(({ id }) => id), range], { refreshMs: REFRESH_MS });
  const unit = condition.type === 'rate' ? `${sensors[0]!.unit ?? ''}/${condition.per}` : 's';
  const what =
    condition.type === 'rate'
      ? `Change per ${condition.per}`
      : `Seconds between readings of ${sensors[0]!.sensor}`;
  function chart(lists: Reading[][]): VNode {
    const lines = lists.map((readings, at) => ({
      label: sensors[at]!.device,
      unit,
      color: seriesColor(at),
      samples: derive(readings, condition),
    }));
    const cutAtMs = Math.max(
      ...lists
        .filter(({ length }) => length === READINGS_MAX)
        .map(([first]) => Date.parse(first!.ts)),
    );
    const { fromMs, toMs } = resolveRange(range, now());
    return (
      <div class="chart-part">
        <div class="legend">
          {what}
          {cutAtMs > fromMs && (
            <span class="muted">in the last {formatCount(READINGS_MAX)} readings</span>
          )}
        </div>
        <div class="chart-plot" style={{ height: `${HEIGHT_PX}px` }}>
          <Lines
            lines={lines}
            thresholds={drawn(rule)}
            span={{ fromMs: Math.max(fromMs, cutAtMs), toMs }}
            zone={zone}
            onZoom={undefined}
          />
        </div>
      </div>
    );
  }
  return <Loaded query={query}>{chart}</Loaded>;
}

function Chart({ rule, sensors, range }: ChartProps): VNode {
  const { type } = rule.condition;
  const watched = sensors.filter(
    ({ sensor }) =>
      sensor === (rule.sensor ?? (type === 'silence' ? sensors[0]!.sensor : undefined)),
  );
  if (watched.length === 0) {
    const isNamed = rule.sensor !== undefined && (rule.device ?? rule.tag) !== '';
    return isNamed ? (
      <Empty icon={ChartLine} title="No readings of this sensor yet">
        The rule can be saved, and applies once they come.
      </Empty>
    ) : (
      <Empty icon={ChartLine} title="Choose what to watch">
        Its readings show here, with the threshold drawn over them.
      </Empty>
    );
  }
  const thresholds = drawn(rule);
  const labels = thresholdsOf(rule)
    .filter(({ value }) => Number.isFinite(value))
    .map(({ label }) => label);
  return (
    <div class="stack">
      {type === 'rate' || type === 'silence' ? (
        <DerivedChart rule={rule} sensors={watched} range={range} />
      ) : (
        <SensorChart series={watched} range={range} thresholds={thresholds} height={HEIGHT_PX} />
      )}
      <p class="muted small">
        {labels.length > 0 ? `${labels.join('. ')}.` : 'The threshold shows as you type it.'}
      </p>
    </div>
  );
}

export function RulePreview({
  draft,
  sensors,
}: {
  draft: RuleDraft;
  sensors: QueryState<Sensor[]>;
}): VNode {
  const [length, setLength] = useState('1h');
  return (
    <Card
      title="Preview"
      actions={
        <Segmented label="Time range" options={LENGTHS} value={length} onChange={setLength} />
      }
    >
      <Loaded query={sensors}>
        {(all) => (
          <Chart
            rule={fromDraft(draft)}
            sensors={all}
            range={{ from: `now-${length}`, to: 'now' }}
          />
        )}
      </Loaded>
    </Card>
  );
}
