/**
 * The writer's picture of every device and sensor, and of what the database already holds of them.
 *
 * There may be a million sensors, so a sensor is one small object and a slot in a few typed arrays,
 * and a device with one sensor has no map.
 */
import type { Generations } from './generations.ts';
import { ID_BYTES, newSensorId } from './keys.ts';
import { grown } from './reading-columns.ts';
import type { DeviceHandle, SensorHandle } from './writer.ts';

const SENSORS_AT_FIRST = 1_024;

/** The value of a time that has not been set. */
export const NEVER = 0;

export class Device implements DeviceHandle {
  readonly name: string;
  sensors: Sensor | Map<string, Sensor> | undefined = undefined;
  generation: number;
  /** The serial number of the last batch with a message of its. */
  seenInBatch = 0;
  /** Whether its row is on disk. */
  stored = false;
  /** Whether it waits for its activity to be written. */
  queued = false;
  lastSeenMs = NEVER;
  wrongClock = false;
  wrongClockAtMs = NEVER;
  /** The JSON of the tags that its first row is to have, until that is on disk. */
  firstTags: string | undefined = undefined;

  constructor(name: string, generation: number) {
    this.name = name;
    this.generation = generation;
  }
}

export class Sensor implements SensorHandle {
  readonly device: Device;
  readonly name: string;
  /** Its slot in the registry's arrays. */
  readonly number: number;
  /** The unit that it was last given, which may not be on disk yet. */
  unit: string | undefined = undefined;
  displayName: string | undefined = undefined;

  constructor(device: Device, name: string, number: number) {
    this.device = device;
    this.name = name;
    this.number = number;
  }
}

/** A device's sensors, or the one of this name. Retired ones are among them. */
export function sensorsOf({ sensors }: Device, only?: string): Iterable<Sensor> {
  if (sensors instanceof Map && only === undefined) return sensors.values();
  const sensor = sensors instanceof Map ? sensors.get(only!) : sensors;
  return sensor && (only ?? sensor.name) === sensor.name ? [sensor] : [];
}

export class Registry {
  readonly #devices = new Map<string, Device>();
  readonly #floors: Pick<Generations, 'floor'>;
  readonly sensors: Sensor[] = [];
  /** How many of `sensors` are not retired. */
  count = 0;
  /** Each sensor's id, as four words. */
  ids = new Int32Array(4 * SENSORS_AT_FIRST);
  generations = new Int32Array(SENSORS_AT_FIRST);
  /** Not zero for a sensor whose row is on disk. */
  stored = new Uint8Array(SENSORS_AT_FIRST);
  /** A bucket of each sensor that the index is known to list, or NaN. It implies `stored`. */
  indexedBuckets = new Float64Array(SENSORS_AT_FIRST);
  /** The serial number of the last batch that gave each sensor a unit or a display name. */
  labelledInBatch = new Float64Array(SENSORS_AT_FIRST);
  /** Not zero for a sensor that an edit has ended. It keeps its slot, which batches may still name. */
  #retired = new Uint8Array(SENSORS_AT_FIRST);

  constructor(floors: Pick<Generations, 'floor'>) {
    this.#floors = floors;
  }

  findDevice(name: string): Device | undefined {
    return this.#devices.get(name);
  }

  /** Finds or adds a device. */
  device(name: string): Device {
    let device = this.#devices.get(name);
    if (!device) this.#devices.set(name, (device = new Device(name, this.#floors.floor(name))));
    return device;
  }

  find(device: string, name: string): Sensor | undefined {
    const sensor = this.#handle(device, name);
    return sensor && this.#retired[sensor.number] === 0 ? sensor : undefined;
  }

  /** Finds or adds a sensor. */
  register(device: string, name: string): Sensor {
    const known = this.#handle(device, name);
    if (known) this.revive(known);
    return known ?? this.add(device, name);
  }

  /** Adds a sensor that has no handle. `row` is given for one that is on disk. */
  add(deviceName: string, name: string, row?: { generation: number; id: Buffer }): Sensor {
    const device = this.device(deviceName);
    const sensor = new Sensor(device, name, this.sensors.length);
    if (sensor.number === this.stored.length) this.#grow();
    this.sensors.push(sensor);
    this.count++;
    this.bind(sensor, row?.generation ?? this.#floors.floor(deviceName, name), row?.id);

    if (device.sensors instanceof Sensor) {
      device.sensors = new Map([[device.sensors.name, device.sensors]]);
    }
    if (device.sensors) device.sensors.set(name, sensor);
    else device.sensors = sensor;
    return sensor;
  }

  /** Leads a sensor's name to a generation. `storedId` is given if that has its row on disk. */
  bind(sensor: Sensor, generation: number, storedId?: Buffer): void {
    this.id(sensor).set(storedId ?? newSensorId(sensor.device.name, sensor.name, generation));
    this.generations[sensor.number] = generation;
    this.stored[sensor.number] = storedId ? 1 : 0;
    this.indexedBuckets[sensor.number] = NaN;
  }

  /** Gives a sensor's room back. Its next reading, if one comes, is the first of a new sensor. */
  retire(sensor: Sensor): void {
    this.bind(sensor, this.#floors.floor(sensor.device.name, sensor.name));
    this.count -= 1 - this.#retired[sensor.number]!;
    this.#retired[sensor.number] = 1;
  }

  revive({ number }: Sensor): void {
    this.count += this.#retired[number]!;
    this.#retired[number] = 0;
  }

  id(sensor: Sensor): Buffer {
    return Buffer.from(this.ids.buffer, sensor.number * ID_BYTES, ID_BYTES);
  }

  #handle(device: string, sensor: string): Sensor | undefined {
    const sensors = this.#devices.get(device)?.sensors;
    if (sensors instanceof Map) return sensors.get(sensor);
    return sensors?.name === sensor ? sensors : undefined;
  }

  #grow(): void {
    const length = 2 * this.stored.length;
    this.ids = grown(this.ids, 4 * length);
    this.generations = grown(this.generations, length);
    this.stored = grown(this.stored, length);
    this.indexedBuckets = grown(this.indexedBuckets, length);
    this.labelledInBatch = grown(this.labelledInBatch, length);
    this.#retired = grown(this.#retired, length);
  }
}
