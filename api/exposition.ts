/** What `/metrics` shows: this process's metrics, and after them the engine's, if it answers. */
import { Gauge, type Registry } from 'prom-client';
import { StoreUnavailableError, type Store } from '../services/store/store.ts';
import { LATE, within } from '../services/waiting.ts';

/** Well within a scraper's patience, so that a stalled engine does not hide the other metrics. */
const ENGINE_WAIT_MS_MAX = 2000;

async function askEngine(store: Store): Promise<string | undefined> {
  try {
    const text = await within(ENGINE_WAIT_MS_MAX, store.engineMetrics());
    return text === LATE ? undefined : text;
  } catch (error) {
    if (error instanceof StoreUnavailableError) return undefined;
    throw error;
  }
}

/** Gives the function that makes the text for one scrape. */
export function createExposition(store: Store, registry: Registry): () => Promise<string> {
  if (!store.isEngine) return () => registry.metrics();
  const up = new Gauge({
    name: 'tidewell_engine_up',
    help: 'Whether the engine gave its metrics for this scrape',
    registers: [registry],
  });
  return async () => {
    const engine = await askEngine(store);
    up.set(engine === undefined ? 0 : 1);
    return (await registry.metrics()) + (engine ?? '');
  };
}
