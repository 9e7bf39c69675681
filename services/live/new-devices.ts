/** Tells every process of the devices that this one has just stored for the first time. */
import type { Notices } from './notices.ts';

const GATHER_MS = 100;
/** When more than this come at once, reading the whole list again is the cheaper way. */
const NAMES_MAX = 20;

/** Its body is their names, or null if they were too many. */
export const NEW_DEVICES = 'new-devices';

export function announcerOfNewDevices(notices: Notices): (device: string) => void {
  let names: string[] = [];
  function tell(): void {
    notices.tell(NEW_DEVICES, names.length > NAMES_MAX ? null : names);
    names = [];
  }
  return (device) => {
    if (names.length === 0) setTimeout(tell, GATHER_MS).unref();
    if (names.length <= NAMES_MAX) names.push(device);
  };
}
