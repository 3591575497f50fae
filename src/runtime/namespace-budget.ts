import { heapSizeOf, mebibytes } from '../api/json-size.js';
import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';

/** Bounds the memory that the cached objects of one kind take in each namespace, so that no tenant can fill the heap. */
export class NamespaceBudget {
  readonly #maxBytes: number;
  readonly #byKey = new Map<string, number>();
  readonly #byNamespace = new Map<string, number>();

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Counts the object in place of its earlier state. Throws, and changes nothing, if it does not fit. */
  charge(item: ObjectName): void {
    if (!item.namespace) return;
    const [key, bytes] = [keyOf(item), heapSizeOf(item)];
    const total = (this.#byNamespace.get(item.namespace) ?? 0) - (this.#byKey.get(key) ?? 0) + bytes;
    if (total > this.#maxBytes)
      throw new Error(
        `the objects of this kind in its namespace would take more than ${mebibytes(this.#maxBytes)} of memory`,
      );
    this.#byKey.set(key, bytes);
    this.#byNamespace.set(item.namespace, total);
  }

  release(key: string): void {
    const { namespace } = nameFromKey(key);
    const total = (this.#byNamespace.get(namespace) ?? 0) - (this.#byKey.get(key) ?? 0);
    this.#byKey.delete(key);
    if (total > 0) this.#byNamespace.set(namespace, total);
    else this.#byNamespace.delete(namespace);
  }

  keepOnly(isKept: (key: string) => boolean): void {
    for (const key of this.#byKey.keys()) if (!isKept(key)) this.release(key);
  }
}
