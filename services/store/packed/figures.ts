/** Reads the columns of figures that SUMMARIZE gives, and that the engine's rollups are stored in. */
import { FIGURES, Summary } from '../../aggregates/summary.ts';
import type { FrameReader } from './frame-reader.ts';

/** The summaries have no times and values of their first and last readings yet. */
export function readFigures(frame: FrameReader): Summary[] {
  const [rows, count, min, max, sum, squares, area, increase, firstMs, first, lastMs, last] =
    FIGURES.map(() => frame.doubles());
  // Naming each field is several times as fast as a loop over their names.
  return Array.from({ length: frame.rows }, (_, row) => {
    const summary = new Summary();
    summary.rows = rows![row]!;
    summary.count = count![row]!;
    summary.min = min![row]!;
    summary.max = max![row]!;
    summary.sum = sum![row]!;
    summary.squares = squares![row]!;
    summary.area = area![row]!;
    summary.increase = increase![row]!;
    summary.firstMs = firstMs![row]!;
    summary.first = first![row]!;
    summary.lastMs = lastMs![row]!;
    summary.last = last![row]!;
    return summary;
  });
}
