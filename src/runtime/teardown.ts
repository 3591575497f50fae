/** Undoes a set-up, once, newest step first. A step that fails does not spare the rest, and is thrown last. */
export class Teardown {
  readonly #steps: (() => unknown)[] = [];
  #done: Promise<void> | undefined;

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Returns the part, so that starting and owning it is one expression. */
  own<T extends { stop(): unknown }>(part: T): T {
    this.add(() => part.stop());
    return part;
  }

  run(): Promise<void> {
    return (this.#done ??= this.#unwind());
  }

  async #unwind(): Promise<void> {
    const step = this.#steps.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await this.#unwind();
    }
  }
}

/** Runs a start-up. If that rejects, whatever it had started is stopped. */
export async function withTeardown<T>(start: (teardown: Teardown) => Promise<T>): Promise<T> {
  const teardown = new Teardown();
  try {
    return await start(teardown);
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
