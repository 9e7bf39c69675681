/** A mapping as the API has it, and as the text fields of its form hold it. */

const RULE_FIELDS = ['value', 'name', 'unit', 'scale', 'offset', 'device', 'time'] as const;
const TEXT_FIELDS = [
  'id',
  'topic',
  'description',
  'device',
  'time',
  'timeFormat',
  'zone',
  'separator',
] as const;
const PATHS_MAX = 100;

export type RuleField = (typeof RULE_FIELDS)[number];
export type TextField = (typeof TEXT_FIELDS)[number];

export interface Mapping extends Partial<Record<TextField, string>> {
  id: string;
  topic: string;
  enabled: boolean;
  ignore: boolean;
  priority: number;
  sensors?: Partial<Record<RuleField, string | number>>[];
}

export type RuleDraft = Record<RuleField, string>;

export interface MappingDraft extends Record<TextField, string> {
  enabled: boolean;
  ignore: boolean;
  priority: string;
  sensors: RuleDraft[];
}

function texts<K extends string>(
  keys: readonly K[],
  from: Partial<Record<K, string | number>>,
): Record<K, string> {
  return Object.fromEntries(keys.map((key) => [key, String(from[key] ?? '')])) as Record<K, string>;
}

function filled<K extends string>(
  keys: readonly K[],
  from: Record<K, string>,
): Partial<Record<K, string>> {
  return Object.fromEntries(
    keys.filter((key) => from[key] !== '').map((key) => [key, from[key]]),
  ) as Partial<Record<K, string>>;
}

export const ruleDraft = (rule: NonNullable<Mapping['sensors']>[number]): RuleDraft =>
  texts(RULE_FIELDS, rule);

export function toDraft(mapping: Partial<Mapping>): MappingDraft {
  const { enabled = true, ignore = false, priority = 0, sensors = [] } = mapping;
  return {
    ...texts(TEXT_FIELDS, mapping),
    enabled,
    ignore,
    priority: String(priority),
    sensors: sensors.map(ruleDraft),
  };
}

/** Scales stay text, which the API reads in decimal without losing a digit. */
export function fromDraft(draft: MappingDraft): object {
  const { id, topic, description, ...reading } = filled(TEXT_FIELDS, draft);
  const sensors =
    draft.sensors.length > 0 ? draft.sensors.map((rule) => filled(RULE_FIELDS, rule)) : undefined;
  const shared = {
    id,
    topic,
    description,
    enabled: draft.enabled,
    priority: Number(draft.priority),
  };
  return draft.ignore ? { ...shared, ignore: true } : { ...shared, ...reading, sensors };
}

export function idForTopic(topic: string): string {
  return topic
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^-|-$/g, '')
    .slice(0, 64);
}

function* pathsIn(value: unknown, path: string): Generator<string> {
  if (value === null || typeof value !== 'object') return void (yield path);
  for (const [key, inner] of Object.entries(value)) {
    const isRecord = Array.isArray(value) && typeof inner === 'object';
    const step = Array.isArray(value)
      ? `[${isRecord ? '*' : key}]`
      : /^\w+$/.test(key)
        ? `.${key}`
        : `['${key.replace(/['\\]/g, '\\$&')}']`;
    yield* pathsIn(inner, path + step);
  }
}

/** The paths to a sample's values, to choose from. */
export function suggestPaths(payload: string, separator: string): string[] {
  if (separator !== '') return payload.split(separator, PATHS_MAX).map((_, at) => `$[${at}]`);
  try {
    return [...new Set(pathsIn(JSON.parse(payload), '$'))].slice(0, PATHS_MAX);
  } catch {
    return [];
  }
}
