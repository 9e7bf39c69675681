/** What an alert rule is. docs/alerts.md says what each condition means. */
import { createHash } from 'node:crypto';

/** Every process holds every rule in memory. */
export const RULES_MAX = 1_000;
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export const DIRECTIONS = ['either', 'rising', 'falling'] as const;

export type Severity = (typeof SEVERITIES)[number];

export type Condition = Readonly<
  | { type: 'above' | 'below'; threshold: number; hysteresis: number }
  | { type: 'outside'; low: number; high: number; hysteresis: number }
  | {
      type: 'rate';
      threshold: number;
      per: string;
      direction: (typeof DIRECTIONS)[number];
      hysteresis: number;
    }
  | { type: 'silence' }
>;

export type WebhookChannel = Readonly<{ type: 'webhook'; url: string; secret: string }>;
export type EmailChannel = Readonly<{ type: 'email'; to: readonly string[] }>;
export type MqttChannel = Readonly<{ type: 'mqtt'; topic: string; retain: boolean }>;
export type Channel = WebhookChannel | EmailChannel | MqttChannel;

/** What the user chose, checked and with its defaults filled in. Durations are as they were typed. */
export interface RuleDefinition {
  readonly name: string;
  readonly enabled: boolean;
  readonly severity: Severity;
  /** Exactly one of these two is set. */
  readonly device?: string | undefined;
  readonly tag?: string | undefined;
  /** Unset only for the silence of a whole device. */
  readonly sensor?: string | undefined;
  readonly condition: Condition;
  readonly for: string;
  readonly notify: readonly Channel[];
}

export interface Rule extends RuleDefinition {
  readonly id: string;
  /** Changes when what the rule watches for does, which ends its alerts and begins afresh. */
  readonly edition: string;
  readonly editionMs: number;
  readonly createdMs: number;
  readonly updatedMs: number;
}

/** All rules, and their mutes. */
export interface RuleBook {
  /** Empty if there has never been a rule. */
  readonly revision: string;
  /** In the order of their ids. */
  readonly rules: ReadonlyMap<string, Rule>;
  /** The end of each mute, by rule and then by device or `WHOLE_RULE`. */
  readonly mutes: ReadonlyMap<string, ReadonlyMap<string, number>>;
}

/** In place of a device. No device has this name. */
export const WHOLE_RULE = '';

/** Undefined if it is not muted now. */
export function mutedUntilMs(book: RuleBook, rule: string, device: string): number | undefined {
  const mutes = book.mutes.get(rule);
  const untilMs = Math.max(mutes?.get(WHOLE_RULE) ?? 0, mutes?.get(device) ?? 0);
  return untilMs > Date.now() ? untilMs : undefined;
}

/** One receiver of notifications. A channel for email has one for each address. */
export interface Destination {
  /** Stands for it in jobs, which must not hold a URL: that can be a secret too. */
  readonly key: string;
  /** For people, and safe to show. */
  readonly target: string;
  readonly channel: Channel;
}

export function destinationsOf({ notify }: RuleDefinition): Destination[] {
  const destination = (channel: Channel, address: string, target = address): Destination => {
    const key = createHash('sha256').update(address).digest('hex').slice(0, 16);
    return { key, target, channel };
  };
  return notify.flatMap((channel) => {
    if (channel.type === 'mqtt') return destination(channel, channel.topic);
    if (channel.type === 'email') return channel.to.map((to) => destination(channel, to));
    return destination(channel, channel.url, new URL(channel.url).origin);
  });
}
