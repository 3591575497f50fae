import { Misconfiguration } from './misconfiguration.js';

/** A step stands for about a fifth of a microsecond of work. */
export const STEPS_PER_MS = 5000;
const BASE_STEPS = 2_000_000;
const STEPS_PER_CLUSTER = 4000;
const STEPS_PER_PIECE = 10_000;

/** What one decision of a Placement has used. Compiling has only the base, since no cluster is counted by then. */
export class PlacementBudget {
  #limit = BASE_STEPS;
  #steps = 0;
  #effort = 0;
  #pausedAt = 0;

  /** The steps that were really taken. Unlike those that count towards the limit, they depend on caches. */
  get effort(): number {
    return this.#effort;
  }

  allowFor(clusters: number): void {
    this.#limit = BASE_STEPS + clusters * STEPS_PER_CLUSTER;
  }

  /** Throws `Misconfiguration`. */
  spend(steps: number, effort: number = steps): void {
    this.#steps += steps;
    this.#effort += effort;
    if (this.#steps > this.#limit)
      throw new Misconfiguration(
        `cost limit exceeded: the Placement takes more than ${this.#limit} steps to decide (${BASE_STEPS}, and ${STEPS_PER_CLUSTER} for each cluster)`,
      );
  }

  /** True once for each piece of work, after which the caller should yield. */
  shouldPause(): boolean {
    if (this.#effort - this.#pausedAt < STEPS_PER_PIECE) return false;
    this.#pausedAt = this.#effort;
    return true;
  }
}
