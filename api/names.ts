/** Resolves the names in a request through the registry, or says which one is unknown. */
import type { DeviceRecord, SensorName, SensorRecord, Store } from '../services/store/store.ts';
import { Cursors } from './cursor.ts';
import { Problem, quoted } from './problem.ts';

export async function requireDevice(store: Store, device: string): Promise<DeviceRecord> {
  const record = await store.findDevice(device);
  if (record) return record;
  throw new Problem('unknown_device', `there is no device ${quoted(device)}`, 'device');
}

export async function requireSensor(
  store: Store,
  device: string,
  sensor: string,
): Promise<SensorRecord> {
  const record = await store.findSensor(device, sensor);
  if (record) return record;
  await requireDevice(store, device);
  const detail = `device ${quoted(device)} has no sensor ${quoted(sensor)}`;
  throw new Problem('unknown_sensor', detail, 'sensor');
}

/** Cursors for a list in the order of device and sensor. */
export class SensorCursors extends Cursors {
  after({ device, sensor }: SensorName): string {
    return this.make([device, sensor]);
  }

  position(cursor: string | undefined): SensorName | undefined {
    const parts = this.read(cursor, 2);
    return parts && { device: parts[0], sensor: parts[1] };
  }
}
