import { deferred } from '../../../runtime/deferred.js';
import { isAborted, unlessAborted } from '../../../runtime/signals.js';

/**
 * Bounds the memory of the evaluations that are under way in one process. They share `sharedBytes`, and one at a
 * time may go past that. So some evaluation can always finish, and whether one passes never depends on the others.
 */
export class MemoryPool {
  readonly #sharedBytes: number;
  readonly #byHolder = new Map<object, number>();
  #total = 0;
  #exempt: object | undefined;
  #freed = deferred();

  constructor(sharedBytes: number) {
    this.#sharedBytes = sharedBytes;
  }

  /** Sets what the holder has in all. Returns false, and changes nothing, if that has to wait. Less never does. */
  trySet(holder: object, bytes: number): boolean {
    if (holder === this.#exempt) {
      if (bytes > 0) return true;
      this.#exempt = undefined;
      this.#wake();
    } else if (this.#total - (this.#byHolder.get(holder) ?? 0) + bytes <= this.#sharedBytes) {
      this.#record(holder, bytes);
    } else {
      if (this.#exempt) return false;
      this.#exempt = holder;
      this.#record(holder, 0);
    }
    return true;
  }

  async set(holder: object, bytes: number, signal: AbortSignal): Promise<void> {
    while (!isAborted(signal) && !this.trySet(holder, bytes))
      await unlessAborted(this.#freed.promise, signal);
    signal.throwIfAborted();
  }

  #record(holder: object, bytes: number): void {
    const change = bytes - (this.#byHolder.get(holder) ?? 0);
    if (bytes > 0) this.#byHolder.set(holder, bytes);
    else this.#byHolder.delete(holder);
    this.#total += change;
    if (change < 0) this.#wake();
  }

  #wake(): void {
    this.#freed.resolve();
    this.#freed = deferred();
  }
}
