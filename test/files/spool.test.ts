import { randomUUID } from 'node:crypto';
import { readdirSync, statfsSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spool } from '../../ingest/files/spool.ts';
import { NoRoomError } from '../../services/imports.ts';
import { tempFolder } from '../support/folders.ts';

/** Beyond the largest that any system gives out. */
const DEAD_PID = 2 ** 30;

async function* brokenUpload() {
  yield Buffer.from('start');
  throw new Error('broke off');
}

test('an upload that is refused or breaks off leaves nothing', async () => {
  const folder = tempFolder();
  const { blocks, bsize } = statfsSync(folder);
  const write = (spool, bytes?) => spool.write(randomUUID(), brokenUpload(), bytes);
  await expect(write(new Spool(folder, 0), 2 * blocks * bsize)).rejects.toThrow(NoRoomError);
  await expect(write(new Spool(folder, 2 * blocks * bsize))).rejects.toThrow('live readings');
  await expect(write(new Spool(folder, 0))).rejects.toThrow('broke off');
  expect(readdirSync(folder)).toEqual([]);
});

test("abandoned files are taken over or removed, and a living process's are left", async () => {
  const folder = tempFolder();
  const [needed, orphan, living, reused] = [1, 2, 3, 4].map(() => randomUUID());
  const names = [needed, orphan].map((id) => `${id}.${DEAD_PID}`);
  names.push(...[living, reused].map((id) => `${id}.${process.ppid}`));
  for (const name of names) writeFileSync(join(folder, name), '');
  utimesSync(join(folder, names[3]), 0, 0);

  const spool = new Spool(folder);
  await spool.tend(async (id) => id === needed);
  const taken = await Promise.all([needed, orphan, living].map((id) => spool.take(id)));
  expect(taken).toEqual(['taken', 'missing', 'busy']);
  expect(readdirSync(folder).sort()).toEqual([`${needed}.${process.pid}`, names[2]].sort());
});
