/**
 * A program that acknowledges every publish and keeps nothing. What the load generator reaches
 * against it is a floor under what the generator can do. It prints its port.
 */
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { LOOPBACK } from '../program.ts';

const CONNECT = 1;
const PUBLISH = 3;
const CONNACK_ACCEPTED = 0x2002_0000;
const PUBACK = 0x4002_0000;
const NOTHING: Buffer = Buffer.alloc(0);

/** It serves only the generator, whose frames are at QoS 1 and longer than their replies. */
function serve(socket: Socket): void {
  let rest = NOTHING;
  socket.on('error', () => socket.destroy());
  socket.on('data', (chunk: Buffer) => {
    const bytes = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    let at = 0;
    let replyBytes = 0;
    while (at + 3 <= bytes.length) {
      const first = bytes[at + 1]!;
      const body = first < 128 ? at + 2 : at + 3;
      const end = body + (first < 128 ? first : first - 128 + 128 * bytes[at + 2]!);
      if (end > bytes.length) break;
      const type = bytes[at]! >> 4;
      // Replies overwrite frames that have been read.
      if (type === PUBLISH) {
        const id = bytes.readUInt16BE(body + 2 + bytes.readUInt16BE(body));
        replyBytes = bytes.writeInt32BE(PUBACK + id, replyBytes);
      } else if (type === CONNECT) {
        replyBytes = bytes.writeInt32BE(CONNACK_ACCEPTED, replyBytes);
      }
      at = end;
    }
    rest = at === bytes.length ? NOTHING : bytes.subarray(at);
    if (replyBytes > 0) socket.write(bytes.subarray(0, replyBytes));
  });
}

const server = createServer({ noDelay: true }, serve).listen(0, LOOPBACK, () => {
  console.log((server.address() as AddressInfo).port);
});
