/** The ingest benchmark: each workload against Tidewell and the peer stack, turn and turn about. */
import { inNewFolder } from '../folders.ts';
import type { Options } from '../options.ts';
import { startPeerStack, type Peers } from '../stacks/peer.ts';
import { startTidewell } from '../stacks/tidewell.ts';
import { whole } from '../tables.ts';
import { measureCeiling, measureRound } from './measure.ts';
import { rateOf, type Comparison } from './report.ts';
import { loadOf, type Workload } from './workloads.ts';

const CEILING_SECONDS_MAX = 3;

export async function compareIngest(
  workload: Workload,
  { rounds, seconds }: Options,
  peers: Peers,
  runDir: string,
): Promise<Comparison> {
  const result: Comparison = { workload, tidewell: [], peer: [], ceilings: [] };
  const sides = [
    { name: 'tidewell', start: startTidewell },
    { name: 'peer', start: (dir: string) => startPeerStack(peers, dir) },
  ] as const;
  for (let round = 1; round <= rounds; round++) {
    const ceilingLoad = loadOf(workload, Math.min(seconds, CEILING_SECONDS_MAX));
    result.ceilings.push(await measureCeiling(ceilingLoad));
    const load = loadOf(workload, seconds);
    for (const { name, start } of round % 2 === 1 ? sides : sides.toReversed()) {
      const measured = await inNewFolder(runDir, async (dir) => {
        const stack = await start(dir);
        return measureRound(stack, load).finally(() => stack.stop());
      });
      result[name].push(measured);
      console.error(
        `${workload.name}, round ${round} of ${rounds}, ${name}: ` +
          `${whole(rateOf(measured))} readings/s`,
      );
    }
  }
  return result;
}
