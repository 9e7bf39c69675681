/** How names and times become keys. Stored data depends on every function here: none may change. */
import { createHash } from 'node:crypto';

export const ID_BYTES = 16;
const SENSOR_NAMESPACE = Buffer.from('8f0c6d5e3b1a4c7e9a52d47b61e0f3c9', 'hex');

/** The id under which the bucket index lists dead letters. No name-based UUID is all zeros. */
export const DEAD_LETTERS_ID = Buffer.alloc(ID_BYTES);

/**
 * The id for a new sensor: a version 5 UUID, so that workers agree without talking. The device's
 * length leads the name, because any separator could also be part of a device or a sensor. A name
 * that has been deleted or renamed starts afresh in a later generation, and so with another id.
 */
export function newSensorId(device: string, sensor: string, generation = 0): Buffer {
  const id = createHash('sha1')
    .update(SENSOR_NAMESPACE)
    .update(generation === 0 ? '' : `${generation}/`)
    .update(`${Buffer.byteLength(device)}:${device}`)
    .update(sensor)
    .digest()
    .subarray(0, ID_BYTES);
  id[6] = (id[6]! & 0x0f) | 0x50;
  id[8] = (id[8]! & 0x3f) | 0x80;
  return id;
}

export function formatId(id: Buffer): string {
  return id.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** The registry partition of a device and its sensors: FNV-1a of the name's UTF-8. */
export function shelfOf(device: string, shelves: number): number {
  if (shelves === 1) return 0;
  let hash = 0x811c9dc5;
  for (const byte of Buffer.from(device)) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 16) % shelves;
}

export function bucketOf(ms: number, bucketMs: number): number {
  return Math.floor(ms / bucketMs);
}
