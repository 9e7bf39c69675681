/** The watches that the rules call for: one for each rule and each device that it covers. */
import type { Selector, Series } from '../live/router.ts';
import type { Tagged } from '../live/tagged.ts';
import type { Reading } from '../store/paths.ts';
import type { Resolution } from './alert.ts';
import type { Rule, RuleBook } from './rule.ts';
import { settle, Watch, type Stateful, type WatchSink, type WatchState } from './watch.ts';

function whyEnded(book: RuleBook, ruleId: string | undefined, edition: string): Resolution {
  const rule = book.rules.get(ruleId ?? '');
  if (!rule) return 'rule_removed';
  return rule.edition === edition ? 'device_removed' : 'rule_changed';
}

export interface Changes {
  readonly added: readonly Watch[];
  readonly removed: number;
  /** Editions that no rule has any more. */
  readonly endedEditions: readonly string[];
}

export class WatchList {
  readonly all = new Set<Watch>();
  readonly #byEdition = new Map<string, Map<string, Watch>>();
  readonly #byDevice = new Map<string, Watch[]>();
  readonly #sink: WatchSink;
  /** The states on record, by edition and device, until the first `follow` has dealt with them. */
  readonly #saved = new Map<string, Map<string, WatchState>>();

  constructor(saved: Iterable<Stateful>, sink: WatchSink) {
    this.#sink = sink;
    for (const { edition, device, state } of saved) {
      const states = this.#saved.get(edition) ?? new Map<string, WatchState>();
      this.#saved.set(edition, states.set(device, state));
    }
  }

  get selectors(): Selector[] {
    return [...this.#byEdition.values()].flatMap((watches) => {
      const [first] = watches.values();
      const sensor = first?.rule.sensor;
      const sensors = sensor === undefined ? undefined : [sensor];
      return first ? [{ devices: [...watches.keys()], sensors }] : [];
    });
  }

  read({ device, sensor }: Series, reading: Reading): void {
    const nowMs = Date.now();
    for (const watch of this.#byDevice.get(device) ?? []) {
      if ((watch.rule.sensor ?? sensor) === sensor) watch.read(reading, nowMs);
    }
  }

  /** Adds and ends watches, so that they are those of these rules and tags. */
  follow(book: RuleBook, tagged: Tagged['devices']): Changes {
    const added: Watch[] = [];
    const before = this.all.size;
    const known = new Set([...this.#byEdition.keys(), ...this.#saved.keys()]);
    for (const rule of book.rules.values()) {
      if (!rule.enabled) continue;
      known.delete(rule.edition);
      const members = tagged.get(rule.tag ?? '')?.map(({ device }) => device) ?? [];
      this.#cover(rule, new Set(rule.device === undefined ? members : [rule.device]), added);
    }
    for (const edition of known) {
      for (const watch of this.#byEdition.get(edition)?.values() ?? []) {
        this.#remove(watch, whyEnded(book, watch.rule.id, edition));
      }
      this.#byEdition.delete(edition);
    }
    for (const [edition, states] of this.#saved) {
      for (const [device, state] of states) {
        settle({ edition, device, state }, whyEnded(book, state.firing?.rule, edition), this.#sink);
      }
    }
    this.#saved.clear();
    return { added, removed: before + added.length - this.all.size, endedEditions: [...known] };
  }

  #cover(rule: Rule, devices: ReadonlySet<string>, added: Watch[]): void {
    const watches = this.#byEdition.get(rule.edition) ?? new Map<string, Watch>();
    this.#byEdition.set(rule.edition, watches);
    for (const watch of watches.values()) {
      watch.rule = rule;
      if (!devices.has(watch.device)) this.#remove(watch, 'device_removed');
    }
    const saved = this.#saved.get(rule.edition);
    for (const device of devices) {
      if (watches.has(device)) continue;
      const watch = new Watch(rule, device, saved?.get(device) ?? {}, this.#sink);
      saved?.delete(device);
      watches.set(device, watch);
      this.#byDevice.set(device, [...(this.#byDevice.get(device) ?? []), watch]);
      this.all.add(watch);
      added.push(watch);
    }
  }

  #remove(watch: Watch, resolution: Resolution): void {
    const others = this.#byDevice.get(watch.device)!.filter((each) => each !== watch);
    if (others.length > 0) this.#byDevice.set(watch.device, others);
    else this.#byDevice.delete(watch.device);
    this.#byEdition.get(watch.edition)!.delete(watch.device);
    this.all.delete(watch);
    watch.end(resolution);
  }
}
