/** Addresses of the views that others link to. */
import type { SensorName } from '../api/types.ts';
import type { TimeRange } from '../time/range.ts';
import { href } from './route.ts';

export function deviceHref(device: string): string {
  return href('device', { device });
}

/** The nth `device` of the address goes with its nth `sensor`. */
export function sensorParams(sensors: readonly SensorName[]): {
  device: string[];
  sensor: string[];
} {
  return { device: sensors.map((name) => name.device), sensor: sensors.map((name) => name.sensor) };
}

export function exploreHref(
  sensors: readonly SensorName[],
  range?: TimeRange,
  tz?: string,
): string {
  return href('explore', { ...sensorParams(sensors), ...range, tz });
}
