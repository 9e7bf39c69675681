/** Conformance: connections, sessions and wills. Those that must let time pass come first. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Case, Stage } from './conformance.ts';
import { payloads } from './message-cases.ts';

/** Well over a second, since Mosquitto counts in whole ones. */
const PAST_ONE_SECOND_MS = 2300;

const willOn = (topic: string, more = {}) => ({
  topic,
  payload: 'gone',
  qos: 1,
  retain: false,
  ...more,
});

async function watcherOf({ open, top }: Stage) {
  const watcher = await open();
  await watcher.subscribe(`${top}/#`);
  return watcher;
}

export const SESSION_CASES: Case[] = [
  {
    name: 'a silent client is dropped after its keep-alive, and leaves its will',
    versions: [4],
    async run(stage) {
      const { expect, open, top } = stage;
      const watcher = await watcherOf(stage);
      const startMs = performance.now();
      const silent = await open({ keepalive: 2, will: willOn(top) });
      silent.silence();
      expect(await watcher.next()).toMatchObject({ payload: 'gone' });
      expect(performance.now() - startMs).toBeGreaterThan(2000);
      await silent.closed;
    },
  },
  {
    name: 'a session ends with its expiry, which DISCONNECT may change',
    versions: [5],
    async run({ expect, open, top }) {
      const ids = ['short', 'lengthened', 'ended'].map((name) => `${top}${name}`);
      const resume = (clientId, sessionExpiryInterval = 0) =>
        open({ clientId, clean: false, properties: { sessionExpiryInterval } });
      await (await resume(ids[0], 1)).disconnect();
      await (await resume(ids[1], 1)).disconnect(0, { sessionExpiryInterval: 600 });
      await (await resume(ids[2], 600)).disconnect(0, { sessionExpiryInterval: 0 });
      await sleep(PAST_ONE_SECOND_MS + 1000);
      const peers = await Promise.all(ids.map((clientId) => resume(clientId)));
      expect(peers.map(({ connack }) => connack.sessionPresent)).toEqual([false, true, false]);
    },
  },
  {
    name: 'queued and retained messages expire, and the others say how long they have left',
    versions: [5],
    async run({ expect, open, top, kept }) {
      const [sender, away] = [await open(), await open(kept)];
      await away.subscribe(`${top}/+`);
      await away.disconnect();
      for (const messageExpiryInterval of [1, 600]) {
        const options = { retain: true, properties: { messageExpiryInterval } };
        await sender.publish(`${top}/${messageExpiryInterval}`, 'x', options);
      }
      await sleep(PAST_ONE_SECOND_MS);
      await sender.subscribe(`${top}/+`);
      for (const peer of [sender, await open(kept)]) {
        const messages = await peer.rest();
        expect(messages).toMatchObject([{ topic: `${top}/600` }]);
        expect(messages[0].properties.messageExpiryInterval).toSatisfy((s) => s > 500 && s < 600);
      }
    },
  },
  {
    name: 'a delayed will waits, and a return in time calls it off',
    versions: [5],
    async run(stage) {
      const { expect, open, top, kept } = stage;
      const watcher = await watcherOf(stage);
      const delayed = (level, willDelayInterval) =>
        willOn(`${top}/${level}`, { properties: { willDelayInterval } });
      await (await open({ ...kept, will: delayed('returns', 600) })).cut();
      await (await open(kept)).disconnect(0, { sessionExpiryInterval: 0 });

      const leaving = await open({ ...kept, clientId: `${top}b`, will: delayed('leaves', 2) });
      const startMs = performance.now();
      await leaving.cut();
      expect(await watcher.next()).toMatchObject({ topic: `${top}/leaves` });
      expect(performance.now() - startMs).toBeGreaterThan(1000);
      expect(await watcher.rest()).toEqual([]);
    },
  },
  {
    name: 'a delayed will goes out when its session ends first',
    versions: [5],
    async run(stage) {
      const { expect, open, top } = stage;
      const watcher = await watcherOf(stage);
      const will = willOn(top, { properties: { willDelayInterval: 600 } });
      await (await open({ will, properties: { sessionExpiryInterval: 1 } })).cut();
      expect(await watcher.next()).toMatchObject({ payload: 'gone' });
    },
  },
  {
    name: 'a will follows a lost connection, and no DISCONNECT',
    versions: [3, 4, 5],
    webSocket: true,
    async run(stage) {
      const { expect, open, top } = stage;
      const watcher = await watcherOf(stage);
      await (await open({ will: willOn(`${top}/polite`) })).disconnect();
      await (await open({ will: willOn(`${top}/lost`, { retain: true }) })).cut();
      expect(await watcher.next()).toMatchObject({ topic: `${top}/lost`, qos: 1, retain: false });
      await watcher.subscribe(`${top}/#`);
      expect(await watcher.rest()).toMatchObject([{ payload: 'gone', retain: true }]);
    },
  },
  {
    name: 'a DISCONNECT may ask for the will, which keeps its properties',
    versions: [5],
    async run(stage) {
      const { expect, open, top } = stage;
      const watcher = await watcherOf(stage);
      const properties = { contentType: 'text/plain', userProperties: { why: 'asked' } };
      await (await open({ will: willOn(top, { properties }) })).disconnect(0x04);
      expect((await watcher.next()).properties).toEqual(properties);
    },
  },
  {
    name: 'a takeover closes the first client, whose will comes before the second’s messages',
    versions: [4, 5],
    async run(stage) {
      const { expect, open, top } = stage;
      const watcher = await watcherOf(stage);
      const first = await open({ clientId: top, will: willOn(top) });
      const second = await open({ clientId: top });
      await second.publish(top, 'here');
      await first.closed;
      expect(payloads(await watcher.rest())).toEqual(['gone', 'here']);
    },
  },
  {
    name: 'a kept session holds subscriptions and QoS 1 and 2, until a clean start',
    versions: [3, 4, 5],
    async run({ expect, open, top, kept, version }) {
      const [sender, first] = [await open(), await open(kept)];
      await first.subscribe(top, { qos: 2 });
      await first.disconnect();
      for (const qos of [0, 1, 2]) await sender.publish(top, `${qos}`, { qos });
      const second = await open(kept);
      expect(payloads(await second.rest())).toEqual(['1', '2']);
      await second.disconnect();

      await sender.publish(top, 'lost');
      const third = await open({ ...kept, clean: true });
      await sender.publish(top, 'unwanted');
      expect(await third.rest()).toEqual([]);
      const present = [first, second, third].map(({ connack }) => connack.sessionPresent);
      expect(present).toEqual([false, version > 3, false]);
    },
  },
  {
    name: 'what was not acknowledged is sent again to whoever takes the session over',
    versions: [4, 5],
    async run({ expect, open, top, kept }) {
      const [sender, first] = [await open(), await open(kept)];
      await first.subscribe(top, { qos: 2 });
      first.silence();
      await sender.publish(top, '1');
      await sender.publish(top, '2', { qos: 2 });
      expect(await first.next()).toMatchObject({ payload: '1', dup: false });
      const second = await open(kept);
      expect(await second.rest()).toMatchObject([{ payload: '1', dup: true }, { payload: '2' }]);
    },
  },
  {
    name: 'a client without an identifier is told the one that it got',
    versions: [5],
    async run({ expect, open, kept }) {
      const first = await open({ ...kept, clientId: '', clean: true });
      await first.disconnect();
      const clientId = first.connack.properties.assignedClientIdentifier;
      expect((await open({ ...kept, clientId })).connack.sessionPresent).toBe(true);
    },
  },
];
