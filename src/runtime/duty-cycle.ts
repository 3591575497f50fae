interface DutyCycleLimits {
  /** With 9, the work takes about a tenth of the time. */
  readonly restPerCost: number;
  readonly minRestMs?: number;
  readonly maxRestMs?: number;
}

export function restMsAfter(costMs: number, limits: DutyCycleLimits): number {
  const { restPerCost, minRestMs = 0, maxRestMs = Infinity } = limits;
  return Math.min(Math.max(costMs * restPerCost, minRestMs), maxRestMs);
}

/** Keeps repeated work to a share of the time, by a rest after each run. Times are monotonic milliseconds. */
export class DutyCycle {
  readonly #limits: DutyCycleLimits;
  #restsUntil = -Infinity;

  constructor(limits: DutyCycleLimits) {
    this.#limits = limits;
  }

  /** Zero once the work may run again. */
  waitMs(now: number): number {
    return Math.max(this.#restsUntil - now, 0);
  }

  noteRun(startedAt: number, endedAt: number): void {
    this.#restsUntil = endedAt + restMsAfter(endedAt - startedAt, this.#limits);
  }
}
