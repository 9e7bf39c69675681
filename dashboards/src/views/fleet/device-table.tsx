/** The fleet's rows. All have one height, and only those near the window exist. */
import { ArrowDown, ArrowUp, ClockAlert } from 'lucide-preact';
import type { RefObject, VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Device } from '../../api/types.ts';
import { useObservable } from '../../kit/observable.ts';
import { Badge } from '../../kit/page.tsx';
import { useSize } from '../../kit/use-size.ts';
import { deviceHref } from '../../shell/links.ts';
import { setParams, useRoute } from '../../shell/route.ts';
import { Ago } from '../../time/time.tsx';
import { LatestValues } from './latest-values.tsx';
import { isOnline, Presence } from './presence.tsx';
import { trendSpan, TRENDS } from './trends.ts';

/** Beyond each edge of the window, so that the Tab key always finds a next row. */
const SPARE_ROWS = 3;
const TAGS_SHOWN_MAX = 3;
const STACKED_BELOW_PX = 700;
const ROW_PX = { wide: 66, stacked: 124 };
const VALUE_PX_MIN = 165;
/** What the name and the status take of a wide row. */
const FIXED_PX = 450;

function useWindowRows(
  body: RefObject<HTMLElement | null>,
  rowPx: number,
  count: number,
): [number, number] {
  const [rows, setRows] = useState<[number, number]>([0, 0]);
  useLayoutEffect(() => {
    const measure = (): void => {
      const { top } = body.current!.getBoundingClientRect();
      const first = Math.max(0, Math.floor(-top / rowPx) - SPARE_ROWS);
      const end = Math.max(first, Math.ceil((innerHeight - top) / rowPx)) + SPARE_ROWS;
      setRows((old) => (old[0] === first && old[1] === end ? old : [first, end]));
    };
    const abort = new AbortController();
    addEventListener('scroll', measure, { passive: true, signal: abort.signal });
    addEventListener('resize', measure, { signal: abort.signal });
    measure();
    return () => abort.abort();
  }, [rowPx, count]);
  return rows;
}

interface RowProps {
  device: Device;
  index: number;
  online: boolean;
  rowPx: number;
  values: number;
}

function Row({ device: record, index, online, rowPx, values }: RowProps): VNode {
  const { device, displayName, lastSeen, tags, wrongClock } = record;
  // Scrolling redraws the list on every frame, and a row that stays has nothing to do.
  return useMemo(
    () => (
      <div
        class="fleet-row"
        role="row"
        aria-rowindex={index + 2}
        style={{ top: `${index * rowPx}px`, height: `${rowPx}px` }}
      >
        <div role="rowheader" class="fleet-name">
          <a class="truncate" href={deviceHref(device)} title={device}>
            {displayName || device}
          </a>
          {(displayName || tags.length > 0) && (
            <div class="fleet-tags">
              {displayName && <span class="muted small fleet-id">{device}</span>}
              {tags.slice(0, TAGS_SHOWN_MAX).map((tag) => (
                <span key={tag} class="tag truncate">
                  {tag}
                </span>
              ))}
            </div>
          )}
        </div>
        <div role="cell" class="fleet-status">
          <div class="row">
            <Presence online={online} />
            {wrongClock && (
              <Badge
                tone="warning"
                title="Its clock is wrong, so its readings get the time of their arrival."
              >
                <ClockAlert size={13} />
                Clock
              </Badge>
            )}
          </div>
          <span class="muted small">{lastSeen ? <Ago time={lastSeen} /> : 'never seen'}</span>
        </div>
        <div role="cell" class="fleet-values" style={{ '--values': values }}>
          <LatestValues device={device} count={values} />
        </div>
      </div>
    ),
    [record, index, online, rowPx, values],
  );
}

function SortHeader({ by, label }: { by: string; label: string }): VNode {
  const sort = useRoute().params.get('sort') ?? 'name';
  const order = sort === by ? 'ascending' : sort === `-${by}` ? 'descending' : undefined;
  return (
    <div role="columnheader" aria-sort={order}>
      <button
        type="button"
        onClick={() => setParams({ sort: sort === by ? `-${by}` : by }, { replace: true })}
      >
        {label}
        {order && (order === 'ascending' ? <ArrowUp size={13} /> : <ArrowDown size={13} />)}
      </button>
    </div>
  );
}

export function DeviceTable({ devices, since }: { devices: Device[]; since: string }): VNode {
  const body = useRef<HTMLDivElement>(null);
  const { width } = useSize(body);
  const stacked = width < STACKED_BELOW_PX;
  const rowPx = stacked ? ROW_PX.stacked : ROW_PX.wide;
  const values = stacked
    ? 3
    : Math.max(1, Math.min(6, Math.floor((width - FIXED_PX) / VALUE_PX_MIN)));
  const [first, end] = useWindowRows(body, rowPx, devices.length);
  const span = useObservable(trendSpan);
  return (
    <div
      class={stacked ? 'fleet stacked' : 'fleet'}
      role="table"
      aria-label="Devices"
      aria-rowcount={devices.length + 1}
    >
      <div class="fleet-row fleet-head" role="row" aria-rowindex={1}>
        <SortHeader by="name" label="Device" />
        <SortHeader by="seen" label="Last seen" />
        <div role="columnheader" class={stacked ? 'visually-hidden' : undefined}>
          Latest values, and {TRENDS.find(({ value }) => value === span)?.label}
        </div>
      </div>
      <div
        class="fleet-body"
        role="rowgroup"
        ref={body}
        style={{ height: `${devices.length * rowPx}px` }}
      >
        {width > 0 &&
          devices
            .slice(first, end)
            .map((device, i) => (
              <Row
                key={device.device}
                device={device}
                index={first + i}
                online={isOnline(device, since)}
                rowPx={rowPx}
                values={values}
              />
            ))}
      </div>
    </div>
  );
}
