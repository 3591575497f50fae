/** Gives the items that have a key, in their order. An item is listed once, however often it repeats the key. */
export type Index<T> = (key: string) => readonly T[];

export function indexBy<T>(items: Iterable<T>, keysOf: (item: T) => string | readonly string[]): Index<T> {
  const byKey = new Map<string, T[]>();
  for (const item of items) {
    const keys = keysOf(item);
    for (const key of typeof keys === 'string' ? [keys] : new Set(keys)) {
      const known = byKey.get(key);
      if (known) known.push(item);
      else byKey.set(key, [item]);
    }
  }
  return (key) => byKey.get(key) ?? [];
}
