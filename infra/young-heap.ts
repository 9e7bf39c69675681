/**
 * Bounds V8's young generation. Left alone it grows to 48 MiB under any load; kept at its first size,
 * it has a large read spend a quarter of its time collecting. Node takes a size only on its own command
 * line, but the growth factor is read whenever the heap would grow. Import this first: loading the
 * other modules is such a load, and nothing is observed meanwhile.
 */
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { fitToMemory } from '../services/memory.ts';

/** It doubles for as long as it was smaller than this at the last turn of the event loop. */
const GROWING_BYTES_MAX = fitToMemory(6 * 1024 * 1024);

let factor = 0;

function setGrowth(next: 1 | 2): void {
  if (factor !== next) setFlagsFromString(`--semi-space-growth-factor=${(factor = next)}`);
}

setGrowth(1);
new PerformanceObserver(() => {
  const young = getHeapSpaceStatistics().find((space) => space.space_name === 'new_space');
  setGrowth(young && young.space_size < GROWING_BYTES_MAX ? 2 : 1);
}).observe({ entryTypes: ['gc'] });
