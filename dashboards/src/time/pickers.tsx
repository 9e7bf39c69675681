/** The controls that pick a range of time and a zone. */
import { ChevronLeft, ChevronRight, Clock, Globe, ZoomOut } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { now } from '../api/connection.ts';
import { Button } from '../kit/button.tsx';
import { SearchBox, TextField } from '../kit/form.tsx';
import { Popover } from '../kit/popover.tsx';
import './pickers.css';
import {
  describeRange,
  fixedRange,
  isLive,
  PRESETS,
  resolveRange,
  shifted,
  type Span,
  type TimeRange,
  zoomed,
} from './range.ts';
import { setZone, useZone } from './use-time.ts';
import { BROWSER_ZONE, formatOffset, fromWallClock, wallClock } from './zone.ts';

const ZONES_SHOWN_MAX = 40;

interface RangeProps {
  value: TimeRange;
  onChange: (range: TimeRange) => void;
}

function CustomRange({ value, onChange }: RangeProps): VNode {
  const zone = useZone();
  const { fromMs, toMs } = resolveRange(value, now());
  const [from, setFrom] = useState(wallClock(fromMs, zone).slice(0, 19));
  const [to, setTo] = useState(wallClock(toMs, zone).slice(0, 19));
  const [start, end] = [Date.parse(`${from}Z`), Date.parse(`${to}Z`)];
  const missing = (ms: number): string | undefined =>
    Number.isNaN(ms) ? 'Give a date and a time.' : undefined;
  const apply = (): void =>
    onChange(fixedRange({ fromMs: fromWallClock(start, zone), toMs: fromWallClock(end, zone) }));
  // Not a form, since it may be inside a dialog's.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (start < end) apply();
  };
  return (
    <div class="custom-range stack" onKeyDown={onKeyDown}>
      <TextField
        label="From"
        type="datetime-local"
        value={from}
        onChange={setFrom}
        error={missing(start)}
      />
      <TextField
        label="To"
        type="datetime-local"
        value={to}
        onChange={setTo}
        hint={`Times are in ${zone}.`}
        error={start >= end ? 'The end must be after the start.' : missing(end)}
      />
      <Button variant="primary" disabled={!(start < end)} onClick={apply}>
        Apply range
      </Button>
    </div>
  );
}

/** With `steps`, also buttons that go earlier, later and wider. */
export function RangePicker({ value, onChange, steps }: RangeProps & { steps?: boolean }): VNode {
  const words = describeRange(value, useZone(), now());
  const move = (change: (span: Span) => Span) => () =>
    onChange(fixedRange(change(resolveRange(value, now()))));
  const widen = (): void => {
    const span = zoomed(resolveRange(value, now()), 2, now());
    const seconds = Math.round((span.toMs - span.fromMs) / 1000);
    onChange(value.to === 'now' ? { from: `now-${seconds}s`, to: 'now' } : fixedRange(span));
  };
  return (
    <div class="range-picker" role="group" aria-label="Time range">
      {steps && (
        <Button icon={ChevronLeft} label="Earlier" onClick={move((span) => shifted(span, -0.5))} />
      )}
      <Popover button={{ icon: Clock, children: <span class="truncate">{words}</span> }}>
        {(close) => {
          const pick = (range: TimeRange): void => {
            close();
            onChange(range);
          };
          return (
            <div class="range-panel">
              <div class="range-presets">
                {PRESETS.map(({ label, range }) => (
                  <button
                    key={label}
                    type="button"
                    class="option"
                    aria-current={label === words}
                    onClick={() => pick(range)}
                  >
                    {label}
                  </button>
                ))}
              </div>
              <CustomRange value={value} onChange={pick} />
            </div>
          );
        }}
      </Popover>
      {steps && (
        <Button
          icon={ChevronRight}
          label="Later"
          disabled={isLive(value)}
          onClick={move((span) => shifted(span, 0.5))}
        />
      )}
      {steps && <Button icon={ZoomOut} label="Zoom out" onClick={widen} />}
    </div>
  );
}

const spoken = (zone: string): string => zone.replaceAll('_', ' ');

function ZoneList({ zone, close }: { zone: string; close: () => void }): VNode {
  const [search, setSearch] = useState('');
  const part = spoken(search).trim().toLowerCase();
  const zones = [
    ...new Set([zone, BROWSER_ZONE, 'UTC', ...Intl.supportedValuesOf('timeZone')]),
  ].filter((name) => spoken(name).toLowerCase().includes(part));
  return (
    <div class="zone-panel">
      <SearchBox label="Search time zones" value={search} onChange={setSearch} autofocus />
      <div class="zone-list">
        {zones.slice(0, ZONES_SHOWN_MAX).map((name) => (
          <button
            key={name}
            type="button"
            class="option"
            aria-current={name === zone}
            onClick={() => {
              close();
              setZone(name);
            }}
          >
            <span class="grow truncate">{spoken(name)}</span>
            <span class="muted small numeric">{formatOffset(now(), name)}</span>
          </button>
        ))}
        {zones.length === 0 && <p class="muted small">No zone has that name. Try a large city.</p>}
        {zones.length > ZONES_SHOWN_MAX && <p class="muted small">Search to find the others.</p>}
      </div>
    </div>
  );
}

export function ZonePicker(): VNode {
  const zone = useZone();
  const city = spoken(zone.split('/').at(-1)!);
  return (
    <Popover button={{ icon: Globe, label: `Time zone: ${spoken(zone)}`, children: city }}>
      {(close) => <ZoneList zone={zone} close={close} />}
    </Popover>
  );
}
