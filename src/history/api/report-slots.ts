import { sleep, type Clock } from '../../runtime/clock.js';
import { REFUSALS } from './refusal.js';

/** A report holds a connection for as long as its reader takes. The rest of the pool is for lists. */
export const MAX_REPORTS = 2;
export const REPORT_WAIT_MS = 30_000;

/** Lets a few reports run at once. The others wait their turn, for a while. */
export class ReportSlots {
  readonly #clock: Clock;
  /** In order of arrival. Aborting one hands it a slot. */
  readonly #waiting = new Set<AbortController>();
  #running = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async run(work: () => Promise<void>): Promise<void> {
    if (this.#running < MAX_REPORTS) this.#running++;
    else await this.#wait();
    try {
      await work();
    } finally {
      const [next] = this.#waiting;
      if (next) {
        this.#waiting.delete(next);
        next.abort();
      } else this.#running--;
    }
  }

  async #wait(): Promise<void> {
    const turn = new AbortController();
    this.#waiting.add(turn);
    await sleep(this.#clock, REPORT_WAIT_MS, turn.signal);
    if (this.#waiting.delete(turn)) throw REFUSALS.tooManyReports;
  }
}
