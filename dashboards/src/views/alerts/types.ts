/** Alerts and their rules as the API has them, and a rule in words. */

export type Severity = 'info' | 'warning' | 'critical';
export type Direction = 'either' | 'rising' | 'falling';

export type Condition =
  | { type: 'above' | 'below'; threshold: number; hysteresis?: number }
  | { type: 'outside'; low: number; high: number; hysteresis?: number }
  | { type: 'rate'; threshold: number; per: string; direction?: Direction; hysteresis?: number }
  | { type: 'silence' };

export type Channel =
  | { type: 'webhook'; url: string; secret?: string }
  | { type: 'email'; to: string[] }
  | { type: 'mqtt'; topic: string; retain?: boolean };

export interface RuleInput {
  name: string;
  enabled: boolean;
  severity: Severity;
  device?: string;
  tag?: string;
  sensor?: string;
  condition: Condition;
  for: string;
  notify: Channel[];
}

export interface Rule extends RuleInput {
  id: string;
  mutedUntil: string | null;
}

export interface Alert {
  id: string;
  rule: string;
  name: string;
  severity: Severity;
  device: string;
  sensor: string | null;
  state: 'firing' | 'resolved';
  message: string;
  since: string;
  firedAt: string;
  resolvedAt: string | null;
  resolution: string | null;
  acknowledgedAt: string | null;
  note: string | null;
  mutedUntil: string | null;
}

export const SEVERITIES = {
  info: { label: 'Info', tone: 'accent' },
  warning: { label: 'Warning', tone: 'warning' },
  critical: { label: 'Critical', tone: 'danger' },
} as const;

export const CHANNEL_LABELS = { webhook: 'Webhook', email: 'Email', mqtt: 'MQTT' };

const CHANGES = { either: 'changes', rising: 'rises', falling: 'falls' };

function conditionInWords(condition: Condition): string {
  switch (condition.type) {
    case 'silence':
      return 'is silent';
    case 'outside':
      return `is outside ${condition.low} to ${condition.high}`;
    case 'rate':
      return `${CHANGES[condition.direction ?? 'either']} by more than ${condition.threshold} per ${condition.per}`;
    default:
      return `is ${condition.type} ${condition.threshold}`;
  }
}

export function ruleInWords({ sensor, condition, for: duration }: RuleInput): string {
  return `${sensor ?? 'The device'} ${conditionInWords(condition)}${/^0\D/.test(duration) ? '' : ` for ${duration}`}`;
}
