/**
 * Sparkplug B's protobuf, as far as it holds readings. The library is loaded with the first message.
 * Whatever could nest without end is left as bytes, for the caller to open while it counts depth.
 */
import { createRequire } from 'node:module';
import { unzipSync } from 'node:zlib';
import type Protobuf from 'protobufjs';
import { MESSAGE_BYTES_MAX } from '../../../services/ingestion.ts';
import { UnreadableError } from '../../decode/sample.ts';

const SCHEMA = `syntax = "proto2";
message Payload {
  optional uint64 timestamp = 1; repeated Metric metrics = 2;
  optional string uuid = 4; optional bytes body = 5;
}
message Template { repeated Metric metrics = 2; optional bool isDefinition = 5; }
message Metric {
  optional bytes name = 1; optional uint64 alias = 2; optional uint64 timestamp = 3;
  optional uint32 type = 4; optional bool isNull = 7; optional Properties properties = 9;
  optional uint32 int = 10; optional uint64 long = 11; optional float float = 12;
  optional double double = 13; optional bool boolean = 14; optional bytes string = 15;
  optional bytes bytes = 16; optional DataSet dataSet = 17; optional bytes template = 18;
}
message Properties { repeated bytes keys = 1; repeated Property values = 2; }
message Property { optional uint32 int = 3; optional uint64 long = 4; optional bytes string = 8; }
message DataSet { repeated bytes columns = 2; repeated uint32 types = 3; repeated Row rows = 4; }
message Row { repeated Cell cells = 1; }
message Cell {
  optional uint32 int = 1; optional uint64 long = 2; optional float float = 3;
  optional double double = 4; optional bool boolean = 5; optional bytes string = 6;
}`;

/** Marks a payload whose body is the real one, deflated or gzipped. */
const COMPRESSED = 'SPBV1.0_COMPRESSED';

/** A 64-bit field, as its decimal digits. */
type Digits = string;

/** Text stays bytes here, because the library would read broken UTF-8 as something else. */
export interface Scalar {
  readonly int?: number;
  readonly long?: Digits;
  readonly float?: number;
  readonly double?: number;
  readonly boolean?: boolean;
  readonly string?: Buffer;
}

export interface DataSet {
  readonly columns?: readonly Buffer[];
  readonly types?: readonly number[];
  readonly rows?: readonly { readonly cells?: readonly Scalar[] }[];
}

export interface Metric extends Scalar {
  readonly name?: Buffer;
  readonly alias?: Digits;
  readonly timestamp?: Digits;
  readonly type?: number;
  readonly isNull?: boolean;
  readonly properties?: { readonly keys?: readonly Buffer[]; readonly values?: readonly Scalar[] };
  readonly bytes?: Buffer;
  readonly dataSet?: DataSet;
  readonly template?: Buffer;
}

export interface Payload {
  readonly timestamp?: Digits;
  readonly metrics?: readonly Metric[];
  readonly uuid?: string;
  readonly body?: Buffer;
  /** Only of a template. */
  readonly isDefinition?: boolean;
}

let root: Protobuf.Root | undefined;

function typeNamed(name: string): Protobuf.Type {
  root ??= (createRequire(import.meta.url)('protobufjs') as typeof Protobuf).parse(SCHEMA).root;
  return root.lookupType(name);
}

export function decodeProtobuf(name: 'Payload' | 'Template', bytes: Buffer): Payload {
  const type = typeNamed(name);
  try {
    return type.toObject(type.decode(bytes), { longs: String });
  } catch (error) {
    throw new UnreadableError(
      `the payload is not Sparkplug B protobuf: ${(error as Error).message}`,
    );
  }
}

export function decodePayload(bytes: Buffer): Payload {
  const outer = decodeProtobuf('Payload', bytes);
  const isCompressed = outer.uuid === COMPRESSED && outer.body !== undefined;
  const payload = isCompressed ? decodeProtobuf('Payload', unzip(outer.body)) : outer;
  if (!payload.body?.length) return payload;
  throw new UnreadableError("the Sparkplug payload has a body in its maker's own format");
}

function unzip(body: Buffer): Buffer {
  try {
    return unzipSync(body, { maxOutputLength: MESSAGE_BYTES_MAX });
  } catch {
    throw new UnreadableError(
      `the compressed Sparkplug payload is broken, or holds more than ${MESSAGE_BYTES_MAX} bytes`,
    );
  }
}

export function rebirthCommand(): Buffer {
  const BOOLEAN = 11;
  const timestamp = Date.now();
  const name = Buffer.from('Node Control/Rebirth');
  const metrics = [{ name, timestamp, type: BOOLEAN, boolean: true }];
  return Buffer.from(typeNamed('Payload').encode({ timestamp, metrics }).finish());
}
