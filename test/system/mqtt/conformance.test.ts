/** The same cases with paho-mqtt and mqtt.js, on Mosquitto and on Tidewell. */
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { conformance, stageOf } from '../../mqtt/conformance.ts';
import { mqttJs } from '../../mqtt/mqtt-js.ts';
import { survivesRestart } from '../../mqtt/restart-case.ts';
import { tempFolder } from '../../support/folders.ts';
import { freePort } from '../../support/ports.ts';
import { launch } from '../../support/program.ts';
import { startTidewell } from '../../support/tidewell.ts';
import { INSTALL_TIMEOUT_MS } from '../cql-clients/install.ts';
import { startPaho } from './paho.ts';

/** Each starts its broker on the data in a folder. */
const BROKERS = {
  async Mosquitto(folder) {
    const [port, webSocketPort] = [await freePort(), await freePort()];
    const settings = [
      ...[`user ${userInfo().username}`, 'allow_anonymous true', 'set_tcp_nodelay true'],
      ...['persistence true', `persistence_location ${folder}/`, `listener ${port} 127.0.0.1`],
      ...[`listener ${webSocketPort} 127.0.0.1`, 'protocol websockets', 'socket_domain ipv4'],
    ];
    writeFileSync(join(folder, 'mosquitto.conf'), `${settings.join('\n')}\n`);
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    const program = launch('mosquitto', ['-c', join(folder, 'mosquitto.conf')], { env });
    await program.waitFor(/ running/);
    return { port, webSocketPort, stop: () => program.signal('SIGTERM') };
  },
  async Tidewell(folder) {
    const { mqttPort, httpPort, stop } = await startTidewell({ TIDEWELL_DATA_DIR: folder });
    return { port: mqttPort, webSocketPort: httpPort, stop };
  },
};

const folders = { Mosquitto: tempFolder(), Tidewell: tempFolder() };
const running = {};
const start = async (name) => void (running[name] = await BROKERS[name](folders[name]));
let paho;
const LIBRARIES = { 'mqtt.js': mqttJs, 'paho-mqtt': (...args) => paho.library(...args) };

beforeAll(async () => {
  [paho] = await Promise.all([startPaho(), ...Object.keys(BROKERS).map(start)]);
}, INSTALL_TIMEOUT_MS);
afterAll(async () => {
  paho?.stop();
  await Promise.all(Object.values(running).map(({ stop }) => stop()));
});

for (const name of Object.keys(BROKERS)) {
  for (const [client, library] of Object.entries(LIBRARIES)) {
    describe.concurrent(`${client} on ${name}`, () => conformance(library, () => running[name]));
  }
}

test.for(Object.keys(BROKERS))(
  'both clients find their state after a restart of %s',
  async (name, context) => {
    let waiting = 0;
    let restarted;
    const whenRestarted = new Promise((resolve) => (restarted = resolve));
    const restart = async () => {
      if (++waiting === Object.keys(LIBRARIES).length) {
        restarted(running[name].stop().then(() => start(name)));
      }
      await whenRestarted;
    };
    const dialect = { version: 5, webSocket: false };
    await Promise.all(
      Object.values(LIBRARIES).map((library) =>
        survivesRestart(
          stageOf(context, library, () => running[name], dialect),
          restart,
        ),
      ),
    );
  },
);
