/** The one shape of every list, `{"data":[…],"next":…}`, and how a page of one is filled. */
import type { FastifyReply } from 'fastify';
import Type, { type TSchema } from 'typebox';

/** A page ends early at about this length, so that large items cannot fill memory. */
export const PAGE_LENGTH_MAX = 16 * 1024 * 1024;
/** Also what a filter is fed at a time, since it may pass few rows. */
export const FETCH_ROWS_MAX = 1_024;

export function listSchema(item: TSchema, description: string): TSchema {
  const next = Type.Unsafe({
    type: ['string', 'null'],
    description: 'The `cursor` for the next page, or null on the last.',
  });
  return Type.Object({ data: Type.Array(item), next }, { description });
}

/** How many rows to fetch at a time for a page. One more than its limit tells if it is the last. */
export function fetchRows(limit: number): number {
  return Math.min(limit + 1, FETCH_ROWS_MAX);
}

/** Sends items that are already JSON, with commas between them. */
export function sendList(reply: FastifyReply, items: string, next: string | null): FastifyReply {
  const body = `{"data":[${items}],"next":${JSON.stringify(next)}}`;
  return reply.type('application/json; charset=utf-8').send(body);
}

export interface ListSource<T> {
  readonly chunks: AsyncIterable<readonly T[]> | Iterable<readonly T[]>;
  readonly limit: number;
  toJson(item: T): string;
  /** The cursor for the items after this one. */
  cursorAfter(item: T): string;
}

/** Sends one page. It has a `next` only if an item has been seen that did not fit. */
export async function sendPage<T>(reply: FastifyReply, list: ListSource<T>): Promise<FastifyReply> {
  const items: string[] = [];
  let length = 0;
  let last: T | undefined;
  for await (const chunk of list.chunks) {
    for (const item of chunk) {
      if (items.length === list.limit || length >= PAGE_LENGTH_MAX) {
        return sendList(reply, items.join(), list.cursorAfter(last!));
      }
      const json = list.toJson(item);
      items.push(json);
      length += json.length;
      last = item;
    }
  }
  return sendList(reply, items.join(), null);
}
