/** Rows that share the commit of a batch of readings, and are never on disk before those. */
import { PackedWritePath } from './packed/write.ts';
import type { Readings, Rows, WritePath } from './paths.ts';

export interface Companion {
  /** Called for each attempt. It may write by itself first, and gives the rows that are left. */
  prepare(path: WritePath): Promise<Rows[]>;
}

export async function writeWithCompanions(
  path: WritePath,
  others: readonly Rows[],
  readings: Readings,
  companions: readonly Companion[],
): Promise<void> {
  const rows: Rows[] = [];
  for (const companion of companions) rows.push(...(await companion.prepare(path)));
  // A packed request is one record in the log, and so all or nothing.
  if (path instanceof PackedWritePath) return path.write([...others, ...rows], readings);
  await path.write(others, readings);
  await path.write(rows);
}
