import { REFUSED } from './refusals.js';

interface SlotLimits {
  readonly all: number;
  /** So that one token cannot take them all. */
  readonly each: number;
}

/** Bounds the work in progress. What does not fit is refused, not queued. */
export class Slots {
  readonly #limits: SlotLimits;
  readonly #holders: string[] = [];

  constructor(limits: SlotLimits) {
    this.#limits = limits;
  }

  async hold<T>(holder: string, work: () => Promise<T>): Promise<T> {
    const held = this.#holders.filter((other) => other === holder).length;
    if (this.#holders.length >= this.#limits.all || held >= this.#limits.each) throw REFUSED.busy;
    this.#holders.push(holder);
    try {
      return await work();
    } finally {
      this.#holders.splice(this.#holders.indexOf(holder), 1);
    }
  }
}
