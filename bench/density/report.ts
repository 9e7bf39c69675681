/** The density benchmark's table, and what in it is a fault. */
import { table, whole } from '../tables.ts';
import type { Dataset } from './datasets.ts';

export interface Footprint {
  /** The data folder with the data set in it, and that of a store that was given nothing. */
  readonly bytes: number;
  readonly emptyBytes: number;
  readonly readings: number;
  /** Readings that did not come back as they were sent. */
  readonly differences: number;
}

export interface Density {
  readonly dataset: Dataset;
  readonly tidewell: Footprint;
  readonly peer: Footprint;
}

export function densityReport(results: readonly Density[]): string {
  const rows = results.flatMap(({ dataset, tidewell, peer }) => {
    const max = dataset.bytesPerReadingMax;
    const met = max !== undefined && bytesPerReading(tidewell) <= max && tidewell.differences === 0;
    const target = max === undefined ? 'none' : `${max}: ${met ? 'met' : 'missed'}`;
    return [
      [dataset.name, 'Tidewell', ...cellsOf(tidewell), target],
      [dataset.name, 'VictoriaMetrics', ...cellsOf(peer), ''],
    ];
  });
  const header = ['readings', 'folder, bytes', 'when empty', 'bytes a reading', 'changed or lost'];
  return [
    '### Density',
    'The data folder after compaction, less an empty one. Every reading was then read back.',
    table(['data', 'store', ...header, 'target'], rows),
  ].join('\n\n');
}

/** Where Tidewell broke its promise. */
export function densityFaults(results: readonly Density[]): string[] {
  return results
    .filter(({ tidewell }) => tidewell.differences > 0)
    .map(
      ({ dataset, tidewell }) =>
        `${dataset.name}: ${whole(tidewell.differences)} readings did not come back from ` +
        'Tidewell as they were sent',
    );
}

function bytesPerReading({ bytes, emptyBytes, readings }: Footprint): number {
  return (bytes - emptyBytes) / readings;
}

function cellsOf(footprint: Footprint): string[] {
  const { readings, bytes, emptyBytes, differences } = footprint;
  const perReading = bytesPerReading(footprint).toFixed(3);
  return [whole(readings), whole(bytes), whole(emptyBytes), perReading, whole(differences)];
}
