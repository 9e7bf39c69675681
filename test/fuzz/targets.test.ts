/** The fuzz targets on their first inputs, which keeps them in step with the code. */
import { test } from 'vitest';
import * as mqtt from './targets/mqtt.ts';
import * as payloads from './targets/payloads.ts';

test.each(Object.entries({ mqtt, payloads }))(
  '%s finds nothing in its seeds',
  async (_, target) => {
    for (const seed of target.seeds()) await target.fuzz(seed);
  },
);
