/**
 * The fast path: reads a message that fits a shape which its topic has had, by comparing the bytes
 * between the values and scanning only the values. It never judges a message. Whatever is new or
 * odd is left, untouched, to the plain decoder, so values are staged until the whole message fits.
 */
import type { Confinement } from '../../services/ingestion.ts';
import type { Value } from '../../services/reading.ts';
import type { SensorHandle } from '../../services/store/writer.ts';
import type { ArrivalClock, Arrivals } from '../arrival-clock.ts';
import type { Batcher } from '../batcher.ts';
import { mayUse } from '../confinement.ts';
import { CLOSE_BRACKET, COMMA, OPEN_BRACKET } from '../decode/ascii.ts';
import { BROKEN, GAP, NUMBER, OTHER, Scanner } from '../decode/scanner.ts';
import type { TimeReader } from '../decode/time-reader.ts';
import type { Topic } from '../topic-table.ts';
import type { Binding } from './shape.ts';

/** The message fits no shape of its topic. */
export const NO_FIT = -1;

const STAGED_FIELDS_MAX = 32_768;
const STAGED_SAMPLES_MAX = 8192;

export class ShapeReader {
  /** A message with an older time is left to the plain path, which counts what is too old. */
  retainedFromMs = -Infinity;
  private readonly scanner = new Scanner();
  // For each staged field.
  private readonly scalars = new Uint8Array(STAGED_FIELDS_MAX);
  private readonly numbers = new Float64Array(STAGED_FIELDS_MAX);
  private fields = 0;
  /** The staged values that are not numbers, in order. */
  private readonly others: Value[] = [];
  // For each staged sample.
  private readonly bindings: Binding[] = [];
  private readonly ms = new Float64Array(STAGED_SAMPLES_MAX);
  private readonly nanos = new Int32Array(STAGED_SAMPLES_MAX);
  private readonly readings = new Int32Array(STAGED_SAMPLES_MAX);
  private samples = 0;

  private readonly times: TimeReader;
  private readonly clock: ArrivalClock;
  private readonly batcher: Batcher;

  constructor(times: TimeReader, clock: ArrivalClock, batcher: Batcher) {
    this.times = times;
    this.clock = clock;
    this.batcher = batcher;
  }

  /** Writes the message's readings and returns how many there are, or returns `NO_FIT`. */
  read(topic: Topic, bytes: Buffer, start: number, end: number, confinement?: Confinement): number {
    if (topic.bindings === undefined) return NO_FIT;
    const { scanner } = this;
    scanner.open(bytes, start, end);
    this.fields = this.samples = 0;
    let fits = this.stageSample(topic, false) || this.stageArray(topic);
    if (fits && confinement !== undefined) fits = this.staysWithin(topic, confinement);
    const readings = fits && scanner.position === scanner.end ? this.write() : NO_FIT;
    if (this.others.length > 0) this.others.length = 0;
    return readings;
  }

  /** A topic has few bindings, so unless one is another's, no sample need be looked at. */
  private staysWithin(topic: Topic, confinement: Confinement): boolean {
    for (let binding = topic.bindings; binding !== undefined; binding = binding.next) {
      if (mayUse(binding, confinement)) continue;
      if (this.bindings.slice(0, this.samples).includes(binding)) return false;
    }
    return true;
  }

  private stageArray(topic: Topic): boolean {
    const { scanner } = this;
    if (!scanner.take(OPEN_BRACKET)) return false;
    do if (!this.stageSample(topic, true)) return false;
    while (scanner.take(COMMA));
    return scanner.take(CLOSE_BRACKET);
  }

  /** If no shape fits here, leaves everything as it was. */
  private stageSample(topic: Topic, inArray: boolean): boolean {
    const { scanner, others } = this;
    const { position } = scanner;
    const othersLength = others.length;
    if (this.samples === STAGED_SAMPLES_MAX) return false;
    for (let binding = topic.bindings; binding !== undefined; binding = binding.next) {
      if ((!inArray || binding.shape.isElement) && this.stage(binding)) return true;
      scanner.position = position;
      if (others.length > othersLength) others.length = othersLength;
    }
    return false;
  }

  private stage(binding: Binding): boolean {
    const { scanner, times, scalars, numbers, samples: sample, fields: firstField } = this;
    const { bytes, end } = scanner;
    const { sensors } = binding;
    const { literals, literalEnds, timeSlot } = binding.shape;
    if (firstField + sensors.length > STAGED_FIELDS_MAX) return false;

    let field = firstField;
    let readings = 0;
    for (let slot = 0, literal = 0; ; slot++) {
      const literalEnd = literalEnds[slot]!;
      let at = scanner.position;
      if (at + literalEnd - literal > end) return false;
      while (literal < literalEnd) if (bytes[at++] !== literals[literal++]) return false;
      scanner.position = at;
      if (slot === literalEnds.length - 1) break;

      if (slot === timeSlot) {
        if (!times.read(scanner, this.clock.ms) || this.clock.isWrongClock(times.ms)) return false;
        if (times.ms < this.retainedFromMs) return false;
        this.ms[sample] = times.ms;
        this.nanos[sample] = times.nanos;
        continue;
      }
      const scalar = scanner.scalar();
      if (scalar !== GAP) {
        if (scalar === BROKEN || sensors[field - firstField] === undefined) return false;
        if (scalar === NUMBER) numbers[field] = scanner.number;
        else this.others.push(scanner.other);
        readings++;
      }
      scalars[field++] = scalar;
    }
    this.bindings[sample] = binding;
    this.readings[sample] = readings;
    this.samples = sample + 1;
    this.fields = field;
    return true;
  }

  private write(): number {
    const { clock, scalars, numbers, others } = this;
    let total = 0;
    for (let sample = 0, field = 0, other = 0; sample < this.samples; sample++) {
      const binding = this.bindings[sample]!;
      const { sensors, arrivals, unit } = binding;
      const readings = this.readings[sample]!;
      if (readings === 0) {
        field += sensors.length;
        continue;
      }
      let nanos = this.nanos[sample]!;
      if (arrivals !== undefined) {
        nanos =
          readings === arrivals.length ? clock.stamp(arrivals) : this.stampSome(binding, field);
      }
      const ms = arrivals === undefined ? this.ms[sample]! : clock.ms;

      const batch = this.batcher.batch();
      if (readings === sensors.length && others.length === 0 && unit === undefined) {
        batch.addNumbers(sensors as readonly SensorHandle[], ms, nanos, numbers, field);
        field += readings;
      } else {
        for (let index = 0; index < sensors.length; index++, field++) {
          const sensor = sensors[index]!;
          if (scalars[field] === NUMBER) batch.add(sensor, ms, nanos, numbers[field]!);
          else if (scalars[field] === OTHER) batch.add(sensor, ms, nanos, others[other++]!);
          else continue;
          if (unit !== undefined) batch.setUnit(sensor, unit);
        }
      }
      batch.seen(binding.device, clock.ms, false);
      total += readings;
    }
    return total;
  }

  /** A gap must not use up its sensor's place in the millisecond. */
  private stampSome({ sensors, arrivals }: Binding, firstField: number): number {
    const present: Arrivals[] = [];
    for (let index = 0, known = 0; index < sensors.length; index++) {
      if (sensors[index] === undefined) continue;
      if (this.scalars[firstField + index] !== GAP) present.push(arrivals![known]!);
      known++;
    }
    return this.clock.stamp(present);
  }
}
