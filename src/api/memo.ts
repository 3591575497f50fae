/** Works a value out once for each object, which must never change, and keeps it for as long as the object. */
export function oncePer<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, { readonly value: V }>();
  return (key) => {
    let entry = known.get(key);
    if (!entry) known.set(key, (entry = { value: compute(key) }));
    return entry.value;
  };
}

const SHORT_LIST = 16;
const setOf = oncePer((list: readonly string[]) => new Set(list));

/** The same as `includes`, in constant time for a list that is asked often. The list must never change. */
export function isListed(list: readonly string[], item: string): boolean {
  return list.length <= SHORT_LIST ? list.includes(item) : setOf(list).has(item);
}
