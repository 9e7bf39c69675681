/** A machine's sensors: exactly as many as were asked for, read as members of a JSON object. */
import type { Gauge } from './kinds.ts';
import type { Machine } from './machine.ts';

/** `state` and `counter` come after the four gauges that every kind starts with. */
const STATE_POSITION = 4;
const COUNTER_POSITION = 5;
/** Further probes of one quantity sit elsewhere on the machine, and read up to so much apart. */
const PROBE_SPREAD = 0.03;

/** Reads one sensor, as text such as `"temperature":31.52`. */
export type Sensor = () => string;

/** Past the machine's own sensors come further probes: `temperature_2`, `pulse_2` and so on. */
export function fitSensors(machine: Machine, count: number): Sensor[] {
  const { gauges } = machine.kind;
  return Array.from({ length: count }, (_, position): Sensor => {
    if (position === STATE_POSITION) return () => `"state":"${machine.state}"`;
    if (position === COUNTER_POSITION) return () => `"counter":${machine.counter}`;
    const index = position < STATE_POSITION ? position : position - 2;
    const gauge = gauges[index % gauges.length] as Gauge;
    const probe = Math.floor(index / gauges.length) + 1;
    if (probe === 1) return gaugeSensor(machine, gauge, gauge.name, 1);
    // The golden angle spreads the probes without drawing on the machine's chance.
    const gain = 1 + PROBE_SPREAD * Math.sin(2.39996 * index);
    return gaugeSensor(machine, gauge, `${gauge.name}_${probe}`, gain);
  });
}

function gaugeSensor(machine: Machine, gauge: Gauge, name: string, gain: number): Sensor {
  const key = `"${name}":`;
  const scale = 10 ** gauge.decimals;
  return () => {
    const value = gauge.read(machine.condition) * gain * (1 + gauge.noise * machine.random.noise());
    return key + Math.round(value * scale) / scale;
  };
}
