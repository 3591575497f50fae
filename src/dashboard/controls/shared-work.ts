import { unlessAborted } from '../../runtime/signals.js';

interface Running<T> {
  readonly result: Promise<T>;
  readonly controller: AbortController;
  callers: number;
}

/** Callers who ask for the same key at the same time share one piece of work, which stops when the last has left. */
export class SharedWork<T> {
  readonly #running = new Map<string, Running<T>>();

  async join(key: string, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const running = this.#running.get(key) ?? this.#start(key, work);
    running.callers++;
    try {
      return await unlessAborted(running.result, signal);
    } finally {
      if (--running.callers === 0) {
        this.#running.delete(key);
        running.controller.abort();
      }
    }
  }

  #start(key: string, work: (signal: AbortSignal) => Promise<T>): Running<T> {
    const controller = new AbortController();
    const running = { result: work(controller.signal), controller, callers: 0 };
    this.#running.set(key, running);
    return running;
  }
}
