/** What the command line hands to a command. */
import type { Settings } from '../../services/settings.ts';
import type { StopRequest } from '../setup/lifetime.js';

/** What the entry point provides. */
export interface Launcher {
  readonly stop: StopRequest;
  /** Builds the engine if it is missing or stale. Only commands that run it call this. */
  readonly prepareEngine: (signal: AbortSignal) => Promise<void>;
}

export interface Invocation extends Launcher {
  readonly settings: Settings;
  readonly args: string[];
}
