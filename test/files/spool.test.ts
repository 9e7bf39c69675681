import { randomUUID } from 'node:crypto';
import { readdirSync, statfsSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spool } from '../../ingest/files/spool.ts';
import { NoRoomError } from '../../services/imports.ts';
import { tempFolder } from '../support/folders.ts';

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

test('files that no job will read are removed, and those still arriving elsewhere are left', async () => {
  const folder = tempFolder();
  const [needed, finished, orphan, arriving] = [1, 2, 3, 4].map(() => randomUUID());
  for (const id of [needed, finished, orphan, arriving]) writeFileSync(join(folder, id), '');
  for (const id of [needed, orphan]) utimesSync(join(folder, id), 0, 0);

  const jobs = { [needed]: { state: 'queued' }, [finished]: { state: 'done' } };
  await new Spool(folder).tend(async (id) => jobs[id]);
  expect(readdirSync(folder).sort()).toEqual([needed, arriving].sort());
});
