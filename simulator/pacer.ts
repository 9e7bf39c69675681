/** One timer for the whole fleet, which wakes each device in turn when its next sample is due. */
import type { Device } from './device.ts';
import type { Timetable } from './timetable.ts';

/** Returns the function that stops it. */
export function startPacer(devices: readonly Device[], timetable: Timetable): () => void {
  let sample = 0;
  let turn = 0;
  let timer: NodeJS.Timeout;

  function tick(): void {
    const now = Date.now();
    // After a long pause one round is enough, since a woken device sends all that it owes.
    const lastRound = Math.floor((now - timetable.startMs) / timetable.intervalMs) - 1;
    sample = Math.max(sample, lastRound);
    while (timetable.dueMs(turn, sample) <= now) {
      devices[turn]?.sendDue();
      turn = (turn + 1) % devices.length;
      if (turn === 0) sample += 1;
    }
    timer = setTimeout(tick, Math.max(1, timetable.dueMs(turn, sample) - Date.now()));
  }

  tick();
  return () => clearTimeout(timer);
}
