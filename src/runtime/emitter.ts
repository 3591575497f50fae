/** Tells its listeners of each event, in the order in which they subscribed. */
export class Emitter<E = void> {
  readonly #listeners = new Set<(event: E) => void>();

  /** Returns the way to unsubscribe. */
  subscribe(listener: (event: E) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  protected emit(event: E): void {
    for (const listener of [...this.#listeners]) listener(event);
  }
}
