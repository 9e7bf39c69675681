/** What a view is laid out with: the page, its tabs, cards, figures and badges. */
import { ChevronLeft } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';

export type Tone = 'good' | 'warning' | 'danger' | 'accent' | 'neutral';

interface PageProps {
  title: string;
  subtitle?: ComponentChildren;
  back?: { href: string; label: string };
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, subtitle, back, actions, children }: PageProps): VNode {
  useEffect(() => void (document.title = `${title} · Tidewell`), [title]);
  return (
    <div class="stack">
      <div class="page-head">
        <div class="page-title">
          {back && (
            <a class="page-back" href={back.href}>
              <ChevronLeft size={16} />
              {back.label}
            </a>
          )}
          <h1>{title}</h1>
          {subtitle && <div class="muted">{subtitle}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface TabsProps {
  label: string;
  tabs: { label: ComponentChildren; href: string; current: boolean }[];
}

export function Tabs({ label, tabs }: TabsProps): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ label, href, current }) => (
        <a key={href} href={href} aria-current={current ? 'page' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

interface CardProps {
  title?: string;
  actions?: ComponentChildren;
  /** No padding, for a table. */
  flush?: boolean;
  class?: string;
  children?: ComponentChildren;
}

export function Card({ title, actions, flush, class: extra = '', children }: CardProps): VNode {
  return (
    <section class={`card ${extra}`} aria-label={title}>
      {title !== undefined && (
        <div class="card-head">
          <h2 class="grow truncate" title={title}>
            {title}
          </h2>
          {actions}
        </div>
      )}
      <div class={flush ? 'card-body flush' : 'card-body'}>{children}</div>
    </section>
  );
}

interface StatProps {
  label: string;
  value: ComponentChildren;
  unit?: string | null;
  hint?: ComponentChildren;
  tone?: Tone;
}

export function Stat({ label, value, unit, hint, tone = 'neutral' }: StatProps): VNode {
  return (
    <div class={`card stat tone-${tone}`} role="group" aria-label={label}>
      <div class="muted small">{label}</div>
      <div class="stat-value numeric">
        {value}
        {unit && <span class="unit">{unit}</span>}
      </div>
      {hint && <div class="muted small">{hint}</div>}
    </div>
  );
}

interface BadgeProps {
  tone?: Tone;
  dot?: boolean;
  title?: string;
  children: ComponentChildren;
}

export function Badge({ tone = 'neutral', dot, title, children }: BadgeProps): VNode {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {dot && <span class="dot" />}
      {children}
    </span>
  );
}
