/** Counts the reads of plain data, as a measure of work that does not depend on the machine. */
export class ReadCounter {
  reads = 0;
  readonly #proxies = new WeakMap<object, object>();

  /** The same value, but that each read of a member is counted, at any depth. */
  watch<T>(value: T): T {
    const isPlain = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
    if (typeof value !== 'object' || value === null || !isPlain) return value;
    const proxy =
      this.#proxies.get(value) ??
      new Proxy(value, {
        get: (target, key) => {
          this.reads++;
          return this.watch(Reflect.get(target, key));
        },
      });
    this.#proxies.set(value, proxy).set(proxy, proxy);
    return proxy as T;
  }
}
