/**
 * Who holds each client identifier, and what outlives a connection: the QoS 2 messages that are
 * stored but not yet released, so that a retry is not stored again. Sessions are in memory.
 */

const OFFLINE_BYTES_MAX = 16 * 1024 * 1024;
const SESSION_OVERHEAD_BYTES = 200;
const UNRELEASED_ENTRY_BYTES = 50;

export interface SessionHolder {
  takenOver(): void;
}

export class Session {
  readonly clientId: string;
  holder: SessionHolder | undefined;
  /** How long the session is kept once its connection has closed. */
  expiryMs = 0;
  private unreleased: Map<number, number> | undefined;

  constructor(clientId: string) {
    this.clientId = clientId;
  }

  get bytes(): number {
    const unreleasedBytes = UNRELEASED_ENTRY_BYTES * (this.unreleased?.size ?? 0);
    return SESSION_OVERHEAD_BYTES + 2 * this.clientId.length + unreleasedBytes;
  }

  /**
   * Notes a QoS 2 message, and returns false if it is a retry. The identifier alone does not tell:
   * a device that lost its half of the session in a reboot uses it again for a new message.
   */
  receive(packetId: number, checksum: number): boolean {
    this.unreleased ??= new Map();
    if (this.unreleased.get(packetId) === checksum) return false;
    this.unreleased.set(packetId, checksum);
    return true;
  }

  /** Returns whether the identifier was in use. */
  release(packetId: number): boolean {
    return this.unreleased?.delete(packetId) ?? false;
  }
}

interface OfflineSession {
  readonly session: Session;
  readonly expiresMs: number;
  readonly bytes: number;
}

export class Sessions {
  private readonly online = new Map<string, Session>();
  /** Oldest first, which is the order that they are dropped in when there are too many. */
  private readonly offline = new Map<string, OfflineSession>();
  private offlineBytes = 0;

  /** Gives `holder` the identifier, taking it from any other, and says whether a session resumed. */
  open(
    clientId: string,
    holder: SessionHolder,
    { clean, expiryMs }: { clean: boolean; expiryMs: number },
  ): { session: Session; resumed: boolean } {
    const live = this.online.get(clientId);
    const displaced = live?.holder;
    if (live !== undefined) this.close(live, displaced);
    const kept = this.takeOffline(clientId);
    const resumed = !clean && kept !== undefined && kept.expiresMs > performance.now();

    const session = resumed ? kept.session : new Session(clientId);
    session.holder = holder;
    session.expiryMs = expiryMs;
    this.online.set(clientId, session);
    displaced?.takenOver();
    return { session, resumed };
  }

  /** Does nothing if `holder` has lost the session to another. */
  close(session: Session, holder: SessionHolder | undefined): void {
    if (session.holder !== holder) return;
    session.holder = undefined;
    this.online.delete(session.clientId);
    if (session.expiryMs === 0) return;

    const { bytes } = session;
    const expiresMs = performance.now() + session.expiryMs;
    this.offline.set(session.clientId, { session, expiresMs, bytes });
    this.offlineBytes += bytes;
    for (const clientId of this.offline.keys()) {
      if (this.offlineBytes <= OFFLINE_BYTES_MAX) break;
      this.takeOffline(clientId);
    }
  }

  private takeOffline(clientId: string): OfflineSession | undefined {
    const kept = this.offline.get(clientId);
    this.offline.delete(clientId);
    this.offlineBytes -= kept?.bytes ?? 0;
    return kept;
  }
}
