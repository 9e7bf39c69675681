/** Edits that are not saved yet. They outlast a visit to another view, and closing the page asks first. */
import { Observable, useObservable } from '../../kit/observable.ts';
import { settled } from './layout.ts';
import type { Dashboard } from './types.ts';

export interface Draft {
  /** Its revision is the one that the edits started from. */
  dashboard: Dashboard;
  isChanged: boolean;
}

const drafts = new Observable<ReadonlyMap<string, Draft>>(new Map());

addEventListener('beforeunload', (event) => {
  if ([...drafts.value.values()].some(({ isChanged }) => isChanged)) event.preventDefault();
});

export function useDraft(id: string): Draft | undefined {
  return useObservable(drafts).get(id);
}

export function startDraft(saved: Dashboard): void {
  const dashboard = { ...saved, panels: settled(saved.panels) };
  drafts.set(new Map(drafts.value).set(saved.id, { dashboard, isChanged: false }));
}

export function changeDraft(id: string, change: Partial<Dashboard>): void {
  const dashboard = { ...drafts.value.get(id)!.dashboard, ...change };
  drafts.set(new Map(drafts.value).set(id, { dashboard, isChanged: true }));
}

export function dropDraft(id: string): void {
  drafts.set(new Map([...drafts.value].filter(([other]) => other !== id)));
}
