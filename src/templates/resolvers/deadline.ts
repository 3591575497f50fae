import type { Clock } from '../../runtime/clock.js';
import { deferred } from '../../runtime/deferred.js';

/** How long a render may hold a worker for a first answer. After that it fails for now, and the wait goes on. */
const DEADLINE_MS = 5000;

/** A wait that many renders share. It ends with `end`, or with an error after five seconds. */
export class Deadline {
  readonly #ended = deferred();
  readonly #cancel: () => void;
  #waiting = true;

  constructor(clock: Clock, onTimeout: (error: Error) => void) {
    const timer = clock.after(DEADLINE_MS, () => {
      onTimeout(new Error(`the API server has not answered in ${DEADLINE_MS / 1000} seconds`));
      this.end();
    });
    this.#cancel = () => timer.cancel();
  }

  get waiting(): boolean {
    return this.#waiting;
  }

  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  end(): void {
    this.#waiting = false;
    this.#cancel();
    this.#ended.resolve();
  }
}
