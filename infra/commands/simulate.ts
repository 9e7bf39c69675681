/** `tidewell simulate`: the simulator, aimed by default at the broker that the settings describe. */
import { runSimulator } from '../../simulator/main.ts';
import { listenersOf, seenLocally, urlOf } from '../ports.ts';
import type { Invocation } from './command.ts';

export function simulate({ settings, args, stop }: Invocation): Promise<number> {
  // The simulator ends on a signal by itself, with its summary.
  stop.release();
  return runSimulator(args, { url: urlOf(seenLocally(listenersOf(settings).mqtt)) });
}
