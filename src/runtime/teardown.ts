import { messageOf } from '../api/errors.js';
import type { Logger } from './logger.js';

/** Stops parts in the reverse of the order in which they started. One that fails does not spare the rest. */
export class Teardown {
  readonly #log: Logger;
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Returns the part, so that starting and owning it is one expression. */
  own<T extends { stop(): unknown }>(part: T): T {
    this.add(() => part.stop());
    return part;
  }

  stop(): Promise<void> {
    return (this.#running ??= this.#run());
  }

  async #run(): Promise<void> {
    for (let step = this.#steps.pop(); step; step = this.#steps.pop()) {
      try {
        await step();
      } catch (error) {
        this.#log.error({ error: messageOf(error) }, 'A part did not stop cleanly');
      }
    }
  }
}
