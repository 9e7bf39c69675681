/** The store's failures, sorted by what the caller should do about them. */

/** The database is down, overloaded or too slow. The same call may succeed later. */
export class StoreUnavailableError extends Error {
  override readonly name = 'StoreUnavailableError';
}

/** The store cannot be opened as it is set up. The message names the cause and the remedy. */
export class StoreSetupError extends Error {
  override readonly name = 'StoreSetupError';
}
