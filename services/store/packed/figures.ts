/** Reads the columns of figures that SUMMARIZE gives, and that the engine's rollups are stored in. */
import { FIGURES, Summary } from '../../aggregates/summary.ts';
import type { FrameReader } from './frame-reader.ts';

/** The summaries have no times and values of their first and last readings yet. */
export function readFigures(frame: FrameReader): Summary[] {
  const summaries = Array.from({ length: frame.rows }, () => new Summary());
  for (const figure of FIGURES) {
    const column = frame.doubles();
    for (let row = 0; row < column.length; row++) summaries[row]![figure] = column[row]!;
  }
  return summaries;
}
