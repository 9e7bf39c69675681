/** What the public API answers, as far as several views need it. */

export type Value = number | bigint | boolean | string;

export interface List<T> {
  data: T[];
  next: string | null;
}

export interface SensorName {
  device: string;
  sensor: string;
}

export interface Reading {
  ts: string;
  value: Value;
  quality?: 'bad';
}

export type Latest = SensorName & Reading;

export interface Device {
  device: string;
  displayName?: string | null;
  lastSeen: string | null;
  tags: string[];
  wrongClock: boolean;
  wrongClockAt: string | null;
}

export interface Sensor extends SensorName {
  id: string;
  kind: 'number' | 'integer' | 'boolean' | 'text';
  unit: string | null;
  displayName?: string | null;
}

/** One string for a sensor, for keys. Names may hold any character, so nothing can just join them. */
export function sensorKey({ device, sensor }: SensorName): string {
  return JSON.stringify([device, sensor]);
}
