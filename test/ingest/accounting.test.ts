/** Every message that is received is stored, dead-lettered or ignored, and a user can see which. */
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { NOTES_BYTES_MAX } from '../../ingest/annotations.ts';
import { IGNORED_TOPICS_MAX } from '../../ingest/omissions.ts';
import { createLogger } from '../../services/log.ts';
import { parseSamples } from '../support/metrics.ts';
import { NOW, rig, T, useFixedClock } from './formats/rig.ts';
import { payload as sparkplug } from './formats/sparkplug-messages.ts';

useFixedClock();
const OLD = T - 86_400_000;
const RETAINING = { writer: { retainedFromMs: T - 1000 } };

async function counts(registry) {
  const samples = parseSamples(await registry.metrics());
  const of = (name: string) => samples[`tidewell_ingest_${name}_total`];
  const reasons = Object.entries(samples).filter(([name]) => name.includes('by_reason'));
  return {
    received: of('messages_received'),
    stored: of('messages_stored'),
    deadLettered: of('messages_dead_lettered'),
    ignored: of('messages_ignored'),
    ignoredByReason: reasons.reduce((sum, [, count]) => sum + count, 0),
    refused: of('messages_refused'),
    queued: samples.tidewell_ingest_messages_queued,
    readings: of('readings'),
    tooOld: of('readings_too_old'),
  };
}

const MESSAGES = [
  ['a', '{"x":1}'],
  ['a', '{"x":null}'],
  ['a', `{"ts":${T},"x":1}`],
  ['a', `{"ts":${OLD},"x":1}`],
  ['a', `[{"ts":${OLD},"x":1},{"ts":${T},"x":1}]`],
  ['a', `{"values":[{"id":"k","v":1,"q":false,"t":${T}}]}`],
  ['a', '[{"bn":"s","t":-1,"v":1}]'],
  ['a', `m,t=1 v=1 ${T}`],
  ['b/c', ''],
  ['cmnd/a/POWER', 'ON'],
  ['tele/a/SENSOR', '{"Time":"1970-01-01T00:00:01","Temperature":1,"TempUnit":"C"}'],
  ['homie/a/b/c/$unit', 'A'],
  ['homie/a/b/c', '1'],
  ['homeassistant/sensor/a/config', '{"stat_t":"a","val_tpl":"{{value_json.x}}","name":"X"}'],
  ['v3/a/devices/b/up', '{"uplink_message":{"decoded_payload":{"x":1}}}'],
  ['v1/devices/me/telemetry', '{"x":1}'],
  ['spBv1.0/g/NBIRTH/n', sparkplug(T, { name: 'x', alias: 1, type: 3, int: 1 })],
  ['spBv1.0/g/NDATA/n', sparkplug(T, { alias: 1, int: 1 })],
] as const;

const anyMessage = fc
  .tuple(fc.constantFrom(...MESSAGES), fc.option(fc.tuple(fc.nat(), fc.nat(255)), { freq: 2 }))
  .map(([[topic, payload], damage]) => {
    const bytes = Buffer.from(payload);
    if (damage && bytes.length > 0) bytes[damage[0] % bytes.length] = damage[1];
    return { topic, bytes };
  });
const anyWay = fc.constantFrom('mqtt', 'mqtt', 'retained', 'http', 'replay', 'lines', 'preview');

test('received equals stored, dead-lettered and ignored, whatever comes and however', async () => {
  const traffic = fc.array(fc.tuple(anyWay, anyMessage), { minLength: 20, maxLength: 40 });
  const totals = { stored: 0, deadLettered: 0, ignored: 0, refused: 0, tooOld: 0 };
  await fc.assert(
    fc.asyncProperty(traffic, fc.constantFrom(3, 1000), async (steps, maxSensors) => {
      const { pipeline, writer, registry, send } = rig({
        writer: { ...RETAINING.writer, maxSensors },
      });
      let [taken, refused] = [0, 0];
      for (const [way, { topic, bytes }] of steps) {
        if (way === 'preview') pipeline.preview(topic, bytes);
        else if (way === 'lines') {
          const body = Buffer.from(`m v=1 ${T}\nm v=1 ${OLD}\nm v=\nm v=nan\n\n`);
          await pipeline.submitLines(body);
          taken += 4;
        } else if (way === 'replay') {
          const { status } = await pipeline.replay(topic, bytes, { ms: T, nanos: 0 });
          if (status === 'stored') taken++;
        } else if (way === 'http') {
          if ((await pipeline.submit(topic, bytes)).status === 'stored') taken++;
          else refused++;
        } else {
          send(topic, bytes, { clientId: 'c', replayedRetained: way === 'retained' });
          taken++;
        }
      }
      await pipeline.drain();
      const seen = await counts(registry);
      expect(seen).toMatchObject({
        received: taken,
        refused,
        queued: 0,
        stored: taken - writer.deadLetters.length - seen.ignoredByReason,
        deadLettered: writer.deadLetters.length,
        ignored: seen.ignoredByReason,
        readings: writer.readings.length,
      });
      expect(writer.readings.filter(({ ms }) => ms < T - 1000)).toEqual([]);
      expect(writer.deadLetters.filter(({ reason }) => /^internal/.test(reason))).toEqual([]);
      for (const key of Object.keys(totals)) totals[key] += seen[key];
    }),
    { seed: 11, numRuns: Number(process.env.TEST_RUNS ?? 150) },
  );
  expect(Math.min(...Object.values(totals))).toBeGreaterThan(100);
});

