/** Sends messages through the real pipeline at a fixed time, and shows what came of them. */
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { memoryPipeline } from '../memory-writer.ts';

export const NOW = Date.UTC(2026, 2, 10, 9);
/** 08:15 UTC that day. */
export const T = 1773130500000;

export function useFixedClock() {
  beforeEach(() => void vi.useFakeTimers({ toFake: ['Date', 'performance'], now: NOW }));
  afterEach(() => void vi.useRealTimers());
}

const bytesOf = (payload) =>
  typeof payload === 'string' || Buffer.isBuffer(payload) ? payload : JSON.stringify(payload);

export function rig(options = {}) {
  const { pipeline, writer, registry, send } = memoryPipeline(options);
  /** The readings of one message, as `[device, sensor, value, ms]`, and its reason if it has none. */
  async function take(topic, payload, origin = undefined) {
    send(topic, bytesOf(payload), origin);
    await pipeline.drain();
    const rows = writer.readings.splice(0);
    return {
      rows,
      readings: rows.map(({ device, sensor, value, ms }) => [device, sensor, value, ms]),
      deadLetter: writer.deadLetters.splice(0)[0]?.reason,
      ignored: pipeline.ignoredTopics().find((entry) => entry.topic === topic)?.reason,
    };
  }
  async function readings(topic, payload, origin = undefined) {
    const outcome = await take(topic, payload, origin);
    expect(outcome.deadLetter).toBeUndefined();
    return outcome.readings;
  }
  /** By sensor. */
  const values = async (topic, payload) =>
    Object.fromEntries(
      (await readings(topic, payload)).map(([, sensor, value]) => [sensor, value]),
    );
  return { pipeline, writer, registry, send, take, readings, values };
}
