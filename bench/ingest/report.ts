/** The ingest benchmark's tables, and what in them is a fault or a reason for doubt. */
import { median, table, whole, withSpread } from '../tables.ts';
import type { Round } from './measure.ts';
import type { Workload } from './workloads.ts';

export interface Comparison {
  readonly workload: Workload;
  /** Round by round. */
  readonly tidewell: Round[];
  readonly peer: Round[];
  /** The generator's readings a second against the null broker. */
  readonly ceilings: number[];
}

/** A shorter round mostly measures start-up. */
export const ROUND_SECONDS_MIN = 15;
/** Past these, a figure says more about the generator or the machine than about the stack. */
const HEADROOM_MIN = 1.5;
const GENERATOR_CORES_MAX = 0.9;
const OTHER_CORES_MAX = 0.25;

export function rateOf(round: Round): number {
  return round.stored / round.seconds;
}

export function ingestReport(results: readonly Comparison[], seconds: number): string {
  const rounds = results[0]?.tidewell.length ?? 0;
  return [
    '### Ingest',
    `Readings a second that could be queried afterwards: the median (lowest–highest) of ${rounds} ` +
      `${rounds === 1 ? 'round' : 'rounds'} of ${seconds} s a side. The clock runs from the first ` +
      "publish to Tidewell's last ack, which follows its fsync. For the peer it runs until its " +
      'queues have drained into the store, less the wait for the last flush.',
    ratesTable(results),
    costsTable(results),
    checksTable(results),
    generatorTable(results),
    ...doubts(results, seconds).map((doubt) => `**Caution:** ${doubt}`),
  ].join('\n\n');
}

/** Where Tidewell broke its promise. */
export function ingestFaults(results: readonly Comparison[]): string[] {
  return results.flatMap(({ workload, tidewell }) =>
    tidewell
      .filter((round) => round.stored !== round.acknowledged || round.differences > 0)
      .map(
        (round) =>
          `${workload.name}: Tidewell acknowledged ${whole(round.acknowledged)} readings and ` +
          `returned ${whole(round.stored)}; ${whole(round.differences)} of those compared differ`,
      ),
  );
}

function ratesTable(results: readonly Comparison[]): string {
  const rows = results.map(({ workload, tidewell, peer }) => {
    const ratios = tidewell.map((round, index) => rateOf(round) / rateOf(peer[index] as Round));
    const { ratioMin } = workload;
    return [
      `\`${workload.name}\``,
      withSpread(tidewell.map(rateOf), whole),
      withSpread(peer.map(rateOf), whole),
      withSpread(ratios, (ratio) => `${ratio.toFixed(2)}×`),
      ratioMin ? `${ratioMin}×: ${median(ratios) >= ratioMin ? 'met' : 'missed'}` : 'none',
    ];
  });
  return table(['workload', 'Tidewell', 'peer stack', 'ratio', 'target'], rows);
}

/** A row for each workload and stack. */
function bySide(results: readonly Comparison[], cells: (rounds: Round[]) => string[]): string[][] {
  return results.flatMap(({ workload, tidewell, peer }) => [
    [`\`${workload.name}\``, 'Tidewell', ...cells(tidewell)],
    [`\`${workload.name}\``, 'peer', ...cells(peer)],
  ]);
}

function costsTable(results: readonly Comparison[]): string {
  const header = ['CPU-seconds a million', 'peak MiB', 'ack p50, ms', 'p99', 'p99.9', 'drain, s'];
  const rows = bySide(results, (rounds) => {
    const middle = (figure: (round: Round) => number, decimals: number): string =>
      median(rounds.map(figure)).toFixed(decimals);
    return [
      middle((round) => (1e6 * round.cpuSeconds) / round.stored, 2),
      middle((round) => round.peakBytes / 2 ** 20, 0),
      middle((round) => round.latencyMs.p50, 1),
      middle((round) => round.latencyMs.p99, 1),
      middle((round) => round.latencyMs.p999, 1),
      middle((round) => round.drainSeconds, 1),
    ];
  });
  return table(['workload', 'stack', ...header], rows);
}

function checksTable(results: readonly Comparison[]): string {
  const figures = ['acknowledged', 'stored', 'checked', 'differences'] as const;
  const rows = bySide(results, (rounds) =>
    figures.map((figure) => whole(rounds.reduce((sum, round) => sum + round[figure], 0))),
  );
  const header = ['acknowledged, all rounds', 'queried', 'values compared', 'different'];
  return table(['workload', 'stack', ...header], rows);
}

function generatorTable(results: readonly Comparison[]): string {
  const percent = (cores: number): string => `${Math.round(100 * cores)}%`;
  const rows = results.map((result) => [
    `\`${result.workload.name}\``,
    whole(median(result.ceilings)),
    `${headroomOf(result).toFixed(1)}×`,
    percent(generatorCores(result.tidewell)),
    percent(generatorCores(result.peer)),
  ]);
  const header = ['generator on a null broker', 'over the faster stack'];
  return table(['workload', ...header, 'share of a core, with Tidewell', 'with the peer'], rows);
}

function generatorCores(rounds: readonly Round[]): number {
  return median(rounds.map((round) => round.generatorCores));
}

function headroomOf({ tidewell, peer, ceilings }: Comparison): number {
  return median(ceilings) / Math.max(median(tidewell.map(rateOf)), median(peer.map(rateOf)));
}

function doubts(results: readonly Comparison[], seconds: number): string[] {
  const found: string[] = [];
  if (seconds < ROUND_SECONDS_MIN) {
    found.push(`rounds under ${ROUND_SECONDS_MIN} s are only a smoke test.`);
  }
  for (const result of results) {
    const { workload, tidewell, peer } = result;
    const busiest = Math.max(generatorCores(tidewell), generatorCores(peer));
    if (headroomOf(result) < HEADROOM_MIN || busiest > GENERATOR_CORES_MAX) {
      found.push(`on \`${workload.name}\` the generator may have held the faster stack back.`);
    }
    const other = Math.max(...[...tidewell, ...peer].map((round) => round.otherCores));
    if (other > OTHER_CORES_MAX) {
      found.push(`during \`${workload.name}\` other work took up to ${other.toFixed(1)} cores.`);
    }
  }
  return found;
}
