/**
 * An input is messages, each a topic, a line feed and a payload. They go through every decoder, on
 * a pipeline that learns shapes and on one that does not. Both must store the same, meet no bug, and
 * account for every message.
 */
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { strictPipeline } from '../strict-pipeline.ts';

const NOW_MS = Date.UTC(2026, 2, 10, 9);
const BETWEEN = '\x1e\x1e';
/** Its payload also goes to the line-protocol routes. */
const LINES_TOPIC = 'write';

async function outcomeOf(messages: [string, Buffer][], timezone, learnsShapes: boolean) {
  const { pipeline, writer, send, throwBugs } = strictPipeline({ timezone });
  if (!learnsShapes) pipeline.learner.learn = () => {};
  // The second time round, every shape and every birth is known.
  for (const [topic, payload] of [...messages, ...messages]) send(topic, payload);
  await pipeline.drain();
  throwBugs();
  const { received, stored, deadLettered, ignoredByReason } = pipeline.metrics;
  const ignored = [...ignoredByReason.values()].reduce((sum, count) => sum + count, 0);
  assert.deepEqual([received, stored + deadLettered + ignored], Array(2).fill(2 * messages.length));

  for (const [topic, body] of messages) if (topic === LINES_TOPIC) await pipeline.submitLines(body);
  const { readings, deadLetters, units, tags, wrongClocks } = writer;
  for (const { ms, nanos } of readings) {
    assert(Number.isSafeInteger(ms) && Number.isInteger(nanos) && nanos >= 0 && nanos < 1e6);
  }
  return { readings, deadLetters, units, tags, wrongClocks };
}

export async function fuzz(input: Buffer): Promise<void> {
  const parts = input.toString('latin1').split(BETWEEN);
  const messages = parts.map((part): [string, Buffer] => {
    const [topic, ...lines] = part.split('\n');
    return [
      Buffer.from(topic || 'd', 'latin1').toString(),
      Buffer.from(lines.join('\n'), 'latin1'),
    ];
  });
  const timezone = input.length % 2 ? 'Europe/Berlin' : undefined;
  const realNow = Date.now;
  Date.now = () => NOW_MS;
  try {
    const fast = await outcomeOf(messages, timezone, true);
    assert.deepEqual(fast, await outcomeOf(messages, timezone, false));
  } finally {
    Date.now = realNow;
  }
}

const SEEDS = [
  [
    'p\n{"ts":1773130500000,"a":1.5,"b":{"c":[true,"x\\u00e9"]}}',
    'p\n{"ts":1773130500.25,"a":-2e3,"b":{"c":[null,"y"]}}',
  ],
  ['p/t\n[{"time":"2026-03-10 08:15:00+01:00","value":9007199254740993,"unit":"C"}]', 'p/t\nOPEN'],
  ['write\nm,site=a\\ b f=1.5,i=2i,u=3u,s="x\\"y",b=t 1773130500000000000\n# note\nm f=2'],
  ['s\n[{"bn":"d:","bt":1773130500,"bu":"C","bv":1,"n":"a","v":1,"t":-1},{"n":"b","vs":"x"}]'],
  ['k\n{"timestamp":1773130500000,"values":[{"id":"c.d.t","v":1,"q":false,"t":1773130500000}]}'],
  [
    'zigbee2mqtt/lamp\n{"state":"ON","last_seen":"2026-03-10T08:15:00Z"}',
    'zigbee2mqtt/lamp/availability\nonline',
  ],
  [
    'tele/plug/SENSOR\n{"Time":"2026-03-10T08:15:00","ENERGY":{"Power":[1,2]},"TempUnit":"C"}',
    'stat/plug/POWER\nON',
  ],
  [
    'homie/d/n/p/$datatype\nfloat',
    'homie/d/n/p/$unit\nC',
    'homie/d/n/p\n1.5',
    'homie/5/d/$description\n{"nodes":{"n":{"properties":{"p":{"datatype":"integer"}}}}}',
  ],
  [
    'homeassistant/sensor/n/t/config\n{"~":"n","stat_t":"~/s","name":"T","unit_of_meas":"C","val_tpl":"{{ value_json.t }}","dev":{"name":"N"}}',
    'n/s\n{"t":1}',
  ],
  [
    'v1/gateway/telemetry\n{"d":[{"ts":1773130500000,"values":{"a":1}}]}',
    'v1/devices/me/telemetry\n{"a":1}',
  ],
  [
    'd/events/rpc\n{"src":"d","method":"NotifyStatus","params":{"ts":1773130500.5,"switch:0":{"apower":1}}}',
    'shellies/d/relay/0\non',
  ],
  [
    'rtl_433/h/events\n{"time":"2026-03-10 08:15:00","model":"M","id":1,"channel":2,"temperature_C":1}',
    'n/sensor/t/state\n1.5',
  ],
  [
    'v3/a/devices/d/up\n{"end_device_ids":{"device_id":"d"},"received_at":"2026-03-10T08:15:00.123456789Z","uplink_message":{"decoded_payload":{"a":1},"rx_metadata":[{"rssi":-1}]}}',
  ],
  [
    'application/a/device/e/event/up\n{"time":"2026-03-10T08:15:00Z","deviceInfo":{"deviceName":"d","devEui":"e"},"object":{"a":1},"rxInfo":[{"rssi":-1}]}',
  ],
];

/** With the shared example messages, if they are beside the project: only they have Sparkplug's. */
export function seeds(projectDir?: string): Buffer[] {
  const file = projectDir && join(projectDir, '../shared/cases/messages.json');
  const cases = file && existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];
  const spell = ({ topic, payload, base64 }) =>
    `${topic}\n${(base64 ? Buffer.from(base64, 'base64') : Buffer.from(payload)).toString('latin1')}`;
  const all = [...SEEDS, ...cases.map(({ send }) => send.map(spell))];
  return all.map((messages) => Buffer.from(messages.join(BETWEEN), 'latin1'));
}
