/** A button, or a link that looks like one. */
import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { Spinner } from './states.tsx';

export interface ButtonProps {
  variant?: 'primary' | 'danger' | 'ghost';
  icon?: LucideIcon;
  /** The name of a button that shows only an icon. */
  label?: string;
  compact?: boolean;
  busy?: boolean;
  disabled?: boolean;
  submit?: boolean;
  expanded?: boolean;
  href?: string;
  /** With `href`: the file name to save it under. */
  download?: string;
  onClick?: (event: MouseEvent) => void;
  children?: ComponentChildren;
}

export function Button(props: ButtonProps): VNode {
  const { variant, icon: Icon, label, compact, busy, href, children, onClick } = props;
  const classes = ['button', variant, compact && 'compact', !children && 'icon-only'];
  const shared = { class: classes.filter(Boolean).join(' '), 'aria-label': label, title: label };
  const content = (
    <>
      {busy ? <Spinner /> : Icon && <Icon size={compact ? 15 : 16} />}
      {children}
    </>
  );
  if (href !== undefined) {
    return (
      <a {...shared} href={href} download={props.download} onClick={onClick}>
        {content}
      </a>
    );
  }
  return (
    <button
      {...shared}
      type={props.submit ? 'submit' : 'button'}
      disabled={props.disabled}
      aria-busy={busy}
      aria-expanded={props.expanded}
      onClick={onClick}
    >
      {content}
    </button>
  );
}