test('too old readings are counted, logged once and reported, on the fast path too', async () => {
  const logger = createLogger('silent');
  const warn = vi.spyOn(logger, 'warn');
  const { pipeline, registry, writer } = rig({ ...RETAINING, logger });
  const submit = (text: string) => pipeline.submit('a', Buffer.from(text));
  const [fresh, old] = [T, OLD].map((ts) => `{"ts":${ts},"x":1,"y":2}`);
  await submit(fresh);
  expect(await submit(old)).toEqual({
    status: 'stored',
    readings: 0,
    tooOld: 2,
    ignored: 'too_old',
  });
  expect(await submit(`[${old},${fresh}]`)).toEqual({ status: 'stored', readings: 2, tooOld: 2 });
  expect(await counts(registry)).toMatchObject({ stored: 2, ignored: 1, readings: 4, tooOld: 4 });
  expect(pipeline.ignoredTopics()).toMatchObject([{ topic: 'a', reason: 'too_old', count: 2 }]);
  expect(writer.readings.map(({ ms }) => ms)).toEqual([T, T, T, T]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('TIDEWELL_RETENTION')]]);
});

test('a preview shows what would be stored, and stores nothing', () => {
  const { pipeline, writer } = rig(RETAINING);
  const preview = (ts: number) => pipeline.preview('a', Buffer.from(`{"ts":${ts},"x":1}`));
  expect(preview(OLD)).toEqual({ status: 'ignored', reason: 'too_old' });
  expect(preview(12).samples).toMatchObject([
    { time: undefined, fields: [{ sensor: 'x' }, { sensor: 'ts', value: 12 }] },
  ]);
  expect(writer.sensors.size).toBe(0);
});

test('the list of ignored topics is bounded, and a flood of one reason hides no other', async () => {
  const { pipeline, take, send } = rig();
  await take('a/b', 'nan');
  for (let i = 0; i < 2 * IGNORED_TOPICS_MAX; i++) send(`cmnd/${i}/POWER`, 'ON');
  const topics = pipeline.ignoredTopics().map(({ topic }) => topic);
  expect(topics).toHaveLength(IGNORED_TOPICS_MAX + 1);
  expect(topics).toEqual(
    expect.arrayContaining(['a/b', `cmnd/${2 * IGNORED_TOPICS_MAX - 1}/POWER`]),
  );
});

test("a replay overwrites no reading of its letter's millisecond, and can be repeated", async () => {
  const { pipeline, writer, send } = rig();
  for (const payload of ['1', '2', '{', '{', '3']) send('a/x', payload);
  await pipeline.drain();
  const replay = () =>
    Promise.all(
      writer.deadLetters.map(({ arrival }) => pipeline.replay('a/x', Buffer.from('9'), arrival)),
    );
  await replay();
  await replay();
  const byTime = new Map(writer.readings.map(({ ms, nanos, value }) => [ms - NOW + nanos, value]));
  expect([...byTime].sort(([a], [b]) => a - b).map(([, value]) => value)).toEqual([1, 2, 9, 9, 3]);
});

test('a description that finds no room is a dead letter, and changes nothing', async () => {
  const { take, writer } = rig();
  writer.notes.bytes = NOTES_BYTES_MAX;
  const birth = sparkplug(T, { name: 'x', alias: 1, type: 3, int: 1 });
  expect((await take('spBv1.0/g/NBIRTH/n', birth)).deadLetter).toContain('already fill');
  expect([writer.sensors.size, writer.notes.bytes]).toEqual([0, NOTES_BYTES_MAX]);
});
