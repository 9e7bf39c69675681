/** Random changes to an input, the same ones for the same seed. */

const BYTES = [0, 1, 0x7f, 0x80, 0xff, ...Buffer.from('"\\{}[],: \n/.-+e09')];
const TEXTS = [
  ...['null', 'true', 'NaN', '-0', '1e999', '1e-999', '9007199254740993', '18446744073709551616'],
  ...['""', '{}', '[]', '"\\ud800"', '\ufeff', 'é', '__proto__', 'constructor', '2026-10-25 02:30'],
];
const CHANGES_MAX = 4;
const PIECE_BYTES_MAX = 64;

export function createMutator(seed, words) {
  const pieces = [...TEXTS, ...words].map((word) => Buffer.from(word));
  let state = seed >>> 0 || 1;
  const below = (count) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % Math.max(count, 1);
  };
  const pick = (items) => items[below(items.length)];
  const pieceOf = (bytes) => {
    const start = below(bytes.length);
    return bytes.subarray(start, start + 1 + below(PIECE_BYTES_MAX));
  };
  /** A run of letters and digits is a name or a number, and is best replaced whole. */
  const wordAround = (input, at) => {
    const isInWord = (index) => /[\w.]/.test(String.fromCharCode(input[index] ?? 0));
    let [start, end] = [at, at];
    while (isInWord(start - 1)) start--;
    while (isInWord(end)) end++;
    return [start, end];
  };

  /** Each gives the range to replace, and what to put there. */
  const edits = [
    (input, at) => [at, at + 1, [input[at] ^ (1 << below(8))]],
    (input, at) => [at, at + 1, [input[at] + below(9) - 4]],
    (_, at) => [at, at + below(2), [below(2) ? pick(BYTES) : below(256)]],
    (_, at) => [at, at + 1 + below(1 << below(6)), []],
    (_, at) => [at, at, pick(pieces)],
    (input, at) => [...wordAround(input, at), pick(pieces)],
    (input, at) => [...wordAround(input, at), Buffer.from(pick(TEXTS))],
    (input, at) => [at, at, Buffer.concat(Array(1 << below(6)).fill(pieceOf(input)))],
    (_, at, other) => [at, at, pieceOf(other)],
    (_, at, other, piece = pieceOf(other)) => [at, at + piece.length, piece],
    (input, at, other) => [at, input.length, other.subarray(below(other.length))],
    (input, _, other) => [input.length, input.length, below(2) ? other : input],
  ];

  return (corpus) => {
    let input = pick(corpus);
    for (let left = 1 + below(1 + below(CHANGES_MAX)); left > 0; left--) {
      const [start, end, bytes] = pick(edits)(input, below(input.length), pick(corpus));
      input = Buffer.concat([input.subarray(0, start), Buffer.from(bytes), input.subarray(end)]);
    }
    return input;
  };
}
