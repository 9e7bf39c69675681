/** The columns of the CSV that Tidewell writes. An import knows them, and then guesses nothing. */

export const EXPORT_COLUMNS = [
  'device',
  'sensor',
  'ts',
  'value',
  'type',
  'quality',
  'unit',
  'displayName',
  'tags',
] as const;

/** Those of one sensor's download, in which quotes tell text from other values. */
export const DOWNLOAD_COLUMNS = ['ts', 'value', 'quality'] as const;
