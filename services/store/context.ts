/** What every part of an open store works with. */
import type { Logger } from '../log.ts';
import type { Layout } from './schema.ts';
import type { Server } from './server.ts';
import type { Session } from './session.ts';

export interface StoreContext {
  readonly session: Session;
  readonly server: Server;
  readonly layout: Layout;
  /** Undefined keeps everything. */
  readonly retentionMs: number | undefined;
  readonly logger: Logger;
}
