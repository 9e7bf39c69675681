/** Checks a mapping's definition, and turns its texts into paths, templates and a time format. */
import { MappingError, type MappingDefinition, type SensorRule } from '../../services/mappings.ts';
import { PatternError, TopicPattern } from '../../services/topic-pattern.ts';
import { parseDecimal } from './exact-decimal.ts';
import { Path } from './path.ts';
import { Template } from './template.ts';
import { compileTimeFormat, isZone, type TimeFormat } from './time-format.ts';

export interface Rule {
  readonly value: Path;
  readonly device: Template;
  readonly name: Template | undefined;
  readonly time: Template | undefined;
  readonly unit: Template | undefined;
  readonly scale: Template | undefined;
  readonly offset: Template | undefined;
}

export interface CompiledMapping {
  readonly pattern: TopicPattern;
  readonly ignore: boolean;
  readonly separator: string | undefined;
  readonly rules: readonly Rule[];
  readonly formatName: string;
  /** Undefined if readings get the arrival time, whatever the payload says. */
  readonly format: TimeFormat | undefined;
  readonly zone: Template | undefined;
  /** Whether some path is written for an array. If none is, an array is a list of messages. */
  readonly readsArray: boolean;
}

const DECODING_FIELDS = ['separator', 'device', 'time', 'timeFormat', 'zone', 'sensors'] as const;
const EVERYTHING: readonly SensorRule[] = [{ value: '$' }];

function checked<T>(field: string, make: () => T): T {
  try {
    return make();
  } catch (error) {
    throw error instanceof PatternError ? new MappingError(field, error.message) : error;
  }
}

function compileTemplate(
  field: string,
  text: string,
  pattern: TopicPattern,
  value: Path,
): Template {
  const template = checked(field, () => new Template(field, text, pattern));
  if (template.wildcards <= value.wildcards) return template;
  throw new MappingError(
    field,
    `needs ${template.wildcards} of the wildcards in a sensor's "value", ` +
      `but ${value.text} has ${value.wildcards}`,
  );
}

function compileRule(definition: MappingDefinition, pattern: TopicPattern, at: number): Rule {
  const rule = (definition.sensors ?? EVERYTHING)[at]!;
  const value = checked(`sensors[${at}].value`, () => Path.parse(rule.value));
  const own = (key: keyof SensorRule) =>
    rule[key] === undefined
      ? undefined
      : compileTemplate(`sensors[${at}].${key}`, String(rule[key]), pattern, value);
  const number = (key: 'scale' | 'offset') => {
    const template = own(key);
    if (template?.constant === undefined || parseDecimal(template.constant)) return template;
    throw new MappingError(`sensors[${at}].${key}`, 'must be a decimal number or a template');
  };
  const { device = '{topic}', time } = definition;
  return {
    value,
    device: own('device') ?? compileTemplate('device', device, pattern, value),
    time: own('time') ?? (time ? compileTemplate('time', time, pattern, value) : undefined),
    name: own('name'),
    unit: own('unit'),
    scale: number('scale'),
    offset: number('offset'),
  };
}

function compileZone(text: string, pattern: TopicPattern, rules: readonly Rule[]): Template {
  const [zone] = rules.map(({ value }) => compileTemplate('zone', text, pattern, value));
  if (zone!.constant === undefined || isZone(zone!.constant)) return zone!;
  throw new MappingError('zone', 'must be an IANA zone such as Europe/Vienna, or such as +02:00');
}

/** Throws a `MappingError`. */
export function compileMapping(definition: MappingDefinition): CompiledMapping {
  const { ignore = false, separator, sensors = EVERYTHING, timeFormat = 'auto' } = definition;
  const pattern = checked('topic', () => new TopicPattern(definition.topic));
  const idle = DECODING_FIELDS.find((field) => ignore && definition[field] !== undefined);
  if (idle) throw new MappingError(idle, 'has no use in a mapping that ignores its topic');

  const rules = sensors.map((_, at) => compileRule(definition, pattern, at));
  const zone = definition.zone ? compileZone(definition.zone, pattern, rules) : undefined;
  const format =
    timeFormat === 'arrival'
      ? undefined
      : checked('timeFormat', () => compileTimeFormat(timeFormat));
  if (format === undefined && rules.some(({ time }) => time)) {
    throw new MappingError('timeFormat', 'is arrival, which leaves no use for "time"');
  }
  const fixed = rules.find(({ time }) => time?.constant !== undefined);
  if (fixed) {
    const at = rules.indexOf(fixed);
    const field = sensors[at]!.time === undefined ? 'time' : `sensors[${at}].time`;
    throw new MappingError(field, 'takes nothing from the message; write a path, such as $.ts');
  }
  const paths = rules.flatMap(({ value, ...templates }) => [
    value,
    ...[zone, ...Object.values(templates)].flatMap((template) => template?.paths ?? []),
  ]);
  const readsArray = paths.some((path) => path.startsInArray);
  return { pattern, ignore, separator, rules, formatName: timeFormat, format, zone, readsArray };
}
