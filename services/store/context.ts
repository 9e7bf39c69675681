/** What every part of an open store works with, and the polling that keeps it current. */
import type { Logger } from '../log.ts';
import { followStoredTimestamps } from './clock-mark.ts';
import { CommitTap } from './commit-tap.ts';
import { DatabaseClock } from './database-clock.ts';
import { EditLog } from './edit-log.ts';
import { Health } from './health.ts';
import { Retention } from './retention.ts';
import { RollupPolicy } from './rollups/policy.ts';
import type { Layout } from './schema.ts';
import type { Server } from './server.ts';
import type { Session } from './session.ts';
import { writeTimestamps } from './write-timestamps.ts';

const REFRESH_INTERVAL_MS = 2000;

export interface StoreContext {
  readonly session: Session;
  readonly server: Server;
  readonly layout: Layout;
  readonly clock: DatabaseClock;
  readonly retention: Retention;
  readonly rollupPolicy: RollupPolicy;
  readonly health: Health;
  readonly editLog: EditLog;
  readonly commitTap: CommitTap;
  readonly logger: Logger;
}

/** `migrate` runs once the database's clock is known, because its writes need timestamps too. */
export async function openContext(
  session: Session,
  server: Server,
  { retentionMs, logger }: { retentionMs?: number | undefined; logger: Logger },
  migrate: () => Promise<Layout>,
): Promise<StoreContext> {
  const clock = new DatabaseClock(session, server);
  await clock.refresh();
  if (!server.isEngine) writeTimestamps.follow(() => clock.nowMs);
  const layout = await migrate();
  const retention = new Retention(session, server, clock, 'readings', retentionMs);
  const rollupPolicy = new RollupPolicy(session, server, clock, retention);
  const health = new Health(session, server, logger);
  const commitTap = new CommitTap(logger);
  const editLog = new EditLog(session, server, logger);
  const context = {
    editLog,
    session,
    server,
    layout,
    clock,
    retention,
    rollupPolicy,
    health,
    commitTap,
    logger,
  };
  await Promise.all([retention.refresh(), rollupPolicy.refresh()]);
  await (server.isEngine ? health.refresh() : followStoredTimestamps(context, true));
  return context;
}

/** Gives the way to stop it. */
export function keepCurrent(context: StoreContext): () => void {
  const { server, clock, retention, rollupPolicy, health, editLog, logger } = context;
  let isBusy = false;
  async function refresh(): Promise<void> {
    const refreshing = [clock, retention, rollupPolicy, health].map((it) => it.refresh());
    await Promise.all([...refreshing, editLog.current()]);
    if (!server.isEngine) await followStoredTimestamps(context);
  }
  const timer = setInterval(() => {
    if (isBusy) return;
    isBusy = true;
    void refresh()
      .catch((err: unknown) => logger.debug({ err }, "the store's state could not be read"))
      .finally(() => (isBusy = false));
  }, REFRESH_INTERVAL_MS).unref();
  return () => clearInterval(timer);
}
