import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Clock, Timer } from '../../runtime/clock.js';
import type { Access } from '../access.js';
import type { LiveMatrix } from '../fleet/live-matrix.js';
import { tally, viewOf, type Matrix } from '../fleet/matrix.js';
import type { TrendPoint } from './wire.js';

const SAMPLE_MS = 30_000;
/** Each is at most a byte for each cell. */
export const MOST_SAMPLES = 120;

interface Sample {
  readonly time: number;
  readonly matrix: Matrix;
}

/** Whole matrices since start-up, so that each viewer's cells can be counted. Older ones are further apart. */
export class RecentTrend {
  readonly #fleet: Pick<LiveMatrix, 'current'>;
  readonly #clock: Clock;
  readonly #samples: Sample[] = [];
  #timer: Timer;

  constructor(fleet: Pick<LiveMatrix, 'current'>, clock: Clock) {
    this.#fleet = fleet;
    this.#clock = clock;
    this.#timer = this.#sample();
  }

  /** The last is of this moment. */
  async points(access: Access, since: number): Promise<TrendPoint[]> {
    const points: TrendPoint[] = [];
    for (const { time, matrix } of [...this.#samples.filter(({ time }) => time >= since), this.#now()]) {
      points.push(tally(viewOf(matrix, access), time));
      await nextTurn();
    }
    return points;
  }

  stop(): void {
    this.#timer.cancel();
  }

  #now(): Sample {
    return { time: this.#clock.now(), matrix: this.#fleet.current() };
  }

  #sample(): Timer {
    this.#samples.push(this.#now());
    if (this.#samples.length > MOST_SAMPLES)
      this.#samples.splice(leastMissed(this.#samples, this.#clock.now()), 1);
    return this.#clock.after(SAMPLE_MS, () => (this.#timer = this.#sample()));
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
