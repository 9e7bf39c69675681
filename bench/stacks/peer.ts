/** The peer stack at its fastest: Mosquitto, Telegraf subscribing at QoS 0, and VictoriaMetrics. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, LOOPBACK, Program } from '../program.ts';
import type { Peer } from './install.ts';
import type { Stack } from './stack.ts';
import { startVictoriaMetrics } from './victoria-metrics.ts';

export interface Peers {
  readonly mosquitto: Peer;
  readonly telegraf: Peer;
  readonly victoriaMetrics: Peer;
}

const BATCH_MESSAGES = 5000;
/** Telegraf flushes each second, so after this long without a write the rest has been dropped. */
const QUIET_MS_MAX = 5000;
const POLL_MS = 100;

export async function startPeerStack(peers: Peers, dir: string): Promise<Stack> {
  const store = await startVictoriaMetrics(peers.victoriaMetrics, dir);
  const mqttPort = await freePort();
  const seen = { listening: false, subscribed: false };

  const mosquittoFile = join(dir, 'mosquitto.conf');
  writeFileSync(mosquittoFile, mosquittoConfig(mqttPort));
  const mosquitto = new Program(peers.mosquitto.path, ['-c', mosquittoFile], {
    onLine(line) {
      seen.listening ||= line.endsWith(' running');
      seen.subscribed ||= line.endsWith('bench/#');
    },
  });
  await mosquitto.until('listen', () => seen.listening);

  // Telegraf's debug log has a line for each batch that the store has taken, and none a message.
  const writes: { at: number; total: number }[] = [];
  const written = (): number => writes.at(-1)?.total ?? 0;
  const telegrafFile = join(dir, 'telegraf.conf');
  writeFileSync(telegrafFile, telegrafConfig(mqttPort, store.url));
  const telegraf = new Program(peers.telegraf.path, ['--config', telegrafFile, '--debug'], {
    onLine(line) {
      const size = /Wrote batch of (\d+) metrics/.exec(line)?.[1];
      if (size) writes.push({ at: performance.now(), total: written() + Number(size) });
    },
  });
  await telegraf.until('subscribe', () => seen.subscribed);

  return {
    mqttPort,
    pids: [mosquitto.pid, telegraf.pid, store.pid],
    async drained(messages) {
      const calledAt = performance.now();
      const quietMs = (): number => performance.now() - Math.max(calledAt, writes.at(-1)?.at ?? 0);
      while (written() < messages && quietMs() < QUIET_MS_MAX) await sleep(POLL_MS);
      // The last batch is short and waits for the flush timer. That wait is not work: leave it out.
      return writes.find(({ total }) => total > written() - BATCH_MESSAGES)?.at ?? 0;
    },
    async count(walk) {
      await store.flush();
      return store.count(walk.startMs);
    },
    read: (name) => store.read(name),
    async stop() {
      await telegraf.stop();
      await mosquitto.stop();
      await store.stop();
    },
  };
}

function mosquittoConfig(port: number): string {
  return `listener ${port} ${LOOPBACK}
allow_anonymous true
persistence false
max_inflight_messages 20000
max_queued_messages 5000000
connection_messages false
log_dest stderr
log_type error
log_type warning
log_type information
log_type subscribe
`;
}

/** The default of 1,000 undelivered messages would never fill a batch, and so wait for each flush. */
function telegrafConfig(mqttPort: number, storeUrl: string): string {
  return `[agent]
omit_hostname = true
flush_interval = "1s"
metric_batch_size = ${BATCH_MESSAGES}
metric_buffer_limit = 100000
skip_processors_after_aggregators = true

[[inputs.mqtt_consumer]]
servers = ["tcp://${LOOPBACK}:${mqttPort}"]
topics = ["bench/#"]
qos = 0
max_undelivered_messages = 20000
data_format = "json"
json_time_key = "ts"
json_time_format = "unix_ms"

[[outputs.influxdb]]
urls = ["${storeUrl}"]
skip_database_creation = true
content_encoding = "identity"
timeout = "60s"
`;
}
