/** Names and their values, one pair to a line. */
import type { ComponentChildren, VNode } from 'preact';
import './facts.css';

/** A fact whose value is undefined is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const shown = Object.entries(facts).filter(([, value]) => value !== undefined);
  return (
    <dl class="fact-list">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt class="muted">{name}</dt>
          <dd class="numeric wrap">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
