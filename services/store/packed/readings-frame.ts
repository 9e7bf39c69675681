/**
 * Turns a batch's readings into a packed frame: the hottest code of the store. Each column takes the
 * cheapest layout that fits, so a usual reading costs its id, its time and its number and no more.
 */
import { bucketOf } from '../keys.ts';
import { KIND_LABELS } from '../kinds.ts';
import type { Readings } from '../paths.ts';
import type { Sparse } from '../reading-columns.ts';
import { setInt64, type FrameWriter } from './frame-writer.ts';
import { CONSTANT, DICTIONARY, DICTIONARY_VALUES_MAX, PLAIN } from './frame.ts';

export const READING_COLUMNS = 'sensor_id, bucket, ts, nanos, kind, num, exact, txt';
const READING_COLUMN_COUNT = 8;

/** With fewer rows than this for each sensor, a dictionary saves less than it costs to build. */
const DICTIONARY_ROWS_PER_VALUE_MIN = 2;

/** For each sensor, its place in the dictionary being built, plus one. All zeros between calls. */
let dictionaryPlaces = new Uint16Array(0);
const dictionarySensors = new Uint32Array(DICTIONARY_VALUES_MAX);

/** Lists the distinct sensors in the dictionary, up to `limit`. One more means that there are more. */
function buildDictionary(sensors: Uint32Array, limit: number): number {
  const places = dictionaryPlaces;
  let count = 0;
  for (let row = 0; row < sensors.length; row++) {
    const sensor = sensors[row]!;
    if (places[sensor] !== 0) continue;
    if (count === limit) return limit + 1;
    dictionarySensors[count++] = sensor;
    places[sensor] = count;
  }
  return count;
}

function writeIds(frame: FrameWriter, sensors: Uint32Array, ids: Int32Array): void {
  const words = frame.words(4 * sensors.length);
  for (let row = 0, to = 0; row < sensors.length; row++, to += 4) {
    const from = 4 * sensors[row]!;
    words[to] = ids[from]!;
    words[to + 1] = ids[from + 1]!;
    words[to + 2] = ids[from + 2]!;
    words[to + 3] = ids[from + 3]!;
  }
}

function writeSensors(frame: FrameWriter, sensors: Uint32Array, ids: Int32Array): void {
  if (dictionaryPlaces.length < ids.length / 4) dictionaryPlaces = new Uint16Array(ids.length / 4);
  const places = dictionaryPlaces;
  const worthwhile = Math.ceil(sensors.length / DICTIONARY_ROWS_PER_VALUE_MIN);
  const limit = Math.min(DICTIONARY_VALUES_MAX, worthwhile);
  const count = buildDictionary(sensors, limit);
  const listed = dictionarySensors.subarray(0, Math.min(count, limit));
  if (count > limit) {
    frame.column(PLAIN, sensors.length);
  } else if (count === 1) {
    frame.column(CONSTANT, 1);
  } else {
    frame.column(DICTIONARY, count);
    const index = frame.bytes(sensors.length);
    for (let row = 0; row < sensors.length; row++) index[row] = places[sensors[row]!]! - 1;
  }
  for (let i = 0; i < listed.length; i++) places[listed[i]!] = 0;
  writeIds(frame, count > limit ? sensors : listed, ids);
}

function writeBuckets(frame: FrameWriter, ms: Float64Array, bucketMs: number): void {
  const first = bucketOf(ms[0]!, bucketMs);
  const startMs = first * bucketMs;
  const endMs = startMs + bucketMs;
  let same = 1;
  while (same < ms.length && ms[same]! >= startMs && ms[same]! < endMs) same++;
  const count = same === ms.length ? 1 : ms.length;
  frame.column(count === 1 ? CONSTANT : PLAIN, count);
  const words = frame.words(2 * count);
  for (let row = 0; row < count; row++) setInt64(words, 2 * row, bucketOf(ms[row]!, bucketMs));
}

function writeTimes(frame: FrameWriter, ms: Float64Array): void {
  frame.column(PLAIN, ms.length);
  const words = frame.words(2 * ms.length);
  for (let row = 0; row < ms.length; row++) setInt64(words, 2 * row, ms[row]!);
}

function writeNanos(frame: FrameWriter, nanos: Int32Array): void {
  let same = 1;
  while (same < nanos.length && nanos[same] === nanos[0]) same++;
  if (same === nanos.length) {
    frame.column(CONSTANT, 1);
    frame.words(1)[0] = nanos[0]!;
  } else {
    frame.column(PLAIN, nanos.length);
    frame.words(nanos.length).set(nanos);
  }
}

function writeKinds(frame: FrameWriter, kinds: Uint8Array): void {
  let same = 1;
  while (same < kinds.length && kinds[same] === kinds[0]) same++;
  if (same === kinds.length) {
    frame.column(CONSTANT, 1);
    frame.variable([KIND_LABELS[kinds[0]!]!]);
  } else {
    frame.column(DICTIONARY, KIND_LABELS.length);
    frame.bytes(kinds.length).set(kinds);
    frame.variable(KIND_LABELS);
  }
}

/** Opens a sparse column for the rows from `start` to `end`, and gives the values to follow. */
function openSparse<T>(frame: FrameWriter, column: Sparse<T>, start: number, end: number): T[] {
  const { rows, values } = column;
  let first = 0;
  while (first < rows.length && rows[first]! < start) first++;
  let last = first;
  while (last < rows.length && rows[last]! < end) last++;
  frame.columnOf(rows.slice(first, last), start, end - start);
  return values.slice(first, last);
}

/** Writes the rows from `start` to `end`, of which there is at least one, as `READING_COLUMNS`. */
export function writeReadingsFrame(
  frame: FrameWriter,
  { columns, ids }: Readings,
  start: number,
  end: number,
  bucketMs: number,
): Buffer {
  const rows = end - start;
  const ms = columns.ms.subarray(start, end);
  frame.begin(READING_COLUMN_COUNT, rows);
  writeSensors(frame, columns.sensors.subarray(start, end), ids);
  writeBuckets(frame, ms, bucketMs);
  writeTimes(frame, ms);
  writeNanos(frame, columns.nanos.subarray(start, end));
  writeKinds(frame, columns.kinds.subarray(start, end));
  frame.column(PLAIN, rows);
  frame.doubles(rows).set(columns.numbers.subarray(start, end));
  const integers = openSparse(frame, columns.integers, start, end);
  if (integers.length > 0) frame.bigints(integers.length).set(integers);
  const texts = openSparse(frame, columns.texts, start, end);
  if (texts.length > 0) frame.variable(texts);
  return frame.finish();
}
