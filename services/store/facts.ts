/** Whole numbers that the keyspace keeps about itself. */
import type { Session } from './session.ts';

export type FactKey = readonly [scope: string, name: string];

export async function readFact(session: Session, key: FactKey): Promise<number | undefined> {
  const query = `SELECT value FROM ${session.table('schema_facts')} WHERE scope = ? AND name = ?`;
  const { rows } = await session.execute(query, [...key]);
  return rows[0] && Number(rows[0].value);
}

export async function writeFact(session: Session, key: FactKey, value: number): Promise<void> {
  const query = `INSERT INTO ${session.table('schema_facts')} (scope, name, value) VALUES (?, ?, ?)`;
  await session.write([{ query, params: [...key, BigInt(Math.ceil(value))] }]);
}
