/** `tidewell compact`: has a running engine flush and merge its files, and waits for it. */
import { createLogger } from '../../services/log.ts';
import { StoreUnavailableError } from '../../services/store/store.ts';
import { listenersOf } from '../ports.ts';
import { connectStore } from '../store.ts';
import { unlessAborted } from '../../services/waiting.ts';
import type { Invocation } from './command.ts';

export async function compact({ settings, stop }: Invocation): Promise<number> {
  const began = performance.now();
  const connecting = connectStore(settings, listenersOf(settings).cql, createLogger('error'));
  const store = await unlessAborted(connecting, stop.signal);
  try {
    await unlessAborted(store.compact(), stop.signal);
  } catch (cause) {
    if (!(cause instanceof StoreUnavailableError)) throw cause;
    throw new Error(`${cause.message}; see the engine's log, and compact again`, { cause });
  }
  await store.close();
  process.stdout.write(`compacted in ${((performance.now() - began) / 1000).toFixed(1)} s\n`);
  return 0;
}
