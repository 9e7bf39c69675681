/** The grid of panels, and the readings that they share. */
import type { ComponentChildren, VNode } from 'preact';
import { getAll, unlessMissing } from '../../api/client.ts';
import { type Sensor, sensorKey } from '../../api/types.ts';
import { useLatest } from '../../api/use-latest.ts';
import { useQuery } from '../../api/use-query.ts';
import { SensorChart, type Threshold } from '../../chart/sensor-chart.tsx';
import { Loaded } from '../../kit/states.tsx';
import { exploreHref } from '../../shell/links.ts';
import type { Drag } from './arranging.ts';
import { GaugePanel } from './gauge-panel.tsx';
import { bottomOf, type Box, readingOrder } from './layout.ts';
import type { Current } from './reading.tsx';
import { TablePanel } from './table-panel.tsx';
import { type Panel, rangeInWords, titleOf } from './types.ts';
import { ValuePanel } from './value-panel.tsx';

const SENSORS_REFRESH_MS = 60_000;
const CONTENTS = { value: ValuePanel, gauge: GaugePanel, table: TablePanel };

/** What the editor adds to a panel. */
export interface PanelControls {
  grip: ComponentChildren;
  actions: ComponentChildren;
  corner: ComponentChildren;
}

interface GridProps {
  panels: Panel[];
  range: string;
  controls?: (panel: Panel, index: number) => PanelControls;
  drag?: Drag | undefined;
}

export function gridArea({ x, y, width, height }: Box): { gridArea: string } {
  return { gridArea: `${y + 1} / ${x + 1} / span ${height} / span ${width}` };
}

function thresholdsOf({ low, high }: Panel): Threshold[] {
  return [
    { value: low ?? NaN, shade: 'below' },
    { value: high ?? NaN, shade: 'above' },
  ];
}

function useCurrent(panels: Panel[]) {
  const named = panels.filter(({ type }) => type !== 'chart').flatMap(({ series }) => series);
  const devices = [...new Set(named.map(({ device }) => device))].sort();
  const latest = useLatest(devices);
  const known = devices.filter((device) =>
    named.some((name) => name.device === device && latest.data?.has(sensorKey(name))),
  );
  async function loadSensors(signal: AbortSignal): Promise<Map<string, Sensor>> {
    const lists = await Promise.all(
      known.map((device) => getAll<Sensor>('sensors', { device }, signal).catch(unlessMissing)),
    );
    return new Map(
      lists.flatMap((list) => list ?? []).map((sensor) => [sensorKey(sensor), sensor]),
    );
  }
  const sensors = useQuery(loadSensors, known, { refreshMs: SENSORS_REFRESH_MS, keep: true }).data;
  const currentOf = (series: Panel['series'][number]): Current => ({
    series,
    reading: latest.data?.get(sensorKey(series)),
    about: sensors?.get(sensorKey(series)),
  });
  return { latest, currentOf };
}

export function Grid({ panels, range: shared, controls, drag }: GridProps): VNode {
  const { latest, currentOf } = useCurrent(panels);
  const order = readingOrder(panels);
  function frame(panel: Panel, index: number): VNode {
    const { type, series, height } = panel;
    const range = { from: `now-${panel.range ?? shared}`, to: 'now' };
    const title = titleOf(panel);
    const { grip, actions, corner } = controls?.(panel, index) ?? {};
    const offset = drag?.index === index ? drag.offset : undefined;
    const Content = type === 'chart' ? undefined : CONTENTS[type];
    return (
      <div
        key={index}
        class={`board-cell of-${type} ${offset ? 'dragged' : ''}`}
        style={{ ...gridArea(panel), order: order.indexOf(index), '--rows': height }}
      >
        <section
          class="card panel"
          aria-label={title}
          style={offset && { translate: `${offset[0]}px ${offset[1]}px` }}
        >
          <div class="panel-head">
            {grip}
            <h2 class="truncate" title={title}>
              {controls ? title : <a href={exploreHref(series.slice(0, 8), range)}>{title}</a>}
            </h2>
            <span class="grow truncate muted small">
              {panel.range && rangeInWords(panel.range)}
            </span>
            {actions}
          </div>
          <div class="panel-body">
            {Content ? (
              <Loaded query={latest} compact>
                {() => <Content panel={panel} currents={series.map(currentOf)} range={range} />}
              </Loaded>
            ) : (
              <SensorChart
                series={series}
                range={range}
                height="fill"
                thresholds={thresholdsOf(panel)}
              />
            )}
          </div>
          {corner}
        </section>
      </div>
    );
  }
  return (
    <div class={controls ? 'board editing' : 'board'} style={{ '--board-rows': bottomOf(panels) }}>
      {panels.map(frame)}
    </div>
  );
}
