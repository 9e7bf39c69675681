/** A writer that keeps everything in lists, to see exactly what the decoder and batcher hand over. */
import { newClockMark } from '../../services/store/clock-mark.ts';
import { Registry } from 'prom-client';
import { createPipeline } from '../../ingest/pipeline.ts';
import { createLogger } from '../../services/log.ts';
import { NoteBook } from '../../services/store/notes.ts';

export class MemoryWriter {
  clockHighWaterMs = 0;
  clockMark = newClockMark();
  retainedFromMs = -Infinity;
  maxSensors = 1_000_000;
  sensors = new Map();
  readings = [];
  deadLetters = [];
  units = {};
  displayNames = {};
  tags = {};
  notes = new NoteBook();
  wrongClocks = {};
  batches = [];
  /** Awaited at the start of each commit; a test replaces it to stall or fail them. */
  beforeCommit = async () => {};

  get sensorsLeft() {
    return this.maxSensors - this.sensors.size;
  }

  findSensor(device, name) {
    return this.sensors.get(`${device.length} ${device}${name}`);
  }

  registerSensor(device, name) {
    const sensor = this.findSensor(device, name) ?? { device: { name: device }, name };
    this.sensors.set(`${device.length} ${device}${name}`, sensor);
    if (this.sensorsLeft < 0) throw new Error('too many sensors');
    return sensor;
  }

  newBatch() {
    const batch = {
      bytes: 0,
      readings: 0,
      rows: [],
      letters: [],
      add(sensor, ms, nanos, value, bad = false) {
        const row = { device: sensor.device.name, sensor: sensor.name, ms, nanos, value };
        batch.rows.push(bad ? { ...row, bad } : row);
        batch.readings++;
        batch.bytes += 25 + (typeof value === 'string' ? value.length : 0);
      },
      addNumbers: (sensors, ms, nanos, numbers, first) =>
        sensors.forEach((sensor, at) => batch.add(sensor, ms, nanos, numbers[first + at])),
      seen: (device, _ms, wrongClock) => (this.wrongClocks[device.name] = wrongClock),
      setUnit: (sensor, unit) => (this.units[`${sensor.device.name} ${sensor.name}`] = unit),
      setDisplayName: (sensor, name) =>
        (this.displayNames[`${sensor.device.name} ${sensor.name}`] = name),
      setFirstTags: (device, tags) => (this.tags[device.name] ??= tags),
      setNote: (key, value) => (batch.bytes += this.notes.set(key, value).length),
      addDeadLetter(letter) {
        batch.letters.push({ ...letter, payload: Buffer.from(letter.payload) });
        batch.bytes += 256 + letter.payload.length;
      },
    };
    return batch;
  }

  async commit(batch) {
    await this.beforeCommit(batch);
    this.batches.push(batch);
    for (const row of batch.rows) this.readings.push(row);
    for (const letter of batch.letters) this.deadLetters.push(letter);
  }
}

/** A pipeline on a `MemoryWriter`. `send` hands it a message as the broker does. */
export function memoryPipeline({ writer: settings = {}, ...options } = {}) {
  const writer = Object.assign(new MemoryWriter(), settings);
  const registry = new Registry();
  const pipeline = createPipeline({ writer, registry, logger: createLogger('silent'), ...options });
  const send = (topic, payload, origin = undefined) => {
    const [name, body] = [Buffer.from(topic), Buffer.from(payload)];
    // As in a socket's buffer, the bytes on either side belong to something else.
    const bytes = Buffer.concat([name, body, Buffer.from('7"}]')]);
    const found = pipeline.topics.find(bytes, 0, name.length);
    pipeline.noteArrival();
    pipeline.accept(found, bytes, name.length, name.length + body.length, origin);
    bytes.fill(0);
  };
  return { writer, registry, pipeline, send };
}

export async function metric(registry, name) {
  return (await registry.getSingleMetric(name).get()).values[0].value;
}
