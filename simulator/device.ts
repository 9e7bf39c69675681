/**
 * One machine on its MQTT connection.
 *
 * A sample is worked out only when it can be sent. While the broker is away or slow, the device
 * just falls behind its timetable, and afterwards it catches up as a data logger would: nothing is
 * skipped, and nothing is held but the window of unacknowledged messages.
 */
import type { MqttClient } from 'mqtt';
import type { Station } from './factory/factory.ts';
import type { Tally } from './tally.ts';
import type { Timetable } from './timetable.ts';

/** Tidewell takes 10,000 fields and 1 MiB a message, so a larger sample goes in parts. */
const MESSAGE_FIELDS_MAX = 5000;
const AT_LEAST_ONCE = { qos: 1 } as const;

/** What the devices of a run share. */
export interface Shift {
  readonly timetable: Timetable;
  readonly tally: Tally;
  /** Unacknowledged messages a device, past which it takes no new sample. */
  readonly window: number;
  /** When the history had been sent. Live samples wait until this is set. */
  liveSinceMs?: number;
  stopped: boolean;
}

export class Device {
  readonly #index: number;
  readonly #station: Station;
  readonly #client: MqttClient;
  readonly #shift: Shift;
  #sample: number;
  #inFlight = 0;
  #lastMicros = 0;
  #online: boolean;

  constructor(index: number, station: Station, client: MqttClient, shift: Shift) {
    this.#index = index;
    this.#station = station;
    this.#client = client;
    this.#shift = shift;
    this.#sample = -shift.timetable.historySamples;
    this.#online = client.connected;
    client.on('close', () => (this.#online = false));
    // mqtt.js says this only once it has sent again what was unacknowledged.
    client.on('connect', () => {
      this.#online = true;
      this.sendDue();
    });
  }

  get online(): boolean {
    return this.#online;
  }

  get historyLeft(): number {
    return Math.max(0, -this.#sample);
  }

  /** When the next sample is due; Infinity when the device has sent its last. */
  get dueMs(): number {
    const { timetable, liveSinceMs } = this.#shift;
    if (this.#sample >= 0 && liveSinceMs === undefined) return Infinity;
    const paced = this.#sample < 0 || !timetable.maxRate;
    const dueMs = paced ? timetable.dueMs(this.#index, this.#sample) : Date.now();
    return dueMs < timetable.endMs ? dueMs : Infinity;
  }

  /** Sends every sample that is due, as far as the window allows. */
  sendDue(): void {
    const { timetable, tally, window, liveSinceMs = Infinity } = this.#shift;
    while (this.#online && !this.#shift.stopped && this.#inFlight < window) {
      const dueMs = this.dueMs;
      const lateMs = Date.now() - dueMs;
      if (lateMs < 0) return;
      if (dueMs >= liveSinceMs && !timetable.maxRate) tally.lateness.record(lateMs);
      this.#station.machine.advance(timetable.stepMs(this.#sample) / 1000);
      this.#sample += 1;
      for (let first = 0; first < this.#station.sensors.length; first += MESSAGE_FIELDS_MAX) {
        this.#publish(dueMs, first);
      }
    }
  }

  #publish(timeMs: number, firstSensor: number): void {
    const { tally } = this.#shift;
    const sensors = this.#station.sensors.slice(firstSensor, firstSensor + MESSAGE_FIELDS_MAX);
    let payload = `{"ts":${this.#stamp(timeMs)}`;
    for (const sensor of sensors) payload += `,${sensor()}`;
    this.#inFlight += 1;
    tally.sent += 1;
    tally.readingsSent += sensors.length;
    const sentAt = performance.now();
    this.#client.publish(this.#station.topic, `${payload}}`, AT_LEAST_ONCE, (error) => {
      this.#inFlight -= 1;
      if (error) return;
      tally.acknowledged += 1;
      tally.readingsAcknowledged += sensors.length;
      tally.latency.record(performance.now() - sentAt);
      this.sendDue();
    });
  }

  /**
   * Epoch milliseconds. Further messages in one millisecond are a microsecond apart, so none
   * overwrites another and no rate pushes the time into the future.
   */
  #stamp(timeMs: number): string {
    this.#lastMicros = Math.max(timeMs * 1000, this.#lastMicros + 1);
    const micros = this.#lastMicros % 1000;
    const ms = (this.#lastMicros - micros) / 1000;
    return micros === 0 ? `${ms}` : `${ms}.${String(micros).padStart(3, '0')}`;
  }
}
