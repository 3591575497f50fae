import { messageOf } from '../api/errors.js';
import type { Logger } from './logger.js';

/** Owns background promises, so that none goes unwatched and a shutdown can wait for all. */
export class Tasks {
  readonly #log: Logger;
  readonly #running = new Set<Promise<void>>();

  constructor(log: Logger) {
    this.#log = log;
  }

  get size(): number {
    return this.#running.size;
  }

  add(work: Promise<unknown>): void {
    const task = work
      .then(undefined, (error: unknown) =>
        this.#log.error({ error: messageOf(error) }, 'A background task failed'),
      )
      .then(() => {
        this.#running.delete(task);
      });
    this.#running.add(task);
  }

  async settled(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }
}
