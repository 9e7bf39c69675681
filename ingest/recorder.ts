/**
 * Writes the samples of one message, from any decoder, to the batcher. A message is all or nothing:
 * every limit is checked before the first sensor is registered.
 */
import type { SensorHandle, Writer } from '../services/store/writer.ts';
import { Arrivals, type ArrivalClock } from './arrival-clock.ts';
import type { Batcher } from './batcher.ts';
import { checkName, excerpt, UnreadableError, type Field, type Sample } from './decode/sample.ts';

/**
 * What the rows that register a sensor take, besides their names. They can be a hundred times the
 * reading that they go with, and a batch too large to commit would stop ingest for good.
 */
const REGISTRY_ROWS_BYTES = 100;

export class Recorder {
  /** Only for sensors that have had an untimed reading. */
  private readonly arrivals = new WeakMap<SensorHandle, Arrivals>();
  private readonly writer: Writer;
  private readonly batcher: Batcher;
  private readonly clock: ArrivalClock;

  constructor(writer: Writer, batcher: Batcher, clock: ArrivalClock) {
    this.writer = writer;
    this.batcher = batcher;
    this.clock = clock;
  }

  /** Returns how many readings there were. Throws an `UnreadableError` for a message past a limit. */
  record(samples: readonly Sample[]): number {
    this.checkLimits(samples);
    let readings = 0;
    for (const sample of samples) readings += this.write(sample);
    return readings;
  }

  arrivalsOf(sensor: SensorHandle): Arrivals {
    let arrivals = this.arrivals.get(sensor);
    if (arrivals === undefined) this.arrivals.set(sensor, (arrivals = new Arrivals()));
    return arrivals;
  }

  private hasWrongClock({ time }: Sample): boolean {
    return time !== undefined && this.clock.isWrongClock(time.instant.ms);
  }

  private fieldsOf(sample: Sample): readonly Field[] {
    const { fields, time } = sample;
    if (time === undefined || !this.hasWrongClock(sample)) return fields;
    // The topic may give a reading the time key's name; then the reading is the one to keep.
    const isTaken = fields.some(({ sensor }) => sensor === time.sent.sensor);
    return isTaken ? fields : [...fields, time.sent];
  }

  private checkLimits(samples: readonly Sample[]): void {
    let unknown: Set<string> | undefined;
    for (const sample of samples) {
      const { device } = sample;
      for (const { sensor, unit } of this.fieldsOf(sample)) {
        if (unit !== undefined) checkName('unit', unit);
        if (this.writer.findSensor(device, sensor) !== undefined) continue;
        checkName('device name', device);
        checkName('sensor name', sensor);
        unknown ??= new Set();
        if (unknown.add(`${device.length} ${device}${sensor}`).size > this.writer.sensorsLeft) {
          throw new UnreadableError(
            `the limit on sensors leaves no room for ${excerpt(sensor)} of ${excerpt(device)}: ` +
              'raise TIDEWELL_MAX_SENSORS',
          );
        }
      }
    }
  }

  private write(sample: Sample): number {
    const { writer, batcher, clock } = this;
    const { device } = sample;
    const fields = this.fieldsOf(sample);
    if (fields.length === 0) return 0;
    const known = fields.map(({ sensor }) => writer.findSensor(device, sensor));
    const sensors = fields.map(
      ({ sensor }, at) => known[at] ?? writer.registerSensor(device, sensor),
    );
    const wrongClock = this.hasWrongClock(sample);
    const instant = wrongClock ? undefined : sample.time?.instant;
    const nanos = instant?.nanos ?? clock.stamp(sensors.map((sensor) => this.arrivalsOf(sensor)));
    const ms = instant?.ms ?? clock.ms;

    fields.forEach(({ sensor, value, unit }, at) => {
      const batch = batcher.batch();
      batch.add(sensors[at]!, ms, nanos, value);
      if (unit !== undefined) batch.setUnit(sensors[at]!, unit);
      if (at === fields.length - 1) batch.seen(sensors[at]!.device, clock.ms, wrongClock);
      if (known[at] === undefined || unit !== undefined) {
        const names = 2 * device.length + sensor.length + (unit?.length ?? 0);
        batcher.charge(REGISTRY_ROWS_BYTES + names);
      }
    });
    return fields.length;
  }
}
