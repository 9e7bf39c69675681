/** The four kinds of machine on a chocolate line: their recipes, ratings and sensors. */

/** One step of a batch, or a stop. */
export interface Phase {
  readonly name: string;
  readonly minutes: readonly [min: number, max: number];
  /** The controller's set point, in °C. */
  readonly celsius: number;
  /** The drive's set point, as a share of full speed. */
  readonly speed: number;
  /** Whether product leaves the machine, and so whether its counter runs. */
  readonly produces?: boolean;
}

/** What is physically true of a machine at one moment. Sensors add their own errors to it. */
export interface Condition {
  celsius: number;
  /** A share of full speed. */
  speed: number;
  /** Speed times the product's resistance: about 1 at full speed on warm chocolate. */
  load: number;
  /** 0 after a repair, rising towards 1 as the machine runs. */
  wear: number;
  /** How far the batch has got, from 0 to 1. */
  progress: number;
  /** The hall's slow swings, around 0 with a deviation of 1. */
  drift: number;
}

/** A measured quantity. */
export interface Gauge {
  readonly name: string;
  readonly decimals: number;
  /** The deviation of the sensor's noise, as a share of the reading. */
  readonly noise: number;
  readonly read: (condition: Condition) => number;
}

export interface Kind {
  readonly name: string;
  readonly recipe: readonly Phase[];
  /** What the machine is held at while it is stopped, in °C. */
  readonly standbyCelsius: number;
  /** The time constant with which the temperature follows its set point. */
  readonly thermalLagSeconds: number;
  /** How much the resistance falls for each °C above 30; 0 where no melt is moved. */
  readonly thinningPerCelsius: number;
  /** Items counted a minute, at full speed. */
  readonly itemsPerMinute: number;
  /** Temperature, pulse, pressure and vibration, then the kind's own. */
  readonly gauges: readonly Gauge[];
}

function gauge(name: string, decimals: number, noise: number, read: Gauge['read']): Gauge {
  return { name, decimals, noise, read };
}

/** The gauges that every machine has, from its ratings at full speed. */
function standardGauges(rated: { pulse: number; bar: number; mmPerSecond: number; amps: number }) {
  return [
    gauge('temperature', 2, 0.0006, (now) => now.celsius),
    gauge('pulse', 1, 0.004, (now) => rated.pulse * now.speed * (1 - 0.03 * now.load)),
    gauge('pressure', 2, 0.008, (now) => rated.bar * now.load),
    gauge(
      'vibration',
      2,
      0.04,
      (now) => 0.05 + rated.mmPerSecond * now.speed * (1 + 2 * now.wear ** 2),
    ),
    gauge('current', 1, 0.01, (now) => rated.amps * now.load * (1 + 0.1 * now.wear)),
  ];
}

export const KINDS: readonly Kind[] = [
  {
    name: 'tempering',
    recipe: [
      { name: 'melting', minutes: [5, 8], celsius: 46, speed: 0.5 },
      { name: 'seeding', minutes: [5, 7], celsius: 27.5, speed: 0.8 },
      { name: 'reheating', minutes: [2, 3], celsius: 31.5, speed: 0.8 },
      { name: 'depositing', minutes: [12, 20], celsius: 31.5, speed: 1, produces: true },
    ],
    standbyCelsius: 40,
    thermalLagSeconds: 70,
    thinningPerCelsius: 0.035,
    itemsPerMinute: 16,
    gauges: [
      ...standardGauges({ pulse: 60, bar: 3.2, mmPerSecond: 1.6, amps: 14 }),
      gauge('viscosity', 2, 0.01, (now) => 4.5 * Math.exp(-0.035 * (now.celsius - 30))),
    ],
  },
  {
    name: 'conching',
    recipe: [
      { name: 'filling', minutes: [10, 15], celsius: 45, speed: 0.3 },
      { name: 'dry-conching', minutes: [90, 120], celsius: 72, speed: 0.7 },
      { name: 'liquefying', minutes: [50, 70], celsius: 60, speed: 1 },
      { name: 'discharging', minutes: [12, 18], celsius: 48, speed: 0.4, produces: true },
    ],
    standbyCelsius: 42,
    thermalLagSeconds: 600,
    thinningPerCelsius: 0.012,
    itemsPerMinute: 500,
    gauges: [
      ...standardGauges({ pulse: 36, bar: 2.4, mmPerSecond: 2.8, amps: 160 }),
      gauge('moisture', 2, 0.01, (now) => 0.5 + 1.1 * Math.exp(-4 * now.progress)),
    ],
  },
  {
    name: 'cooling',
    recipe: [
      { name: 'chilling', minutes: [4, 6], celsius: 10, speed: 0.3 },
      { name: 'conveying', minutes: [35, 55], celsius: 12, speed: 1, produces: true },
      { name: 'defrosting', minutes: [3, 5], celsius: 19, speed: 0 },
    ],
    standbyCelsius: 18,
    thermalLagSeconds: 120,
    thinningPerCelsius: 0,
    itemsPerMinute: 18,
    gauges: [
      ...standardGauges({ pulse: 24, bar: 11, mmPerSecond: 1.1, amps: 32 }),
      gauge('humidity', 1, 0.004, (now) => 76 - 1.8 * now.celsius + 2 * now.drift),
    ],
  },
  {
    name: 'packing',
    recipe: [
      { name: 'threading', minutes: [1, 2], celsius: 135, speed: 0.15 },
      { name: 'wrapping', minutes: [15, 25], celsius: 140, speed: 1, produces: true },
      { name: 'changing-reel', minutes: [1, 3], celsius: 130, speed: 0 },
    ],
    standbyCelsius: 90,
    thermalLagSeconds: 35,
    thinningPerCelsius: 0,
    itemsPerMinute: 175,
    gauges: [
      ...standardGauges({ pulse: 180, bar: 6, mmPerSecond: 3.4, amps: 9 }),
      gauge('tension', 1, 0.02, (now) => 6 + now.speed * (14 + 5 * now.progress)),
    ],
  },
];
