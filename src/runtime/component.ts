/** Anything that reports events, such as a store. `subscribe` returns the way to unsubscribe. */
export interface EventSource<E> {
  subscribe(listener: (event: E) => void, options?: SubscribeOptions): () => void;
}

export interface SubscribeOptions {
  /** A store first reports what it holds already. */
  readonly replay?: boolean;
}

export interface Stoppable {
  readonly footprint?: number;
  stop(): unknown;
}

type Countable = { readonly size: number } | { readonly footprint?: number };

/** A part of the operator that runs from its construction until `stop`, and owns its subscriptions and parts. */
export class Component {
  readonly #unsubscribers: (() => void)[] = [];
  readonly #parts: Stoppable[] = [];
  readonly #counted: Countable[] = [];

  /** How many entries it holds in memory. That returns to zero when the objects behind them are gone. */
  get footprint(): number {
    return this.#counted.reduce((sum, held) => sum + ('size' in held ? held.size : (held.footprint ?? 0)), 0);
  }

  /** Ends the subscriptions at once, and then stops all parts together. */
  async stop(): Promise<void> {
    for (const unsubscribe of this.#unsubscribers.splice(0)) unsubscribe();
    await Promise.all(this.#parts.map((part) => part.stop()));
  }

  protected listen<E>(
    source: EventSource<E>,
    listener: (event: E) => void,
    options?: SubscribeOptions,
  ): void {
    this.#unsubscribers.push(source.subscribe(listener, options));
  }

  /** The part is stopped with this one, and counts towards its footprint. */
  protected own<T extends Stoppable>(part: T): T {
    this.#parts.push(part);
    return this.counted(part);
  }

  /** The collection counts towards the footprint. */
  protected counted<T extends Countable>(held: T): T {
    this.#counted.push(held);
    return held;
  }
}
