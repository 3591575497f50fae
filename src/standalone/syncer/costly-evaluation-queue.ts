import { deferred } from '../../runtime/deferred.js';
import { unlessAborted } from '../../runtime/signals.js';

/** Lets a few costly evaluations on one member run at once, and the others in their order of arrival. */
export class CostlyEvaluationQueue {
  readonly #size: number;
  /** Those that run, and then those that wait, each with the way to start it. */
  readonly #line = new Map<object, () => void>();

  constructor(size: number) {
    this.#size = size;
  }

  /** Resolves once it is the holder's turn. Call `end` on every path. */
  async begin(holder: object, signal: AbortSignal): Promise<void> {
    const turn = deferred();
    this.#line.set(holder, turn.resolve);
    if (this.#line.size > this.#size) await unlessAborted(turn.promise, signal);
  }

  end(holder: object): void {
    if (!this.#line.delete(holder)) return;
    let place = 0;
    for (const start of this.#line.values()) {
      if (place++ === this.#size) return;
      start();
    }
  }
}
