/** A broker on the real store and engine, whose commits a test can stall, and clients for it. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { connectAsync } from 'mqtt';
import mqttPacket from 'mqtt-packet';
import { Registry } from 'prom-client';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { QUEUE_BYTES_MAX } from '../../ingest/batcher.ts';
import { startBroker } from '../../ingest/broker/broker.ts';
import { createPipeline } from '../../ingest/pipeline.ts';
import { createLogger } from '../../services/log.ts';
import { openStore } from '../../services/store/store.ts';
import { startEngine } from '../support/engine.ts';
import { metric } from './memory-writer.ts';

/** Gives a test file one engine and store. */
export function useStore() {
  const shared = {};
  beforeAll(async () => {
    shared.engine = await startEngine();
    shared.store = await openStore({
      contactPoints: [`127.0.0.1:${shared.engine.port}`],
      datacenter: 'datacenter1',
      keyspace: 'ingest_test',
      maxSensors: 1_000_000,
      logger: createLogger('silent'),
    });
  });
  afterAll(async () => {
    await shared.store?.close();
    await shared.engine?.kill();
  });
  return shared;
}

/** A rig with the `name` of an earlier one finds what that has saved. */
export async function startRig({ store }, { name = randomUUID(), ...options } = {}) {
  const writer = await store.openWriter();
  let stalled;
  let release = () => {};
  let killed = false;
  const commit = async (batch) => {
    await stalled;
    if (!killed) await writer.commit(batch);
  };
  const stallable = new Proxy(writer, {
    get(_, key) {
      const value = writer[key];
      return key === 'commit' ? commit : typeof value === 'function' ? value.bind(writer) : value;
    },
  });
  const registry = new Registry();
  const logger = { warn: vi.fn(), info: vi.fn(), error: vi.fn() };
  const pipeline = createPipeline({ writer: stallable, registry, logger });
  const address = { host: '127.0.0.1', port: 0, state: store.brokerState(name) };
  const broker = await startBroker({ ...address, pipeline, registry, logger, ...options });
  const toClose = [];
  const stop = async () => {
    release();
    for (const close of toClose) close();
    await broker.close();
    await pipeline.drain();
    expect(logger.error).not.toHaveBeenCalled();
  };
  onTestFinished(stop);
  const stall = () => void (stalled = new Promise((resolve) => (release = resolve)));

  const open = async (version = 4) => {
    const client = new RawClient(broker.port, version);
    toClose.push(() => client.socket.destroy());
    await once(client.socket, 'connect');
    return client;
  };
  return {
    broker,
    pipeline,
    logger,
    open,
    name,
    stop,
    stall,
    /** Stops it, with nothing more reaching the store. */
    kill: () => ((killed = true), stop()),
    /** Stalls the store, with the queue to it full. */
    fill() {
      stall();
      pipeline.bulk.batch();
      pipeline.bulk.charge(QUEUE_BYTES_MAX);
    },
    async dropped(reason) {
      const { values } = await registry
        .getSingleMetric('tidewell_mqtt_deliveries_dropped_total')
        .get();
      return values.find(({ labels }) => labels.reason === reason).value;
    },
    release: () => release(),
    metric: (name) => metric(registry, `tidewell_${name}`),
    received: () => metric(registry, 'tidewell_ingest_messages_received_total'),
    values: (device, sensor = 'value') => storedValues(store, device, sensor),
    /** A raw client that has had its CONNACK, which is in `connack`. */
    async raw(version = 4, fields = {}) {
      const client = await open(version);
      client.send(connectPacket(version, fields));
      client.connack = await client.next();
      return client;
    },
    /** A raw client that has had its SUBACK. */
    async subscriber(filter, qos = 0, version = 4, fields = {}) {
      const client = await this.raw(version, fields);
      client.send(subscribe(filter, qos));
      expect(await client.next()).toMatchObject({ cmd: 'suback', granted: [qos] });
      return client;
    },
    async mqtt(clientOptions = {}) {
      const url = `mqtt://127.0.0.1:${broker.port}`;
      const client = await connectAsync(url, { reconnectPeriod: 0, ...clientOptions });
      toClose.push(() => client.end(true));
      return client.on('error', () => {});
    },
  };
}

async function storedValues(store, device, sensor) {
  const record = await store.findSensor(device, sensor);
  const pages = [];
  if (record) for await (const page of store.readings(record)) pages.push(page.values);
  return pages.flat();
}

export function connectPacket(protocolVersion, fields = {}) {
  const protocolId = protocolVersion === 3 ? 'MQIsdp' : 'MQTT';
  const clientId = `c${Math.random()}`;
  return { cmd: 'connect', protocolId, protocolVersion, clientId, clean: true, ...fields };
}

/** At QoS 1 if it has an identifier, and else at QoS 0. */
export function publish(topic, payload, messageId?, fields = {}) {
  return { cmd: 'publish', topic, payload, messageId, qos: messageId ? 1 : 0, ...fields };
}

export function subscribe(topic, qos = 0, options = {}) {
  return { cmd: 'subscribe', messageId: 1, subscriptions: [{ topic, qos, ...options }] };
}

export const texts = (packets) => packets.map(({ payload }) => String(payload));

/** Writes exactly the bytes that it is told to, and lists the packets that come back. */
class RawClient {
  packets = [];
  /** How many reads they came in. */
  reads = 0;

  constructor(port, protocolVersion) {
    this.protocolVersion = protocolVersion;
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true }).on('error', () => {});
    this.closed = new Promise((resolve) => this.socket.on('close', resolve));
    const parser = mqttPacket.parser({ protocolVersion });
    parser.on('packet', (packet) => this.packets.push(packet));
    this.socket.on('data', (chunk) => {
      this.reads++;
      parser.parse(chunk);
    });
  }

  /** Each packet is an object for mqtt-packet, or its bytes. */
  encode(packets) {
    const { protocolVersion } = this;
    return Buffer.concat(
      packets.map((packet) =>
        packet.cmd ? mqttPacket.generate(packet, { protocolVersion }) : Buffer.from(packet),
      ),
    );
  }

  send(...packets) {
    this.socket.write(this.encode(packets));
  }

  async take(count) {
    await vi.waitUntil(() => this.packets.length >= count, { timeout: 30_000, interval: 2 });
    return this.packets.splice(0, count);
  }

  async next() {
    return (await this.take(1))[0];
  }

  /** Pings, and returns what came before the answer: all that the broker had to say by then. */
  async sync() {
    this.send({ cmd: 'pingreq' });
    const before = [];
    for (let packet; (packet = await this.next()).cmd !== 'pingresp';) before.push(packet);
    return before;
  }
}
