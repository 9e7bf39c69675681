/** The engine's own metrics, which it serves over CQL so that it needs no second port. */
import type { Session } from './session.ts';

const QUERY = 'SELECT body FROM system.metrics WHERE format = ?';

/** In Prometheus's text format. */
export async function readEngineMetrics(session: Session): Promise<string> {
  const { rows } = await session.execute(QUERY, ['prometheus']);
  return rows[0]!.body as string;
}
