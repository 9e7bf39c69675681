/**
 * Fetches a broker's retained messages, which a shared subscription is never sent. They hold units,
 * names and readings with their own times. It subscribes in the ordinary way on a connection of its
 * own, passes over the live messages, and leaves when the retained ones have stopped coming.
 */
import { finishesWithin, unlessAborted } from '../../services/waiting.ts';
import { Connection, type ConnectionOptions } from './connection.ts';

/** MQTT does not mark the last retained message. */
const QUIET_MS = 1500;

export async function fetchRetained(
  options: Omit<ConnectionOptions, 'retainedOnly'>,
  version: 4 | 5,
  filters: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const connection = new Connection({ ...options, retainedOnly: true }, version);
  const { client, intake, ended } = connection;
  const fetch = async (): Promise<void> => {
    if (!(await connection.accepted)) throw new Error(connection.cause);
    await client.subscribeAsync([...filters], { qos: 0 });
    for (let taken = -1; taken !== intake.taken || intake.stalled;) {
      taken = intake.taken;
      if (await finishesWithin(QUIET_MS, ended)) throw new Error(connection.cause);
    }
  };
  try {
    await unlessAborted(fetch(), signal);
  } finally {
    await connection.close();
  }
}
