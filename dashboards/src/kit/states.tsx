/** What shows in place of data: loading, nothing there, or a failure. */
import {
  CircleAlert,
  CircleCheck,
  Inbox,
  Info,
  type LucideIcon,
  TriangleAlert,
} from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { QueryState } from '../api/use-query.ts';

export function Spinner(): VNode {
  return <span class="spinner" aria-hidden="true" />;
}

export function Loading({ compact }: { compact?: boolean }): VNode {
  return (
    <div class={`state loading ${compact ? 'compact' : ''}`} role="status">
      <Spinner />
      Loading…
    </div>
  );
}

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ComponentChildren;
  compact?: boolean;
  children?: ComponentChildren;
}

export function Empty({ title, icon: Icon = Inbox, action, compact, children }: EmptyProps): VNode {
  return (
    <div class={`state ${compact ? 'compact' : ''}`}>
      <span class="state-icon tone-accent">
        <Icon size={22} />
      </span>
      <p class="state-title">{title}</p>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

/** The API's details are clauses, which begin in lower case. */
export function sentence({ message }: Error): string {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.?]$/.test(message) ? '' : '.');
}

interface ErrorStateProps {
  error: Error;
  retry?: () => void;
  compact?: boolean;
}

export function ErrorState({ error, retry, compact }: ErrorStateProps): VNode {
  return (
    <div class={`state ${compact ? 'compact' : ''}`} role="alert">
      <span class="state-icon tone-danger">
        <CircleAlert size={22} />
      </span>
      <p class="state-title">This could not be loaded</p>
      <p>{sentence(error)}</p>
      {retry && (
        <button type="button" class={`button ${compact ? 'compact' : ''}`} onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

const NOTICE_ICONS = {
  accent: Info,
  good: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};
export type NoticeTone = keyof typeof NOTICE_ICONS;

export function Notice({
  tone = 'accent',
  children,
}: {
  tone?: NoticeTone;
  children: ComponentChildren;
}): VNode {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div class={`notice tone-${tone}`} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon size={16} />
      <div class="grow">{children}</div>
    </div>
  );
}

interface LoadedProps<T> {
  query: QueryState<T>;
  compact?: boolean;
  children: (data: T) => ComponentChildren;
}

/** Shows a query's data once there is any, and says so if it can no longer be refreshed. */
export function Loaded<T>({ query, compact, children }: LoadedProps<T>): VNode {
  const { data, error, reload } = query;
  if (data === undefined) {
    return error ? (
      <ErrorState error={error} retry={reload} compact={compact} />
    ) : (
      <Loading compact={compact} />
    );
  }
  // The shell already says that the server is away.
  const stale = error && !('status' in error && error.status === 0);
  return (
    <>
      {stale && <Notice tone="warning">This may be out of date. {sentence(error)}</Notice>}
      {children(data)}
    </>
  );
}
