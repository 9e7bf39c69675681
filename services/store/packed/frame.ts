/**
 * The constants of the packed frame, which docs/packed.md lays out. Frames are little-endian and are
 * read and written through typed arrays, so the host must be little-endian too.
 */
export const FRAME_VERSION = 1;
export const HEADER_BYTES = 8;

export const ABSENT = 0;
export const CONSTANT = 1;
export const PLAIN = 2;
export const SPARSE = 3;
export const DICTIONARY = 4;

export const DICTIONARY_VALUES_MAX = 256;

/** The length of a part with its padding. */
export function padded(bytes: number): number {
  return (bytes + 7) & ~7;
}
