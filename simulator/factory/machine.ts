/**
 * One machine's behaviour: batches that follow a recipe, with idle spells and faults, driving a few
 * physical quantities through first-order lags. The lags are solved exactly, so a step of 20 ms and
 * a step of an hour describe the same machine.
 */
import type { Condition, Kind, Phase } from './kinds.ts';
import { Random } from './random.ts';

/** What tells one machine from another of its kind. */
export interface Traits {
  readonly seed: number;
  /** How far its controller is from the recipe, in °C. */
  readonly biasCelsius: number;
  /** Its full speed, as a share of the rating. */
  readonly pace: number;
  /** The mean running time from a repair to the next fault. */
  readonly hoursBetweenFaults: number;
  /** How long it has been at work before its first reading. */
  readonly headStartSeconds: number;
}

const DRIVE_LAG_SECONDS = 4;
const DRIFT_LAG_SECONDS = 1800;
/** A thermostat hunts around its set point, by so much and with a period of so many lags. */
const HUNT_CELSIUS = 0.25;
const HUNT_PERIOD_LAGS = 1.5;
const IDLE_CHANCE_AFTER_BATCH = 0.35;
/** Below this share of full speed, friction stops a coasting drive. */
const STALL_SPEED = 0.005;

export class Machine {
  readonly kind: Kind;
  readonly condition: Condition;
  readonly random: Random;
  readonly #traits: Traits;
  readonly #idle: Phase;
  readonly #fault: Phase;
  #phase: Phase;
  /** The step of the recipe that is under way, or that a fault interrupted; -1 between batches. */
  #step = -1;
  #phaseSeconds = 0;
  #phaseSecondsLeft = 0;
  #lifeSeconds: number;
  #runSecondsLeft: number;
  #ageSeconds = 0;
  #settledCelsius: number;
  #items = 0;

  constructor(kind: Kind, traits: Traits) {
    this.kind = kind;
    this.#traits = traits;
    this.random = new Random(traits.seed);
    const celsius = kind.standbyCelsius;
    this.#phase = this.#idle = { name: 'idle', minutes: [3, 25], celsius, speed: 0 };
    this.#fault = { name: 'fault', minutes: [4, 30], celsius, speed: 0 };
    this.#settledCelsius = celsius;
    this.#runSecondsLeft = this.#lifeSeconds = this.#drawLife();
    this.condition = { celsius, speed: 0, load: 0, wear: 0, progress: 0, drift: 0 };
    this.advance(traits.headStartSeconds);
  }

  get state(): string {
    return this.#phase.name;
  }

  /** Whole items made so far. */
  get counter(): number {
    return Math.floor(this.#items);
  }

  advance(seconds: number): void {
    for (let left = seconds; left > 0;) {
      if (this.#runSecondsLeft <= 0) this.#breakDown();
      else if (this.#phaseSecondsLeft <= 0) this.#nextPhase();
      const untilFault = this.#phase.speed > 0 ? this.#runSecondsLeft : Infinity;
      const span = Math.min(left, this.#phaseSecondsLeft, untilFault);
      this.#evolve(span);
      left -= span;
    }
  }

  #drawLife(): number {
    return this.#traits.hoursBetweenFaults * 3600 * this.random.between(0.3, 1.7);
  }

  #breakDown(): void {
    this.#runSecondsLeft = this.#lifeSeconds = this.#drawLife();
    this.#enter(this.#fault);
  }

  #nextPhase(): void {
    if (this.#phase !== this.#fault) this.#step += 1;
    if (this.#step === this.kind.recipe.length) {
      this.#step = this.random.next() < IDLE_CHANCE_AFTER_BATCH ? -1 : 0;
    }
    this.#enter(this.kind.recipe[this.#step] ?? this.#idle);
  }

  #enter(phase: Phase): void {
    this.#phase = phase;
    this.#phaseSecondsLeft = this.#phaseSeconds = 60 * this.random.between(...phase.minutes);
  }

  /** Moves the physics on by a span that lies within one phase. */
  #evolve(seconds: number): void {
    const { kind, condition: now } = this;
    const phase = this.#phase;
    this.#ageSeconds += seconds;
    this.#phaseSecondsLeft -= seconds;
    if (phase.speed > 0) this.#runSecondsLeft -= seconds;

    // An Ornstein-Uhlenbeck process: it wanders, but never far.
    const kept = Math.exp(-seconds / DRIFT_LAG_SECONDS);
    now.drift = now.drift * kept + Math.sqrt(1 - kept * kept) * this.random.noise();
    now.wear = 1 - this.#runSecondsLeft / this.#lifeSeconds;
    if (this.#step >= 0 && phase !== this.#fault) {
      const done = 1 - this.#phaseSecondsLeft / this.#phaseSeconds;
      now.progress = (this.#step + done) / kind.recipe.length;
    }

    const speed = phase.speed * this.#traits.pace;
    now.speed = follow(now.speed, speed, seconds / DRIVE_LAG_SECONDS);
    if (speed === 0 && now.speed < STALL_SPEED) now.speed = 0;
    if (phase.produces) this.#items += (kind.itemsPerMinute / 60) * speed * seconds;

    const friction = 0.6 * now.wear * speed;
    const target = phase.celsius + this.#traits.biasCelsius + 0.3 * now.drift + friction;
    this.#settledCelsius = follow(this.#settledCelsius, target, seconds / kind.thermalLagSeconds);
    const turns = this.#ageSeconds / (HUNT_PERIOD_LAGS * kind.thermalLagSeconds);
    now.celsius = this.#settledCelsius + HUNT_CELSIUS * Math.sin(2 * Math.PI * turns);

    const resistance = Math.exp(-kind.thinningPerCelsius * (now.celsius - 30));
    now.load = now.speed * resistance * (1 + 0.015 * now.drift);
  }
}

/** A first-order lag, after so many time constants. */
function follow(value: number, target: number, lags: number): number {
  return target + (value - target) * Math.exp(-lags);
}
