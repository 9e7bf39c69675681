import { describe } from 'vitest';
import { testJobs, useRunners } from '../jobs/suite.ts';
import { CLUSTERS, ENGINE_PACKED } from './targets.ts';

describe.each([ENGINE_PACKED, ...CLUSTERS])('jobs in process, on $name', (target) => {
  testJobs(useRunners(target));
});
