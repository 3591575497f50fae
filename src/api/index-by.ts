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

/** Derives a value once for each object, which must never change, and keeps it no longer than the object. */
export function oncePerObject<K extends object, V>(derive: (source: K) => V): (source: K) => V {
  const derived = new WeakMap<K, { readonly value: V }>();
  return (source) => {
    const known = derived.get(source) ?? { value: derive(source) };
    derived.set(source, known);
    return known.value;
  };
}
