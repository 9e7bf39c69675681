/** What lies over a plot: the cursor that all plots share, its read-out, and zooming. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { now } from '../api/connection.ts';
import { Observable, useObservable } from '../kit/observable.ts';
import { shifted, type Span, zoomed } from '../time/range.ts';

/** A shorter drag is a click. */
const DRAG_PX_MIN = 6;
const REACH_PX = 8;

const cursor = new Observable<{ ms: number; owner: object; byKey?: boolean } | undefined>(
  undefined,
);

export interface CursorProps {
  label: string;
  span: Span;
  onZoom: ((span: Span) => void) | undefined;
  /** Where the arrow keys stop, in order. */
  stops: () => number[];
  /** `brief` is for a plot that only follows the cursor of another. */
  readout: (ms: number, reachMs: number, brief: boolean) => ComponentChildren;
}

/** Whether the key meant something. */
function press(
  { key, shiftKey }: KeyboardEvent,
  { span, onZoom, stops }: CursorProps,
  owner: object,
): boolean {
  const inSpan = (ms: number): boolean => span.fromMs <= ms && ms <= span.toMs;
  const at = cursor.value && inSpan(cursor.value.ms) ? cursor.value.ms : undefined;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const factor = { '+': 0.5, '=': 0.5, '-': 2 }[key];
  if (factor && onZoom) onZoom(zoomed(span, factor, now(), at));
  else if (direction && shiftKey && onZoom) onZoom(shifted(span, direction / 4));
  else if (direction || key === 'Home' || key === 'End') {
    const all = stops().filter(inSpan);
    const forward = direction ? direction > 0 : key === 'Home';
    const from = direction ? at : undefined;
    const ms = forward
      ? all.find((ms) => ms > (from ?? -Infinity))
      : all.findLast((ms) => ms < (from ?? Infinity));
    if (ms !== undefined) cursor.set({ ms, owner, byKey: true });
  } else return false;
  return true;
}

export function Cursor(
  props: CursorProps & { box: { left: number; top: number; width: number; height: number } },
): VNode {
  const { label, span, onZoom, readout, box } = props;
  const self = useRef<HTMLDivElement>(null);
  const shared = useObservable(cursor);
  const [dragFrom, setDragFrom] = useState<number>();
  const msPerPx = (span.toMs - span.fromMs) / box.width;
  const xOf = (ms: number): number => (ms - span.fromMs) / msPerPx;
  const msOf = ({ clientX }: MouseEvent): number =>
    span.fromMs +
    msPerPx *
      Math.min(box.width, Math.max(0, clientX - self.current!.getBoundingClientRect().left));
  const hide = (): void => void (cursor.value?.owner === self && cursor.set(undefined));
  useEffect(() => hide, []);

  const onPointerDown = (event: PointerEvent): void => {
    cursor.set({ ms: msOf(event), owner: self });
    if (event.button !== 0 || !onZoom) return;
    self.current!.setPointerCapture(event.pointerId);
    setDragFrom(msOf(event));
  };
  const onPointerUp = (event: PointerEvent): void => {
    const ends = [dragFrom ?? NaN, msOf(event)];
    const [fromMs, toMs] = [Math.min(...ends), Math.max(...ends)];
    setDragFrom(undefined);
    if (toMs - fromMs >= DRAG_PX_MIN * msPerPx) onZoom?.({ fromMs, toMs });
  };

  const x = shared ? xOf(shared.ms) : NaN;
  const isOwn = shared?.owner === self;
  const shown = shared && x >= 0 && x <= box.width + 0.5;
  const content = shown && readout(shared.ms, REACH_PX * msPerPx, !isOwn);
  const px = (value: number): string => `${value}px`;
  return (
    <div
      ref={self}
      class="plot-cursor"
      role="application"
      aria-roledescription="chart"
      aria-label={label}
      tabIndex={0}
      style={{ left: px(box.left), top: px(box.top), width: px(box.width), height: px(box.height) }}
      onPointerDown={onPointerDown}
      onPointerMove={(event) => cursor.set({ ms: msOf(event), owner: self })}
      onPointerUp={onPointerUp}
      onPointerCancel={() => {
        setDragFrom(undefined);
        hide();
      }}
      // A finger leaves as soon as it is lifted, and the read-out should stay to be read.
      onPointerLeave={(event) => event.pointerType === 'mouse' && hide()}
      onBlur={hide}
      onDblClick={(event) => onZoom?.(zoomed(span, 2, now(), msOf(event)))}
      onKeyDown={(event) =>
        !event.ctrlKey &&
        !event.metaKey &&
        !event.altKey &&
        press(event, props, self) &&
        event.preventDefault()
      }
    >
      {shown && <div class="plot-line" style={{ left: px(x) }} />}
      {shown && dragFrom !== undefined && (
        <div
          class="plot-selection"
          style={{ left: px(Math.min(x, xOf(dragFrom))), width: px(Math.abs(x - xOf(dragFrom))) }}
        />
      )}
      <div aria-live={isOwn && shared.byKey ? 'polite' : 'off'}>
        {content && (
          <div
            class={isOwn ? 'readout' : 'readout brief'}
            style={
              x > box.width / 2
                ? { right: px(box.width - x + 10), maxWidth: px(x + box.left - 10) }
                : { left: px(x + 10), maxWidth: px(box.width - x) }
            }
          >
            {content}
          </div>
        )}
      </div>
      <div class="plot-keys" aria-hidden="true">
        ← → readings{onZoom && ' · + − zoom · Shift ← → move'}
      </div>
    </div>
  );
}
