/** All the sockets of a broker, and the limits that they share. */
import type { Socket } from 'node:net';
import { Connection, type Roster } from './connection.ts';
import type { Hub } from './hub.ts';
import { Reason, Refusal } from './protocol.ts';

/** What is left of the buffers after a squeeze, so that the next is some way off. */
const SQUEEZED_SHARE = 0.75;

export class Connections implements Roster {
  bufferedBytes = 0;
  private readonly all = new Set<Connection>();
  /** Those that have not been let in, oldest first. */
  private readonly newcomers = new Set<Connection>();
  private squeezing = false;
  private readonly hub: Hub;

  constructor(hub: Hub) {
    this.hub = hub;
  }

  get size(): number {
    return this.all.size;
  }

  [Symbol.iterator](): Iterator<Connection> {
    return this.all.values();
  }

  add(socket: Socket): Connection {
    const { newcomersMax, connectionsMax } = this.hub.limits;
    // The oldest goes, so that idle sockets cannot keep a device out.
    if (this.newcomers.size >= newcomersMax) {
      const cause = `it is the oldest of ${newcomersMax} sockets that have sent no CONNECT`;
      this.newcomers.values().next().value!.abort(new Refusal(Reason.serverBusy, cause));
    }
    const connection = new Connection(socket, this.hub, this);
    this.all.add(connection);
    this.newcomers.add(connection);
    // Sockets that are closing belong to neither limit, and must not pile up either.
    if (this.all.size > connectionsMax + 2 * newcomersMax) {
      connection.abort(new Refusal(Reason.serverBusy, `${this.all.size - 1} sockets are open`));
    }
    return connection;
  }

  greeted(connection: Connection): void {
    this.newcomers.delete(connection);
  }

  forget(connection: Connection): void {
    this.all.delete(connection);
    this.newcomers.delete(connection);
  }

  buffered(bytes: number): void {
    this.bufferedBytes += bytes;
    if (this.bufferedBytes <= this.hub.limits.bufferedBytesMax || this.squeezing) return;
    this.squeezing = true;
    // Between two reads, when no connection is in the middle of its packets.
    queueMicrotask(() => {
      this.squeeze();
      this.squeezing = false;
    });
  }

  /** Those that have held the most for the longest go first, which spares one that is just busy. */
  private squeeze(): void {
    const { bufferedBytesMax } = this.hub.limits;
    const cause = `unfinished packets and unread replies take more than ${bufferedBytesMax} bytes`;
    const refusal = new Refusal(Reason.serverBusy, cause);
    const burden = ({ bufferedBytes, stuckMs }: Connection): number =>
      bufferedBytes * (1 + stuckMs / 1000);
    const holders = [...this.all].filter(({ bufferedBytes }) => bufferedBytes > 0);
    for (const connection of holders.sort((a, b) => burden(b) - burden(a))) {
      if (this.bufferedBytes <= SQUEEZED_SHARE * bufferedBytesMax) break;
      connection.squeeze(refusal);
    }
  }
}
