/**
 * The arrival clock, with times for dead letters too. A letter's readings get its time when it is
 * replayed, and nobody knows yet whose they are, so no sensor's untimed reading may share that time.
 */
import { ArrivalClock, Arrivals } from './arrival-clock.ts';

export class LetterClock extends ArrivalClock {
  /** The last turn that anybody has taken in the present millisecond. */
  private readonly furthest = new Arrivals();
  private readonly letter = new Arrivals();
  private letterMs = NaN;

  override stamp(sensors: readonly Arrivals[]): number {
    const nanos = super.stamp(
      this.letterMs === this.ms ? [...sensors, { ...this.letter }] : sensors,
    );
    const { furthest } = this;
    const taken = sensors[0];
    if (taken !== undefined && (taken.tick !== furthest.tick || taken.count > furthest.count)) {
      furthest.tick = taken.tick;
      furthest.count = taken.count;
    }
    return nanos;
  }

  /** As `stamp`, for a dead letter. */
  stampLetter(): number {
    const nanos = super.stamp([this.furthest, this.letter]);
    this.letterMs = this.ms;
    return nanos;
  }
}
