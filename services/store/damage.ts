/** Damage must not keep Tidewell from starting, where devices will tell again what it hides. */
import type { StoreContext } from './context.ts';
import { StoreDamagedError } from './errors.ts';

export async function* untilDamage<T>(
  { logger }: StoreContext,
  subject: string,
  pages: AsyncIterable<T>,
): AsyncGenerator<T> {
  try {
    yield* pages;
  } catch (error) {
    if (!(error instanceof StoreDamagedError)) throw error;
    logger.error(`a part of ${subject} cannot be read: ${error.message}`);
  }
}
