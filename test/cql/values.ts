/** Types and serialized values as text. Two values read the same only if their bytes are the same. */

export interface WireType {
  code: number;
  info?;
}

const NATIVE_NAMES = (
  'custom ascii bigint blob boolean counter decimal double float int text timestamp uuid text ' +
  'varint timeuuid inet date time smallint tinyint duration'
).split(' ');
const [LIST, MAP, SET, USER_TYPE, TUPLE] = [0x20, 0x21, 0x22, 0x30, 0x31];

export function typeText({ code, info }: WireType): string {
  if (code === 0) return `'${info.replaceAll('org.apache.cassandra.db.marshal.', '')}'`;
  if (code === LIST) return `list<${typeText(info)}>`;
  if (code === SET) return `set<${typeText(info)}>`;
  if (code === MAP) return `map<${info.map(typeText).join(', ')}>`;
  if (code === TUPLE) return `tuple<${info.map(typeText).join(', ')}>`;
  if (code !== USER_TYPE) return NATIVE_NAMES[code];
  return `${info.name}{${info.fields.map(({ name, type }) => `${name} ${typeText(type)}`).join(', ')}}`;
}

const hex = (bytes: Buffer) => `0x${bytes.toString('hex')}`;
const signed = (bytes: Buffer) => BigInt.asIntN(bytes.length * 8, BigInt(hex(bytes)));
const fixed = (size: number, show: (bytes: Buffer) => unknown) => (bytes: Buffer) =>
  bytes.length === size ? `${show(bytes)}` : hex(bytes);
const real = (value: number, bytes: Buffer) =>
  Number.isNaN(value) ? `NaN(${hex(bytes)})` : Object.is(value, -0) ? '-0' : value;
const uuid = fixed(16, (bytes) =>
  bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
);

function text(bytes: Buffer): string {
  if (!Buffer.from(bytes.toString()).equals(bytes)) return hex(bytes);
  return `'${JSON.stringify(bytes.toString()).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "''")}'`;
}

function varint(bytes: Buffer): string {
  const padded = bytes.length > 1 && signed(bytes) === signed(bytes.subarray(1));
  return bytes.length === 0 || padded ? hex(bytes) : `${signed(bytes)}`;
}

const NATIVE_TEXT: Record<string, (bytes: Buffer) => string> = {
  ascii: text,
  text,
  tinyint: fixed(1, signed),
  smallint: fixed(2, signed),
  int: fixed(4, signed),
  bigint: fixed(8, signed),
  counter: fixed(8, signed),
  time: fixed(8, signed),
  timestamp: fixed(8, signed),
  date: fixed(4, (bytes) => `day ${bytes.readUInt32BE() - 2 ** 31}`),
  boolean: fixed(1, (bytes) => ['false', 'true'][bytes[0]] ?? hex(bytes)),
  float: fixed(4, (bytes) => real(bytes.readFloatBE(), bytes)),
  double: fixed(8, (bytes) => real(bytes.readDoubleBE(), bytes)),
  varint,
  decimal: (bytes) =>
    bytes.length > 4 ? `${varint(bytes.subarray(4))}e${-bytes.readInt32BE()}` : hex(bytes),
  uuid,
  timeuuid: uuid,
};

/** The length-prefixed items from `offset` to the end. */
function items(bytes: Buffer, offset: number): (Buffer | null)[] {
  const found = [];
  while (offset < bytes.length) {
    const length = bytes.readInt32BE(offset);
    offset += 4 + Math.max(length, 0);
    if (offset > bytes.length) throw new Error(`an item runs past the end of ${hex(bytes)}`);
    found.push(length < 0 ? null : bytes.subarray(offset - length, offset));
  }
  return found;
}

export function valueText(bytes: Buffer | null, type: WireType): string {
  if (bytes === null) return 'null';
  const { code, info } = type;
  if (code < LIST) return (NATIVE_TEXT[NATIVE_NAMES[code]] ?? hex)(bytes);
  if (bytes.length === 0) return hex(bytes);
  if (code === TUPLE || code === USER_TYPE) {
    const types = code === TUPLE ? info : info.fields.map((field) => field.type);
    const fields = items(bytes, 0).map((item, at) => valueText(item, types[at]));
    return `(${fields.join(', ')})`;
  }
  const elements = items(bytes, 4);
  if (elements.length !== bytes.readInt32BE() * (code === MAP ? 2 : 1)) return hex(bytes);
  if (code === MAP) {
    const halves = elements.map((item, at) => valueText(item, info[at % 2]));
    return `{${halves.map((half, at) => (at % 2 ? `: ${half}` : at ? `, ${half}` : half)).join('')}}`;
  }
  const joined = elements.map((item) => valueText(item, info)).join(', ');
  return code === LIST ? `[${joined}]` : `{${joined}}`;
}
