/** The real pipeline for a fuzz target. It survives its own bugs by logging them; here they show. */
import { createLogger } from '../../services/log.ts';
import { memoryPipeline } from '../ingest/memory-writer.ts';

const SILENT = createLogger('silent');

export function strictPipeline(options = {}) {
  const bugs: Error[] = [];
  const error = (detail) => void bugs.push(detail.err ?? new Error(String(detail)));
  const logger = Object.assign(Object.create(SILENT), { error });
  return {
    ...memoryPipeline({ ...options, logger }),
    logger,
    throwBugs() {
      if (bugs.length > 0) throw bugs[0];
    },
  };
}
