/**
 * The writer's picture of every device and sensor, and of what the database already holds of them.
 *
 * There may be a million sensors, so a sensor is one small object and a slot in a few typed arrays,
 * and a device with one sensor has no map.
 */
import { ID_BYTES, newSensorId } from './keys.ts';
import { grown } from './reading-columns.ts';
import type { DeviceHandle, SensorHandle } from './writer.ts';

const SENSORS_AT_FIRST = 1_024;

/** The value of a time that has not been set. */
export const NEVER = 0;

export class Device implements DeviceHandle {
  readonly name: string;
  sensors: Sensor | Map<string, Sensor> | undefined = undefined;
  /** Whether its row is on disk. */
  stored = false;
  /** Whether it waits for its activity to be written. */
  queued = false;
  lastSeenMs = NEVER;
  wrongClock = false;
  wrongClockAtMs = NEVER;
  /** The JSON of the tags that its first row is to have, until that is on disk. */
  firstTags: string | undefined = undefined;

  constructor(name: string) {
    this.name = name;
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

export class Registry {
  readonly #devices = new Map<string, Device>();
  readonly sensors: Sensor[] = [];
  /** Each sensor's id, as four words. */
  ids = new Int32Array(4 * SENSORS_AT_FIRST);
  /** Not zero for a sensor whose row is on disk. */
  stored = new Uint8Array(SENSORS_AT_FIRST);
  /** A bucket of each sensor that the index is known to list, or NaN. It implies `stored`. */
  indexedBuckets = new Float64Array(SENSORS_AT_FIRST);

  findDevice(name: string): Device | undefined {
    return this.#devices.get(name);
  }

  /** Finds or adds a device. */
  device(name: string): Device {
    let device = this.#devices.get(name);
    if (!device) this.#devices.set(name, (device = new Device(name)));
    return device;
  }

  find(device: string, sensor: string): Sensor | undefined {
    const sensors = this.#devices.get(device)?.sensors;
    if (sensors instanceof Map) return sensors.get(sensor);
    return sensors?.name === sensor ? sensors : undefined;
  }

  /** Adds a sensor that `find` does not know. `storedId` is given for one that is on disk. */
  add(deviceName: string, name: string, storedId?: Buffer): Sensor {
    const device = this.device(deviceName);
    const sensor = new Sensor(device, name, this.sensors.length);
    if (sensor.number === this.stored.length) this.#grow();
    this.sensors.push(sensor);
    this.id(sensor).set(storedId ?? newSensorId(deviceName, name));
    this.stored[sensor.number] = storedId ? 1 : 0;
    this.indexedBuckets[sensor.number] = NaN;

    if (device.sensors instanceof Sensor) {
      device.sensors = new Map([[device.sensors.name, device.sensors]]);
    }
    if (device.sensors) device.sensors.set(name, sensor);
    else device.sensors = sensor;
    return sensor;
  }

  id(sensor: Sensor): Buffer {
    return Buffer.from(this.ids.buffer, sensor.number * ID_BYTES, ID_BYTES);
  }

  #grow(): void {
    const length = 2 * this.stored.length;
    this.ids = grown(this.ids, 4 * length);
    this.stored = grown(this.stored, length);
    this.indexedBuckets = grown(this.indexedBuckets, length);
  }
}
