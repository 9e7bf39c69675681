/** A small MQTT server that keeps what it is sent, and can be slow, silent or restarted. */
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { generate, parser } from 'mqtt-packet';
import { onTestFinished } from 'vitest';

export interface Message {
  topic: string;
  qos: number;
  clientId: string;
  text: string;
  body: Record<string, number | string> & { ts: number };
}

export async function startRecorder(options: { returnCode?: number } = {}) {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    let clientId = '';
    const packets = parser().on('packet', (packet) => {
      if (packet.cmd === 'connect') {
        clientId = packet.clientId;
        const returnCode = options.returnCode ?? 0;
        socket.write(generate({ cmd: 'connack', returnCode, sessionPresent: false }));
      } else if (packet.cmd === 'publish') {
        const text = packet.payload.toString();
        const { topic, qos, messageId } = packet;
        recorder.messages.push({ topic, qos, clientId, text, body: JSON.parse(text) });
        if (recorder.acks) socket.write(generate({ cmd: 'puback', messageId }));
      }
    });
    socket.on('data', (chunk) => packets.parse(chunk));
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  const recorder = {
    port,
    url: `mqtt://127.0.0.1:${port}`,
    acks: true,
    messages: [] as Message[],
    byTopic(): Message[][] {
      const topics = [...new Set(recorder.messages.map(({ topic }) => topic))].sort();
      return topics.map((name) => recorder.messages.filter(({ topic }) => topic === name));
    },
    stop(): void {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    restart: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  };
  onTestFinished(recorder.stop);
  return recorder;
}
