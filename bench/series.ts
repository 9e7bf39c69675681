/** One sensor's readings, as they were sent or as a store gives them back. */

export interface SeriesName {
  readonly device: string;
  readonly sensor: string;
}

/** In time order. */
export interface Points {
  readonly timesMs: readonly number[];
  readonly values: readonly unknown[];
}

export interface Series extends SeriesName, Points {}

/** Readings that did not come back, came back changed, or were never sent. */
export function countDifferences(sent: Points, stored: Points): number {
  const expected = new Map(sent.timesMs.map((ms, index) => [ms, sent.values[index]]));
  let differences = 0;
  for (const [index, ms] of stored.timesMs.entries()) {
    if (!expected.has(ms) || expected.get(ms) !== stored.values[index]) differences += 1;
    expected.delete(ms);
  }
  return differences + expected.size;
}
