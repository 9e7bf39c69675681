/** Which devices have which tags. Any process may change that, so it is read again and again. */
import type { DeviceRecord, Store } from '../store/store.ts';

const DEVICES_PER_PAGE = 2_000;
export const SCAN_PAUSE_MS_MIN = 1000;
/** A large fleet is read less often, so that reading it stays a small part of the work. */
const SCAN_PAUSE_MS_PER_DEVICE = 0.25;

export interface Tagged {
  readonly devices: ReadonlyMap<string, readonly DeviceRecord[]>;
  /** How long to wait before the next scan. */
  readonly pauseMs: number;
}

export async function scanTags(store: Store, tags: Iterable<string>): Promise<Tagged> {
  const devices = new Map([...tags].map((tag) => [tag, [] as DeviceRecord[]]));
  let count = 0;
  for await (const page of devices.size > 0 ? store.devices({ pageRows: DEVICES_PER_PAGE }) : []) {
    count += page.length;
    for (const record of page) for (const tag of record.tags) devices.get(tag)?.push(record);
  }
  return { devices, pauseMs: Math.max(SCAN_PAUSE_MS_MIN, count * SCAN_PAUSE_MS_PER_DEVICE) };
}
