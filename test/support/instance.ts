/** An instance that lasts for one test, however that test ends. */
import { onTestFinished } from 'vitest';
import { startTidewell, type Tidewell } from './tidewell.ts';

export async function startForTest(...args: Parameters<typeof startTidewell>): Promise<Tidewell> {
  const tidewell = await startTidewell(...args);
  onTestFinished(async () => void (await tidewell.program.signal('SIGKILL')));
  return tidewell;
}
