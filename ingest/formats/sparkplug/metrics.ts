/** Turns the metrics of one Sparkplug message into samples: a birth's, or data by an earlier birth. */
import { instantOfNanos, integerValue } from '../../decode/exact.ts';
import { unreadableTime } from '../../decode/generic.ts';
import { tooDeep } from '../../decode/json-leaves.ts';
import { Fields } from '../../decode/json-tree.ts';
import { checkName, excerpt, NESTING_MAX, UnreadableError } from '../../decode/sample.ts';
import type { ClaimedTime, Label, Sample } from '../../decode/sample.ts';
import { decodeProtobuf, type Metric, type Payload, type Scalar } from './payload.ts';
import { needsType, textOf, valueOf } from './values.ts';

const GOOD_QUALITY = 192;
/** The protocol's own machinery. */
const NOT_A_READING = /^(?:bdSeq$|(?:Node|Device) Control\/)/;

/** What data messages leave out. It is kept as JSON. */
export interface Birth {
  /** Each alias's name. */
  readonly names: Record<string, string>;
  readonly types: Record<string, number>;
}

/** The message needs a birth that we do not have. */
export class UnknownMetricError extends UnreadableError {}

function own<T>(record: Record<string, T> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

function property({ properties }: Metric, key: string): Scalar | undefined {
  const at = properties?.keys?.findIndex((name) => name.toString() === key) ?? -1;
  return properties?.values?.[at];
}

function propertyText(metric: Metric, key: string): string | undefined {
  const bytes = property(metric, key)?.string;
  return bytes?.length ? textOf(bytes) : undefined;
}

function timeOf(timestamp: string | undefined): ClaimedTime | undefined {
  if (timestamp === undefined) return undefined;
  const instant = instantOfNanos(BigInt(timestamp) * 1_000_000n);
  if (instant === undefined) throw unreadableTime('timestamp', timestamp);
  return { instant, sent: { sensor: 'timestamp', value: integerValue(BigInt(timestamp)) } };
}

export class MetricsReader {
  readonly samples: Sample[] = [];
  readonly labels: Label[] = [];
  private readonly names = new Map<string, string>();
  private readonly types = new Map<string, number>();
  private readonly device: string;
  private readonly known: Birth | undefined;

  constructor(device: string, payload: Payload, known: Birth | undefined) {
    this.device = device;
    this.known = known;
    for (const metric of payload.metrics ?? []) this.read(metric, '', payload.timestamp, 0);
  }

  /** What the message has said of its metrics. */
  get birth(): Birth {
    return { names: Object.fromEntries(this.names), types: Object.fromEntries(this.types) };
  }

  private nameOf({ name, alias }: Metric, prefix: string): string {
    if (name?.length) return prefix + textOf(name);
    if (alias === undefined) throw new UnreadableError('a Sparkplug metric has no name or alias');
    const known = own(this.known?.names, alias);
    if (known === undefined) throw new UnknownMetricError(`no birth has named the alias ${alias}`);
    return known;
  }

  private read(metric: Metric, prefix: string, outerTime: string | undefined, depth: number): void {
    const { device } = this;
    const sensor = this.nameOf(metric, prefix);
    checkName('sensor name', sensor);
    // Type 0 is "unknown", and some encoders write it, or a time of 0, for a field that they lack.
    const type = metric.type || own(this.known?.types, sensor);
    const timestamp = metric.timestamp === '0' ? outerTime : (metric.timestamp ?? outerTime);
    if (metric.alias !== undefined) this.names.set(metric.alias, sensor);
    if (type !== undefined) this.types.set(sensor, type);
    if (NOT_A_READING.test(sensor)) return;

    if (metric.template) {
      if (depth === NESTING_MAX) throw tooDeep();
      const { metrics = [], isDefinition } = decodeProtobuf('Template', metric.template);
      if (isDefinition) return;
      for (const member of metrics) this.read(member, `${sensor}/`, timestamp, depth + 1);
      return;
    }
    if (type === undefined && needsType(metric)) {
      throw new UnknownMetricError(`no birth has given the type of ${excerpt(sensor)}`);
    }
    const quality = property(metric, 'Quality');
    const isBad = Number(quality?.int ?? quality?.long ?? GOOD_QUALITY) !== GOOD_QUALITY;
    const fields = new Fields()
      .add(sensor, valueOf(metric, type), isBad ? 'bad' : undefined)
      .list();
    if (fields.length > 0) this.samples.push({ device, time: timeOf(timestamp), fields });

    const [unit, displayName] = ['engUnit', 'displayName'].map((key) => propertyText(metric, key));
    if (unit ?? displayName) this.labels.push({ device, sensor, unit, displayName });
  }
}
