import type { Report, State } from './model.js';
import { noTime, sharesOf, type Micros } from './outline.js';
import type { Span } from './request.js';
import { timeText } from './times.js';

const MOST_STEPS = 100;
const [MINUTE, HOUR, DAY] = [60e6, 3600e6, 86_400e6];
const STEPS = [1e6, 10e6, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY];

/** Adds up time in steps that begin at round moments in UTC, such as midnight. */
export class Timeline {
  readonly #span: Span;
  readonly #step: number;
  readonly #origin: number;
  readonly #steps: Micros[];

  constructor(span: Span) {
    const shortest = (span.until - span.since) / MOST_STEPS;
    this.#span = span;
    this.#step = STEPS.find((step) => step >= shortest) ?? Math.ceil(shortest / DAY) * DAY;
    const unit = Math.min(this.#step, DAY);
    this.#origin = Math.floor(span.since / unit) * unit;
    this.#steps = Array.from({ length: Math.ceil((span.until - this.#origin) / this.#step) }, noTime);
  }

  add(state: State, from: number, to: number): void {
    for (let index = Math.floor((from - this.#origin) / this.#step); ; index++) {
      const [micros, start] = [this.#steps[index], this.#origin + index * this.#step];
      if (!micros || start >= to) return;
      micros[state] += Math.min(to, start + this.#step) - Math.max(from, start);
    }
  }

  figures(): Report['timeline'] {
    return this.#steps.map((micros, index) => ({
      since: timeText(Math.max(this.#origin + index * this.#step, this.#span.since)),
      until: timeText(Math.min(this.#origin + (index + 1) * this.#step, this.#span.until)),
      ...sharesOf(micros),
    }));
  }
}
