import { setImmediate as nextTurn } from 'node:timers/promises';

const AT_ONCE = 16;

/** In order. A few run at once, so that their lookups overlap. */
export async function* inBatches<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  for (let start = 0; start < items.length; start += AT_ONCE) {
    yield* await Promise.all(items.slice(start, start + AT_ONCE).map(work));
    // The hub can send its next page only while this process reads from the connection.
    await nextTurn();
  }
}
