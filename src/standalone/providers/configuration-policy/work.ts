/**
 * A computation that can be paused. It yields the steps that it takes, of which visiting one value is about one.
 * Whoever runs it counts them, and lets the event loop turn.
 */
export type Work<T> = Generator<number, T, undefined>;

/** A piece of synchronous work that costs about one step. */
export function* step<T>(work: () => T): Work<T> {
  yield 1;
  return work();
}

/** As `items.map`, with `steps` for each item. */
export function* mapped<T, R>(items: Iterable<T>, change: (item: T) => R, steps = 1): Work<R[]> {
  const results: R[] = [];
  for (const item of items) {
    yield steps;
    results.push(change(item));
  }
  return results;
}
