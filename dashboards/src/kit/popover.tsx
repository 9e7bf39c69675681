/** A panel under a button, and a menu made of one. Escape, or going elsewhere, closes it. */
import { Ellipsis, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, type ButtonProps } from './button.tsx';

const MARGIN_PX = 8;

function place(panel: HTMLElement, anchor: HTMLElement): void {
  const { left, right, top, bottom } = anchor.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const wanted =
    left + panel.offsetWidth > clientWidth - MARGIN_PX ? right - panel.offsetWidth : left;
  const below = clientHeight - bottom - 2 * MARGIN_PX;
  const flips = panel.scrollHeight > below && top > below;
  panel.style.left = `${Math.max(MARGIN_PX, wanted)}px`;
  panel.style.maxHeight = `${flips ? top - 2 * MARGIN_PX : below}px`;
  panel.style.top = `${flips ? top - panel.offsetHeight - 4 : bottom + 4}px`;
}

function moveAmongOptions(panel: HTMLElement, event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || (event.target as HTMLElement).matches('[type=datetime-local], select')) return;
  const options = [...panel.querySelectorAll<HTMLElement>('button.option, .option input')];
  options.at((options.indexOf(event.target as HTMLElement) + step) % options.length)?.focus();
  event.preventDefault();
}

interface PopoverProps {
  button: ButtonProps;
  children: (close: () => void) => ComponentChildren;
}

export function Popover({ button, children }: PopoverProps): VNode {
  const [open, setOpen] = useState(false);
  const anchor = useRef<HTMLDivElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const close = (): void => {
    anchor.current?.querySelector('button')?.focus();
    setOpen(false);
  };
  useLayoutEffect(() => {
    if (!open) return;
    const follow = (): void => void (panel.current && place(panel.current, anchor.current!));
    const leave = ({ type, target }: Event): void => {
      // A click on the panel's own text gives the focus to whatever encloses it.
      if (type === 'focusin' && (target as Node).contains(anchor.current)) return;
      if (!anchor.current!.contains(target as Node)) setOpen(false);
    };
    const abort = new AbortController();
    const options = { signal: abort.signal, capture: true };
    addEventListener('pointerdown', leave, options);
    addEventListener('focusin', leave, options);
    addEventListener('scroll', follow, options);
    addEventListener('resize', follow, options);
    follow();
    panel.current!.querySelector<HTMLElement>('[autofocus]')?.focus();
    return () => abort.abort();
  }, [open]);
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!panel.current) return;
    if (event.key !== 'Escape') return moveAmongOptions(panel.current, event);
    event.preventDefault();
    close();
  };
  return (
    <div class="popover-anchor" ref={anchor} onKeyDown={onKeyDown}>
      <Button {...button} expanded={open} onClick={() => setOpen(!open)} />
      {open && (
        <div class="popover" ref={panel}>
          {children(close)}
        </div>
      )}
    </div>
  );
}

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  danger?: boolean;
  onSelect: () => void;
}

export function Menu({
  label,
  items,
  compact,
}: {
  label: string;
  items: MenuItem[];
  compact?: boolean;
}): VNode {
  return (
    <Popover button={{ label, icon: Ellipsis, compact, variant: compact ? 'ghost' : undefined }}>
      {(close) =>
        items.map(({ label, icon: Icon, danger, onSelect }) => (
          <button
            key={label}
            type="button"
            class={danger ? 'option tone-danger' : 'option'}
            onClick={() => {
              close();
              onSelect();
            }}
          >
            {Icon && <Icon size={16} />}
            {label}
          </button>
        ))
      }
    </Popover>
  );
}
