/**
 * The factory of `tidewell start --demo`. It runs in a thread, where it neither holds up ingest nor
 * can outlive the server.
 */
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Logger } from '../../services/log.ts';
import type { Settings } from '../../services/settings.ts';
import { seenLocally, urlOf, type Listener } from '../ports.ts';

export interface DemoTarget extends Pick<Settings, 'dataDir' | 'adminToken'> {
  readonly HTTP: string;
  readonly MQTT: string;
  /** Set if they speak TLS. */
  readonly certFile: string | undefined;
  /** Where the demo notes how far it has set things up. */
  readonly stageFile: string;
}

/** Gives the way to end it. */
export function startDemo(
  doors: readonly Listener[],
  { dataDir, adminToken, tls }: Settings,
  logger: Logger,
): () => Promise<unknown> {
  // Of two doors for MQTT the first counts, which is the one with TLS.
  const urls = doors.toReversed().map((door) => [door.protocol, urlOf(seenLocally(door))]);
  const worker = new Worker(new URL('factory.js', import.meta.url), {
    workerData: {
      ...Object.fromEntries(urls),
      dataDir,
      adminToken,
      stageFile: join(dataDir, 'demo'),
      certFile: tls?.certFile,
    } as DemoTarget,
    resourceLimits: { maxYoungGenerationSizeMb: 4 },
    stdout: true,
  });
  // The simulator's rate line would bury the server's own output.
  worker.stdout.resume();
  worker.on('error', (err) => logger.error({ err }, 'the demo factory has stopped'));
  process.stdout.write(
    'Demo: a simulated factory is sending its history, and then goes on live.\n',
  );
  return () => worker.terminate();
}
