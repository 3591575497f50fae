import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock, Timer } from '../../runtime/clock.js';
import type { Access } from '../access.js';
import type { LiveMatrix } from '../fleet/live-matrix.js';
import { tally, viewOf, type Matrix } from '../fleet/matrix.js';
import { shareOf } from '../page/share.js';
import { ChangeLog } from './change-log.js';
import { withDip } from './dips.js';
import type { TrendPoint, TrendStep } from './wire.js';

const LOOK_MS = 1000;
const LOOKS_PER_SAMPLE = 30;
/** Each is at most two bytes for each cell. */
export const MOST_SAMPLES = 120;

interface Moment {
  readonly time: number;
  readonly matrix: Matrix;
  /** Of the whole fleet. */
  readonly share: number;
}

interface Sample extends Moment {
  /** The whole fleet's worst moment since the sample before. It stands in for changes that the log has dropped. */
  readonly worst: Moment;
}

const worseOf = (left: Moment | undefined, right: Moment): Moment =>
  left && left.share <= right.share ? left : right;

/** Whole matrices since start-up, so that each viewer's cells can be counted. Older ones are further apart. */
export class RecentTrend {
  readonly #fleet: Pick<LiveMatrix, 'current'>;
  readonly #clock: Clock;
  readonly #samples: Sample[] = [];
  readonly #changes = new ChangeLog();
  #latest: Moment | undefined;
  #worst: Moment | undefined;
  #looks = 0;
  #timer: Timer;

  constructor(fleet: Pick<LiveMatrix, 'current'>, clock: Clock) {
    this.#fleet = fleet;
    this.#clock = clock;
    this.#timer = this.#keepLooking();
  }

  /** The last is of this moment. */
  async points(access: Access, since: number): Promise<TrendStep[]> {
    const count = ({ time, matrix }: Moment): TrendPoint => tally(viewOf(matrix, access), time);
    const samples = [...this.#samples, this.#look()];
    const points: TrendStep[] = [];
    let previous: TrendPoint | undefined;
    // The last sample before the period is where the changes in its first step start from.
    for (const sample of samples.filter((_, index) => (samples[index + 1]?.time ?? since) >= since)) {
      const point = count(sample);
      const lowest =
        previous && this.#changes.hasAllAfter(previous.time)
          ? this.#changes.lowest(access, previous, point.time)
          : count(sample.worst);
      if (point.time >= since)
        points.push(withDip(points.at(-1), point, lowest.time >= since ? lowest : undefined));
      previous = point;
      await nextTurn();
    }
    return points;
  }

  stop(): void {
    this.#timer.cancel();
  }

  #look(): Sample {
    const [time, matrix, last] = [this.#clock.now(), this.#fleet.current(), this.#latest];
    if (last && last.matrix !== matrix) this.#changes.add(time, last.matrix, matrix);
    const share = last?.matrix === matrix ? last.share : shareOf(tally(matrix, time));
    this.#latest = { time, matrix, share };
    this.#worst = worseOf(this.#worst, this.#latest);
    return { ...this.#latest, worst: this.#worst };
  }

  #keepLooking(): Timer {
    const sample = this.#look();
    if (this.#looks++ % LOOKS_PER_SAMPLE === 0) this.#keep(sample);
    return this.#clock.after(LOOK_MS, () => (this.#timer = this.#keepLooking()));
  }

  #keep(sample: Sample): void {
    this.#samples.push(sample);
    this.#worst = undefined;
    if (this.#samples.length <= MOST_SAMPLES) return;
    const index = leastMissed(this.#samples, sample.time);
    const [dropped, next] = this.#samples.slice(index);
    if (next) this.#samples.splice(index, 2, { ...next, worst: worseOf(dropped?.worst, next.worst) });
  }
}

/** The sample whose loss leaves the smallest gap for its age. Never the first or the last. */
function leastMissed(samples: readonly Sample[], now: number): number {
  const gaps = samples.map(({ time }, index) => {
    const [earlier, later] = [samples[index - 1], samples[index + 1]];
    return earlier && later ? (later.time - earlier.time) / Math.max(now - time, 1) : Infinity;
  });
  return gaps.indexOf(Math.min(...gaps));
}
