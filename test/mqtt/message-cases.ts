/** Conformance: which messages reach which subscribers, and in what form. */
import { randomBytes } from 'node:crypto';
import type { Case } from './conformance.ts';

export const payloads = (messages) => messages.map(({ payload }) => payload);
const upTo = (count) => [...Array(count).keys()].map(String);

export const MESSAGE_CASES: Case[] = [
  {
    name: 'a message arrives once, at the lower of the two QoS',
    versions: [3, 4, 5],
    webSocket: true,
    async run({ expect, open, top }) {
      const [sender, reader] = [await open(), await open()];
      for (const granted of [0, 1, 2]) {
        expect(await reader.subscribe(`${top}/${granted}`, { qos: granted })).toBe(granted);
        for (const qos of [0, 1, 2]) {
          await sender.publish(`${top}/${granted}`, `${qos}`, { qos });
          expect(await reader.next()).toMatchObject({
            topic: `${top}/${granted}`,
            payload: `${qos}`,
            qos: Math.min(qos, granted),
            retain: false,
          });
        }
      }
      expect(await reader.rest()).toEqual([]);
    },
  },
  {
    name: 'payloads of any bytes and size arrive unchanged, in order',
    versions: [4, 5],
    webSocket: true,
    async run({ expect, open, top }) {
      const [sender, reader] = [await open(), await open()];
      const topic = `${top}/Küche 温度/😀`;
      await reader.subscribe(topic);
      const sizes = [0, 1, 127, 4096, 4097, 70_000, 3];
      const sent = [...sizes.map((size) => randomBytes(size).toString('latin1')), ...upTo(40)];
      await Promise.all(sent.map((payload) => sender.publish(topic, payload)));
      expect(await reader.take(sent.length)).toMatchObject(
        sent.map((payload) => ({ topic, payload })),
      );
    },
  },
  {
    name: 'wildcards match live and retained messages alike',
    versions: [4],
    async run({ expect, open, top }) {
      const topics = ['a', 'a/', 'a/b', 'a/b/c', 'a//c', 'A/b', 'ab', 'a/$b'];
      const matches = {
        'a/#': ['a', 'a/', 'a/b', 'a/b/c', 'a//c', 'a/$b'],
        'a/+': ['a/', 'a/b', 'a/$b'],
        '+': ['a', 'ab'],
        '+/b': ['a/b', 'A/b'],
        'a/+/c': ['a/b/c', 'a//c'],
        '+/b/#': ['a/b', 'a/b/c', 'A/b'],
        'a/b': ['a/b'],
      };
      const subscribeAll = () =>
        Promise.all(
          Object.keys(matches).map(async (filter) => {
            const reader = await open();
            await reader.subscribe(`${top}/${filter}`);
            return reader;
          }),
        );
      const [sender, early] = [await open(), await subscribeAll()];
      for (const topic of topics) await sender.publish(`${top}/${topic}`, topic, { retain: true });
      for (const readers of [early, await subscribeAll()]) {
        const got = await Promise.all(
          readers.map(async (one) => payloads(await one.rest()).sort()),
        );
        expect(got).toEqual(Object.values(matches).map((wanted) => wanted.toSorted()));
      }
    },
  },
  {
    name: 'a topic that starts with $ escapes a leading wildcard, and $SYS is the broker’s',
    versions: [5],
    async run({ expect, open, top }) {
      const [sender, wild, exact] = [await open(), await open(), await open()];
      await wild.subscribe(`+/${top}`);
      await exact.subscribe(`$${top}/+`);
      await sender.publish(`$${top}/${top}`, 'hidden', { retain: true });
      await sender.publish(`plain/${top}`, 'plain');
      await wild.subscribe(`+/${top}/#`);
      expect([payloads(await wild.rest()), payloads(await exact.rest())]).toEqual([
        ['plain'],
        ['hidden'],
      ]);

      expect(await sender.publish('$SYS/broker/version', 'forged', { retain: true })).toBe(0x87);
      await exact.subscribe('$SYS/broker/version');
      expect((await exact.next()).payload).toMatch(/^(mosquitto|tidewell) /);
    },
  },
  {
    name: 'subscribing again replaces, and unsubscribing ends',
    versions: [3, 4, 5],
    async run({ expect, open, top, version }) {
      const peer = await open();
      await peer.subscribe(top, { qos: 2 });
      await peer.subscribe(top, { qos: 0 });
      await peer.publish(top, 'first', { qos: 2 });
      expect(await peer.rest()).toMatchObject([{ payload: 'first', qos: 0 }]);
      const codes = [await peer.session.unsubscribe(top), await peer.session.unsubscribe(top)];
      expect(codes).toEqual(version === 5 ? [0, 0x11] : [undefined, undefined]);
      await peer.publish(top, 'second');
      expect(await peer.rest()).toEqual([]);
    },
  },
  {
    name: 'the last retained message greets a subscriber, until an empty one clears it',
    versions: [3, 4, 5],
    async run({ expect, open, top }) {
      const [sender, reader] = [await open(), await open()];
      await sender.publish(top, 'old', { retain: true });
      await sender.publish(top, 'new', { retain: true, qos: 2 });
      await sender.publish(top, 'passing');
      await reader.subscribe(top);
      expect(await reader.rest()).toMatchObject([{ payload: 'new', retain: true, qos: 1 }]);
      await sender.publish(top, '', { retain: true });
      await reader.subscribe(top);
      expect(await reader.rest()).toMatchObject([{ payload: '', retain: false }]);
    },
  },
  {
    name: 'each group of a shared subscription gets a message once',
    versions: [4, 5],
    async run({ expect, open, top }) {
      const [sender, first, second, other] = await Promise.all(upTo(4).map(() => open()));
      for (const member of [first, second]) await member.subscribe(`$share/pair/${top}/+`);
      await other.subscribe(`$share/other/${top}/+`);
      for (const payload of upTo(10)) await sender.publish(`${top}/a`, payload);
      const halves = [payloads(await first.rest()), payloads(await second.rest())];
      expect([halves[0].length, halves.flat().sort()]).toEqual([5, upTo(10)]);
      expect(payloads(await other.rest())).toEqual(upTo(10));

      await first.session.unsubscribe(`$share/pair/${top}/+`);
      for (const payload of upTo(2)) await sender.publish(`${top}/a`, payload);
      expect(payloads(await second.rest())).toEqual(upTo(2));
    },
  },
  {
    name: 'properties reach MQTT 5 subscribers, live and retained, and the payload older ones',
    versions: [5],
    async run({ expect, open, top }) {
      const properties = {
        payloadFormatIndicator: true,
        contentType: 'text/plain; name=é',
        responseTopic: `${top}/reply`,
        correlationData: '\0\xff#',
        userProperties: { site: ['b', 'a'], line: '2' },
      };
      const [sender, modern, old] = [await open(), await open(), await open({ version: 4 })];
      await Promise.all([modern.subscribe(top), old.subscribe(top)]);
      await sender.publish(top, 'text', { retain: true, properties });
      await modern.subscribe(top);
      expect((await modern.rest()).map((one) => one.properties)).toEqual([properties, properties]);
      expect(payloads(await old.rest())).toEqual(['text']);
    },
  },
  {
    name: 'No Local, Retain As Published and Retain Handling',
    versions: [5],
    async run({ expect, open, top }) {
      const [peer, sender] = [await open(), await open()];
      await peer.subscribe(`${top}/echo`, { nl: true, rap: true });
      await peer.publish(`${top}/echo`, 'own');
      await sender.publish(`${top}/echo`, 'theirs', { retain: true });
      expect(await peer.rest()).toMatchObject([{ payload: 'theirs', retain: true }]);

      for (const [rh, count] of [2, 1, 0].entries()) {
        await sender.publish(`${top}/${rh}`, 'kept', { retain: true });
        await peer.subscribe(`${top}/${rh}`, { rh });
        await peer.subscribe(`${top}/${rh}`, { rh });
        expect(await peer.rest()).toHaveLength(count);
      }
    },
  },
  {
    name: 'overlapping subscriptions give their highest QoS and all their identifiers',
    versions: [5],
    async run({ expect, open, top }) {
      const peer = await open();
      await peer.subscribe(`${top}/#`, { qos: 0, identifier: 1 });
      await peer.subscribe(`${top}/+`, { qos: 2, identifier: 268_435_455 });
      await peer.publish(`${top}/a`, 'both', { qos: 2 });
      // A broker may send one copy, or one for each subscription.
      const copies = await peer.rest();
      const identifiers = copies.flatMap(({ properties }) => properties.subscriptionIdentifier);
      expect(identifiers.sort()).toEqual([1, 268_435_455]);
      expect(Math.max(...copies.map(({ qos }) => qos))).toBe(2);
    },
  },
  {
    name: 'a topic alias stands for its latest topic, and is not passed on',
    versions: [5],
    async run({ expect, open, top }) {
      const [sender, reader] = [await open(), await open()];
      await reader.subscribe(`${top}/+`);
      const properties = { topicAlias: sender.connack.properties.topicAliasMaximum };
      for (const topic of [`${top}/a`, '', `${top}/b`, '']) {
        await sender.publish(topic, '1', { qos: 0, properties });
      }
      const got = (await reader.take(4)).map(({ topic, properties }) => [topic, properties]);
      expect(got).toEqual([...'aabb'].map((level) => [`${top}/${level}`, {}]));
    },
  },
  {
    name: 'no more messages are unacknowledged than the receive maximum',
    versions: [5],
    async run({ expect, open, top }) {
      const [sender, reader] = [await open(), await open({ properties: { receiveMaximum: 3 } })];
      await reader.subscribe(top);
      reader.silence();
      for (const payload of upTo(8)) await sender.publish(top, payload);
      expect(payloads(await reader.take(3))).toEqual(upTo(3));
      await sender.rest();
      expect(reader.messages).toEqual([]);
      reader.speak();
      expect(payloads(await reader.take(5))).toEqual(upTo(8).slice(3));
    },
  },
  {
    name: 'a message past a subscriber’s maximum packet size is skipped',
    versions: [5],
    async run({ expect, open, top }) {
      const properties = { maximumPacketSize: 200 };
      const [sender, reader] = [await open(), await open({ properties })];
      await reader.subscribe(top);
      for (const payload of ['x'.repeat(200), 'small']) await sender.publish(top, payload);
      expect(payloads(await reader.rest())).toEqual(['small']);
    },
  },
];
