/** mqtt.js, for the conformance cases. */
import { connect } from 'mqtt';
import type { Library, Properties } from './peer.ts';

const bytes = (text) => Buffer.from(text, 'latin1');

function toWire(properties: Properties | undefined) {
  if (!properties?.correlationData) return properties;
  return { ...properties, correlationData: bytes(properties.correlationData) };
}

function fromWire({ correlationData, subscriptionIdentifier, userProperties, ...rest } = {}) {
  return {
    ...rest,
    ...(correlationData && { correlationData: correlationData.toString('latin1') }),
    ...(subscriptionIdentifier && { subscriptionIdentifier: [subscriptionIdentifier].flat() }),
    ...(userProperties && { userProperties: { ...userProperties } }),
  };
}

export const mqttJs: Library = async (port, options, onMessage) => {
  const { version, webSocket, will, ...rest } = options;
  const client = connect(webSocket ? `ws://127.0.0.1:${port}/mqtt` : `mqtt://127.0.0.1:${port}`, {
    ...rest,
    protocolVersion: version,
    protocolId: version === 3 ? 'MQIsdp' : 'MQTT',
    will: will && { ...will, payload: bytes(will.payload), properties: toWire(will.properties) },
    reconnectPeriod: 0,
    resubscribe: false,
  });
  client.on('message', (topic, payload, { qos, retain, dup, properties }) => {
    const text = payload.toString('latin1');
    onMessage({ topic, payload: text, qos, retain, dup, properties: fromWire(properties) });
  });
  const connack = await new Promise((resolve, reject) => {
    client.on('connect', resolve).on('error', reject);
  });
  return {
    connack: { sessionPresent: connack.sessionPresent, properties: connack.properties ?? {} },
    publish: (topic, payload, { properties, ...flags }) =>
      client.publishAsync(topic, bytes(payload), { ...flags, properties: toWire(properties) }).then(
        () => 0,
        (error) => error.code ?? Promise.reject(error),
      ),
    async subscribe(filter, { identifier, ...flags }) {
      const properties = identifier && { subscriptionIdentifier: identifier };
      return (await client.subscribeAsync(filter, { ...flags, properties }))[0].qos;
    },
    unsubscribe: async (filter) => (await client.unsubscribeAsync(filter)).granted?.[0],
    disconnect: (reasonCode, properties) => client.endAsync(false, { reasonCode, properties }),
  };
};
