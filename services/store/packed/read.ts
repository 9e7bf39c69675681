/** The engine's read path: each page comes as one packed frame. */
import type { StoreContext } from '../context.ts';
import { bucketOf } from '../keys.ts';
import { buildPage } from '../page-builder.ts';
import { int64, NEWEST_TEXT_LENGTH_MAX, pageParams, pageQuery } from '../paths.ts';
import { readingAt, textLength } from '../paths.ts';
import type { PageRequest, Reading, ReadingPage, ReadPath } from '../paths.ts';
import { FrameReader } from './frame-reader.ts';

const EMPTY_PAGE: ReadingPage = { ms: [], nanos: [], values: [], bad: [] };

export function readPage(frame: FrameReader): ReadingPage {
  return buildPage({
    ms: frame.wholeNumbers(),
    nanos: frame.ints(),
    kinds: frame.texts(),
    numbers: frame.doubles(),
    integers: frame.bigints(),
    texts: frame.texts(),
  });
}

export class PackedReadPath implements ReadPath {
  readonly #context: StoreContext;

  constructor(context: StoreContext) {
    this.#context = context;
  }

  async page(request: PageRequest): Promise<{ page: ReadingPage; pageState: string | undefined }> {
    const { session, server } = this.#context;
    const bypassCache = request.bypassCache ? server.bypassCache : '';
    const query = pageQuery('SELECT PACKED', session.table('readings'), request.order, bypassCache);
    const { rows, pageState } = await session.execute(query, pageParams(request), {
      fetchSize: request.rows,
      pageState: request.pageState,
    });
    const page = rows[0] ? readPage(new FrameReader(rows[0].packed as Buffer)) : EMPTY_PAGE;
    return { page, pageState };
  }

  /** One request for the sensors' newest buckets, and one for each such bucket: usually two. */
  async newest(ids: readonly Buffer[], fromMs: number): Promise<(Reading | null | undefined)[]> {
    const { session, layout } = this.#context;
    const keys = ids.map((id) => id.toString('hex'));
    const buckets = await this.#newestBuckets(ids, bucketOf(fromMs, layout.bucketMs));
    const idsByBucket = new Map<number, Buffer[]>();
    for (const [i, key] of keys.entries()) {
      const bucket = buckets.get(key);
      if (bucket === undefined) continue;
      if (!idsByBucket.has(bucket)) idsByBucket.set(bucket, []);
      idsByBucket.get(bucket)!.push(ids[i]!);
    }

    const query =
      `SELECT PACKED sensor_id, ts, nanos, kind, num, exact, txt FROM ${session.table('readings')} ` +
      'WHERE sensor_id IN ? AND bucket = ? AND ts >= ? ' +
      'ORDER BY ts DESC, nanos DESC PER PARTITION LIMIT 1';
    const found = new Map<string | undefined, Reading>();
    let length = 0;
    fetching: for (const [bucket, group] of idsByBucket) {
      const params = [group, int64(bucket), int64(fromMs)];
      // One row more than there can be, so that a full page is known to be the last.
      for await (const [result] of session.pages(query, params, group.length + 1)) {
        if (!result) continue;
        const frame = new FrameReader(result.packed as Buffer);
        const sensors = frame.uuids();
        const page = readPage(frame);
        sensors.forEach((key, row) => found.set(key, readingAt(page, row)));
        if ((length += textLength(page.values)) >= NEWEST_TEXT_LENGTH_MAX) break fetching;
      }
    }
    return keys.map((key) => (buckets.has(key) ? found.get(key) : null));
  }

  async #newestBuckets(
    ids: readonly Buffer[],
    fromBucket: number,
  ): Promise<Map<string | undefined, number>> {
    const { session } = this.#context;
    const query =
      `SELECT PACKED series_id, bucket FROM ${session.table('buckets')} ` +
      'WHERE series_id IN ? AND bucket >= ? ORDER BY bucket DESC PER PARTITION LIMIT 1';
    const newest = new Map<string | undefined, number>();
    for (const { packed } of await session.rows(query, [ids, int64(fromBucket)])) {
      const frame = new FrameReader(packed as Buffer);
      const sensors = frame.uuids();
      const buckets = frame.wholeNumbers();
      sensors.forEach((key, row) => newest.set(key, buckets[row]!));
    }
    return newest;
  }
}
