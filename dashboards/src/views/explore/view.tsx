/** Explore: several sensors over one range. All that it shows is in the address. */
import { ChartLine, Plus, Trash2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { mayChange } from '../../api/session.ts';
import { sensorKey, type SensorName } from '../../api/types.ts';
import { SensorChart, type SensorChartProps } from '../../chart/sensor-chart.tsx';
import { Button } from '../../kit/button.tsx';
import { Chip, Segmented } from '../../kit/form.tsx';
import { Card, Page } from '../../kit/page.tsx';
import { SensorDialog } from '../../kit/sensor-picker.tsx';
import { Empty } from '../../kit/states.tsx';
import { seriesColor } from '../../chart/colors.ts';
import { sensorParams } from '../../shell/links.ts';
import { setParams, useRoute } from '../../shell/route.ts';
import { RangePicker, ZonePicker } from '../../time/pickers.tsx';
import { useRange, useZone } from '../../time/use-time.ts';
import { DeleteDialog } from './delete-dialog.tsx';
import { DownloadMenu } from './download.tsx';
import { Statistics } from './statistics.tsx';

const SENSORS_MAX = 16;
const PLOTS_PX = 400;

const LAYOUTS = [
  { value: 'unit', label: 'By unit' },
  { value: 'together', label: 'Together' },
  { value: 'sensor', label: 'Apart' },
] as const;

function sensorsOf(params: URLSearchParams): SensorName[] {
  const devices = params.getAll('device');
  // A link that is written by hand may name its one device once.
  const names = params
    .getAll('sensor')
    .map((sensor, i) => ({ device: devices[i] ?? devices.at(-1) ?? '', sensor }));
  return [...new Map(names.map((name) => [sensorKey(name), name])).values()].slice(0, SENSORS_MAX);
}

interface PlotsProps extends Required<Pick<SensorChartProps, 'range' | 'revision' | 'onZoom'>> {
  sensors: SensorName[];
  onDelete: () => void;
}

function Plots({ sensors, range, revision, onZoom, onDelete }: PlotsProps): VNode {
  const [{ params }, zone] = [useRoute(), useZone()];
  const layout = LAYOUTS.find(({ value }) => value === params.get('layout'))?.value ?? 'unit';
  return (
    <Card>
      <div class="stack">
        <div class="row">
          {sensors.length > 1 && (
            <Segmented
              label="Layout"
              value={layout}
              options={LAYOUTS}
              onChange={(value) => setParams({ layout: value }, { replace: true })}
            />
          )}
          <span class="grow muted small wide-only">
            Drag across a chart to zoom in, and double-click to zoom out.
          </span>
          <DownloadMenu sensors={sensors} range={range} zone={zone} />
          {mayChange() && <Button icon={Trash2} label="Delete this range" onClick={onDelete} />}
        </div>
        <SensorChart
          series={sensors}
          range={range}
          onZoom={onZoom}
          split={layout === 'together' ? undefined : layout}
          height={PLOTS_PX}
          revision={revision}
        />
      </div>
    </Card>
  );
}

export default function ExploreView(): VNode {
  const { params } = useRoute();
  const sensors = sensorsOf(params);
  const [range, setRange] = useRange({ from: 'now-6h', to: 'now' });
  const zone = useZone();
  const [open, setOpen] = useState<'sensors' | 'delete'>();
  const [revision, setRevision] = useState(0);
  const setSensors = (chosen: SensorName[]): void =>
    setParams(sensorParams(chosen), { replace: open === 'sensors' });
  const close = (): void => setOpen(undefined);
  const hasSensors = sensors.length > 0;
  // Whoever gets the link sees the same clock times.
  useEffect(
    () => void (hasSensors && !params.has('tz') && setParams({ tz: zone }, { replace: true })),
    [params],
  );

  const add = (
    <Button
      variant={hasSensors ? undefined : 'primary'}
      compact={hasSensors}
      icon={Plus}
      onClick={() => setOpen('sensors')}
    >
      Add sensors
    </Button>
  );
  return (
    <Page
      title="Explore"
      actions={
        <>
          <RangePicker steps value={range} onChange={setRange} />
          <ZonePicker />
        </>
      }
    >
      {hasSensors ? (
        <>
          <div class="row">
            {sensors.map((name, i) => (
              <Chip
                key={sensorKey(name)}
                label={`${name.device} · ${name.sensor}`}
                color={`var(${seriesColor(i)})`}
                onRemove={() => setSensors(sensors.toSpliced(i, 1))}
              />
            ))}
            {add}
          </div>
          <Plots
            sensors={sensors}
            range={range}
            revision={revision}
            onZoom={setRange}
            onDelete={() => setOpen('delete')}
          />
          <Statistics sensors={sensors} range={range} revision={revision} />
        </>
      ) : (
        <div class="card">
          <Empty icon={ChartLine} title="Choose the sensors to compare" action={add}>
            Chart sensors of any devices together, and zoom from a year down to single readings.
          </Empty>
        </div>
      )}
      {open === 'sensors' && (
        <SensorDialog value={sensors} onChange={setSensors} max={SENSORS_MAX} onClose={close} />
      )}
      {open === 'delete' && (
        <DeleteDialog
          sensors={sensors}
          range={range}
          zone={zone}
          onClose={close}
          onDeleted={() => setRevision((n) => n + 1)}
        />
      )}
    </Page>
  );
}
