/** An instance that lasts for one test, however that test ends. */
import { onTestFinished } from 'vitest';
import { startEngine, type TestEngine } from './engine.ts';
import { startTidewell, type Tidewell } from './tidewell.ts';

export async function startForTest(...args: Parameters<typeof startTidewell>): Promise<Tidewell> {
  const tidewell = await startTidewell(...args);
  onTestFinished(async () => void (await tidewell.program.signal('SIGKILL')));
  return tidewell;
}

export async function startEngineForTest(): Promise<TestEngine> {
  const engine = await startEngine();
  onTestFinished(() => engine.kill());
  return engine;
}
