/** The read path in standard CQL: paged rows. */
import type { StoreContext } from '../context.ts';
import { buildPage } from '../page-builder.ts';
import { pageParams, pageQuery } from '../paths.ts';
import type { PageRequest, ReadingPage, ReadPath } from '../paths.ts';

export class PortableReadPath implements ReadPath {
  readonly #context: StoreContext;

  constructor(context: StoreContext) {
    this.#context = context;
  }

  async page(request: PageRequest): Promise<{ page: ReadingPage; pageState: string | undefined }> {
    const { session, server } = this.#context;
    const bypassCache = request.bypassCache ? server.bypassCache : '';
    const query = pageQuery('SELECT', session.table('readings'), request.order, bypassCache);
    const result = await session.execute(query, pageParams(request), {
      fetchSize: request.rows,
      pageState: request.pageState,
    });
    // The text or integer of an overwritten reading can outlive the TTL of the one that replaced it.
    const rows = result.rows.filter((row) => row.kind !== null);
    const page = buildPage({
      ms: rows.map((row) => (row.ts as Date).getTime()),
      nanos: rows.map((row) => row.nanos as number),
      kinds: rows.map((row) => row.kind as string),
      numbers: rows.map((row) => row.num as number),
      integers: rows.map((row) => (row.exact as bigint | null) ?? undefined),
      texts: rows.map((row) => (row.txt as string | null) ?? undefined),
    });
    return { page, pageState: result.pageState };
  }
}
