/** Short messages that confirm what the user did, and go by themselves. */
import type { VNode } from 'preact';
import { Observable, useObservable } from './observable.ts';
import { Notice, type NoticeTone } from './states.tsx';

const SHOWN_MS = 5_000;

const toasts = new Observable<{ id: number; text: string; tone: NoticeTone }[]>([]);
let lastId = 0;

export function toast(text: string, tone: NoticeTone = 'good'): void {
  const id = ++lastId;
  toasts.set([...toasts.value.slice(-2), { id, text, tone }]);
  setTimeout(() => toasts.set(toasts.value.filter((other) => other.id !== id)), SHOWN_MS);
}

export function Toasts(): VNode {
  return (
    <div class="toasts" role="status">
      {useObservable(toasts).map(({ id, text, tone }) => (
        <Notice key={id} tone={tone}>
          {text}
        </Notice>
      ))}
    </div>
  );
}
