/**
 * Keeps the turns of the event loop short, however many requests arrive in one. A health check needs
 * several turns, one to be accepted and one to be read, and would wait for all the work in each.
 */

const TURN_MS_MAX = 10;

/** Gives a function that runs work at once while this turn has time left, and else in a later one. */
export function createPacer(turnMsMax = TURN_MS_MAX): (work: () => void) => void {
  const waiting: (() => void)[] = [];
  let turnEndsAtMs: number | undefined;

  function hasTime(): boolean {
    if (turnEndsAtMs !== undefined) return performance.now() < turnEndsAtMs;
    turnEndsAtMs = performance.now() + turnMsMax;
    setImmediate(nextTurn);
    return true;
  }

  function nextTurn(): void {
    turnEndsAtMs = undefined;
    while (waiting.length > 0 && hasTime()) waiting.shift()!();
  }

  return (work) => {
    if (waiting.length === 0 && hasTime()) work();
    else waiting.push(work);
  };
}
