/** How a way in other than the broker, such as the API, hands a message to ingest. */

export type IngestOutcome =
  /** The readings are on disk. */
  | { readonly status: 'stored'; readonly readings: number }
  /** The message cannot be read, and nothing of it was kept. */
  | { readonly status: 'unreadable'; readonly reason: string }
  /** The queue to the store is full; the sender should try again. */
  | { readonly status: 'busy'; readonly reason: string };

export interface Ingestion {
  submit(topic: string, payload: Buffer): Promise<IngestOutcome>;
}

/** The largest message, by any way in. */
export const MESSAGE_BYTES_MAX = 1024 * 1024;
