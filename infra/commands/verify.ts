/**
 * `tidewell verify [--repair]`: has the engine check every stored byte of a stopped instance. A repair
 * then runs the engine for a moment, to name what was lost and to mend what led to it.
 */
import { createLogger } from '../../services/log.ts';
import type { Mending } from '../../services/store/mend.ts';
import { unlessAborted } from '../../services/waiting.ts';
import { describeDamage, describeMending, sensorIdOf, type Damage } from '../damage-report.ts';
import { superviseEngine } from '../engine/supervisor.ts';
import { describeFiles, runEngineTool, type FileCount } from '../engine/tool.ts';
import { connectStore } from '../store.ts';
import type { Invocation } from './command.ts';

interface Report extends FileCount {
  readonly damage: readonly Damage[];
}

function print(lines: readonly string[]): void {
  // Names come from devices, and must not steer the terminal.
  for (const line of lines) process.stdout.write(`${line.replace(/\p{Cc}/gu, ' ')}\n`);
}

/** On a free port of loopback and with no cap on the disk, so that it meets nobody and drops nothing. */
async function mendStore({ settings, stop }: Invocation, { damage }: Report): Promise<Mending> {
  const own = {
    ...settings,
    cqlListen: '127.0.0.1',
    cqlPort: 0,
    engineMetricsPort: undefined,
    maxDiskBytes: undefined,
  };
  const losses = damage.flatMap(({ lost }) => lost);
  const ids = new Set(losses.flatMap((loss) => sensorIdOf(loss, settings.cqlKeyspace) ?? []));
  const logger = createLogger('silent');
  const engine = await superviseEngine(own, logger, stop.signal);
  try {
    const store = await connectStore(own, engine.listener, logger);
    return await unlessAborted(store.mend(ids), stop.signal).finally(() => store.close());
  } finally {
    await engine.stop();
  }
}

export async function verify(invocation: Invocation): Promise<number> {
  const { cqlKeyspace } = invocation.settings;
  const repair = invocation.args.includes('--repair');
  const report = await runEngineTool<Report>(invocation, 'verify', repair ? ['--repair'] : []);
  const { damage } = report;
  let mending: Mending | undefined;
  try {
    // Also with no damage, which finishes a repair that was interrupted.
    if (repair) mending = await mendStore(invocation, report);
  } catch (cause) {
    const remedy = 'mend that, and run "tidewell verify --repair" again';
    throw new Error(`the repair is not finished (${(cause as Error).message}): ${remedy}`, {
      cause,
    });
  } finally {
    // This is the only account of what was lost, so it is given even without the names.
    print(damage.flatMap((each) => describeDamage(each, cqlKeyspace, mending?.names)));
  }
  if (mending) print(describeMending(mending));

  const checked = `checked ${describeFiles(report)}`;
  const places = `${damage.length} ${damage.length === 1 ? 'place' : 'places'}`;
  if (damage.length > 0 && !repair) {
    throw new Error(
      `${checked}, and found damage in ${places}: restore a backup, or set it aside with "tidewell verify --repair"`,
    );
  }
  print([`${checked}: ${damage.length === 0 ? 'no damage' : `repaired ${places}`}`]);
  return 0;
}
