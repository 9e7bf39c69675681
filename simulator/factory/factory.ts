/** Lays out the factory: lines of four machines, each given its character by casual. */
import casual from 'casual';
import { fitSensors, type Sensor } from './instruments.ts';
import { KINDS, type Kind } from './kinds.ts';
import { Machine } from './machine.ts';

export interface Station {
  /** Also the device's name in Tidewell. */
  readonly topic: string;
  readonly machine: Machine;
  readonly sensors: readonly Sensor[];
}

/** A larger factory with the same seed begins with the same machines. */
export function buildFactory(plan: { seed: number; devices: number; fields: number }): Station[] {
  casual.seed(plan.seed);
  return Array.from({ length: plan.devices }, (_, index) => {
    const kind = KINDS[index % KINDS.length] as Kind;
    const machine = new Machine(kind, {
      seed: casual.integer(0, 2 ** 32 - 1),
      biasCelsius: casual.double(-0.4, 0.4),
      pace: casual.double(0.92, 1.05),
      hoursBetweenFaults: casual.double(6, 30),
      headStartSeconds: casual.double(3600, 12 * 3600),
    });
    return {
      topic: `factory/line-${Math.floor(index / KINDS.length) + 1}/${kind.name}`,
      machine,
      sensors: fitSensors(machine, plan.fields),
    };
  });
}
