import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/** Lets the event loop turn between pieces of synchronous work, so that they never add up to one long stall. */
export class TimeSlicer {
  #usedMs = 0;
  #turn: Promise<void> | undefined;

  async run<T>(work: () => T): Promise<T> {
    while (this.#usedMs > SLICE_MS) await this.#turn;
    this.#turn ??= nextTurn().then(() => {
      this.#turn = undefined;
      this.#usedMs = 0;
    });
    const start = performance.now();
    try {
      return work();
    } finally {
      this.#usedMs += performance.now() - start;
    }
  }
}
