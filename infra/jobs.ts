/** Starts the job runner and its handlers. */
import { join } from 'node:path';
import { Importer } from '../ingest/files/importer.ts';
import { Spool } from '../ingest/files/spool.ts';
import type { Pipeline } from '../ingest/pipeline.ts';
import type { Imports } from '../services/imports.ts';
import { LocalRunner } from '../services/jobs/local-runner.ts';
import type { Logger } from '../services/log.ts';
import type { Settings } from '../services/settings.ts';
import type { Store } from '../services/store/store.ts';

interface Parts {
  readonly settings: Pick<Settings, 'dataDir' | 'timezone'>;
  readonly store: Store;
  readonly pipeline: Pipeline;
  readonly logger: Logger;
}

export interface Jobs {
  readonly imports: Imports;
  /** Interrupts the running jobs, which go on after the next start. */
  close(): Promise<void>;
}

export function startJobs({ settings, store, pipeline, logger }: Parts): Jobs {
  const runner = new LocalRunner(store.jobs, logger);
  const spool = new Spool(join(settings.dataDir, 'imports'));
  const context = { bulk: pipeline.bulk, spool, timezone: settings.timezone };
  const importer = new Importer(context, runner, logger);
  runner.start(importer);
  return {
    imports: importer,
    close() {
      importer.close();
      return runner.close();
    },
  };
}
