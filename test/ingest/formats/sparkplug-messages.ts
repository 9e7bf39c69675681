/** Writes Sparkplug B payloads by field number, apart from the decoder's own schema. */
import protobuf from 'protobufjs';

const FIELDS = {
  name: [1, 'string'],
  alias: [2, 'uint64'],
  timestamp: [3, 'uint64'],
  type: [4, 'uint32'],
  isNull: [7, 'bool'],
  properties: [9, 'bytes'],
  int: [10, 'uint32'],
  long: [11, 'uint64'],
  float: [12, 'float'],
  double: [13, 'double'],
  boolean: [14, 'bool'],
  string: [15, 'string'],
  bytes: [16, 'bytes'],
  dataSet: [17, 'bytes'],
  template: [18, 'bytes'],
};
const WIRE_TYPES = { double: 1, string: 2, bytes: 2, float: 5 };

/** Each field is its number, its type and its value. */
export function message(...fields): Buffer {
  const writer = protobuf.Writer.create();
  for (const [number, type, value] of fields) {
    writer.uint32((number << 3) | (WIRE_TYPES[type] ?? 0))[type](value);
  }
  return Buffer.from(writer.finish());
}

const metricField = (metric: object) => [
  2,
  'bytes',
  message(...Object.entries(metric).map(([key, value]) => [...FIELDS[key], value])),
];

export const payload = (timestamp: number, ...metrics: object[]) =>
  message([1, 'uint64', timestamp], ...metrics.map(metricField));

export const template = (isDefinition: boolean, ...metrics: object[]) =>
  message([5, 'bool', isDefinition], ...metrics.map(metricField));

export const properties = (set: Record<string, string | number>) =>
  message(
    ...Object.keys(set).map((key) => [1, 'string', key]),
    ...Object.values(set).map((value) => [
      2,
      'bytes',
      message(typeof value === 'string' ? [8, 'string', value] : [3, 'uint32', value]),
    ]),
  );
