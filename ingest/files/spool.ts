/**
 * The folder where uploads wait for their import. A file is named `ID.PID`, after its job and the
 * process that answers for it. Several processes may share the folder: each keeps touching its own
 * files, and takes over another's by renaming it, which only one of them can do.
 */
import { mkdir, open, readdir, readFile, rename, rm, stat, statfs, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { NoRoomError } from '../../services/imports.ts';

const MIB = 1024 * 1024;
/** What imports leave to live readings: twice the point at which the engine stops taking them. */
export const FREE_BYTES_MIN = 128 * MIB;
const ROOM_CHECK_BYTES = 4 * MIB;
/** Syncing as it comes spares the engine's own syncs a wait behind a gigabyte. */
const UNSYNCED_BYTES_MAX = 16 * MIB;
export const TOUCH_INTERVAL_MS = 10_000;
/** After a reboot another program may have the owner's process id, but it touches nothing. */
const ABANDONED_AFTER_MS = 6 * TOUCH_INTERVAL_MS;
const FILE_NAME = /^([\da-f-]{36})\.(\d+)$/;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;
const mebibytes = (bytes: number) => `${Math.floor(bytes / MIB)} MiB`;

async function isAlive(pid: number): Promise<boolean> {
  // A container's first process may never reap a dead one, which then still takes signals.
  const status = await readFile(`/proc/${pid}/status`, 'utf8').catch(() => '');
  if (/^State:\s+Z/m.test(status)) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

export class Spool {
  /** Tells it from the other spools of one store. */
  readonly place: string;
  readonly #folder: string;
  readonly #freeBytesMin: number;
  readonly #held = new Set<string>();

  constructor(folder: string, freeBytesMin = FREE_BYTES_MIN) {
    this.place = `${hostname()}:${folder}`;
    this.#folder = folder;
    this.#freeBytesMin = freeBytesMin;
  }

  pathOf(id: string): string {
    return join(this.#folder, `${id}.${process.pid}`);
  }

  /** Resolves with the size once the file is on disk. If it rejects, nothing is left behind. */
  async write(id: string, chunks: AsyncIterable<Buffer>, bytesAnnounced = 0): Promise<number> {
    this.#held.add(id);
    try {
      await mkdir(this.#folder, { recursive: true });
      const bytes = await this.#copy(id, chunks, bytesAnnounced);
      await syncFolder(this.#folder);
      await syncFolder(dirname(this.#folder));
      return bytes;
    } catch (error) {
      await this.remove(id);
      if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EDQUOT') throw error;
      throw new NoRoomError('the disk is full; free some space, and import the file again');
    }
  }

  /** Throws unless `bytes` more would leave live readings their share of the disk. */
  async requireRoom(bytes: number): Promise<void> {
    const { bavail, bsize } = await statfs(this.#folder);
    if (bavail * bsize >= this.#freeBytesMin + bytes) return;
    const coming = bytes > 0 ? `, ${mebibytes(bytes)} of the file are still to come` : '';
    throw new NoRoomError(
      `the disk has ${mebibytes(bavail * bsize)} free${coming}, and imports leave ` +
        `${mebibytes(this.#freeBytesMin)} to live readings; free some space, and import the file again`,
    );
  }

  async remove(id: string): Promise<void> {
    await rm(this.pathOf(id), { force: true }).finally(() => this.#held.delete(id));
  }

  /** Makes the file this process's, unless a living process answers for it. */
  async take(id: string): Promise<'taken' | 'busy' | 'missing'> {
    if (this.#held.has(id)) return 'taken';
    const file = (await this.#files()).find((file) => file.id === id);
    if (!file) return 'missing';
    try {
      const isFresh = Date.now() - (await stat(file.path)).mtimeMs < ABANDONED_AFTER_MS;
      if (file.pid !== process.pid && isFresh && (await isAlive(file.pid))) return 'busy';
      await utimes(file.path, new Date(), new Date());
      await rename(file.path, this.pathOf(id));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return 'busy';
      throw error;
    }
    this.#held.add(id);
    return 'taken';
  }

  /** Touches this process's files, and removes abandoned ones that no job is waiting for. */
  async tend(isNeeded: (id: string) => Promise<boolean>): Promise<void> {
    const now = new Date();
    await Promise.allSettled([...this.#held].map((id) => utimes(this.pathOf(id), now, now)));
    for (const { id } of await this.#files()) {
      if (this.#held.has(id) || (await isNeeded(id)) || (await this.take(id)) !== 'taken') continue;
      await this.remove(id);
    }
  }

  async #copy(id: string, chunks: AsyncIterable<Buffer>, bytesAnnounced: number): Promise<number> {
    await this.requireRoom(bytesAnnounced);
    const file = await open(this.pathOf(id), 'wx', 0o600);
    try {
      let [bytes, checkedBytes, syncedBytes] = [0, 0, 0];
      for await (const chunk of chunks) {
        await file.appendFile(chunk);
        bytes += chunk.length;
        if (bytes - checkedBytes < ROOM_CHECK_BYTES) continue;
        checkedBytes = bytes;
        await this.requireRoom(Math.max(0, bytesAnnounced - bytes));
        if (bytes - syncedBytes < UNSYNCED_BYTES_MAX) continue;
        syncedBytes = bytes;
        await file.datasync();
      }
      await file.sync();
      return bytes;
    } finally {
      await file.close();
    }
  }

  async #files(): Promise<{ id: string; pid: number; path: string }[]> {
    const names = await readdir(this.#folder).catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    });
    return names.flatMap((name) => {
      const [, id, pid] = FILE_NAME.exec(name) ?? [];
      return id ? [{ id, pid: Number(pid), path: join(this.#folder, name) }] : [];
    });
  }
}
