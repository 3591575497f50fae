import { heapSizeOf, isContainer, measure, mebibytes } from '../../api/json-size.js';
import { oncePer } from '../../api/memo.js';
import { keyOf, nameFromKey, type ObjectName } from '../../api/object.js';
import { Quotas } from '../quota.js';

/** The garbage collector's pauses grow with the number of lists and maps, so each counts for at least this. */
const LEAST_BYTES_PER_CONTAINER = 200;

const bytesOfSpec = oncePer((spec: object) => {
  const { bytes, containers } = measure(spec);
  return Math.max(bytes, containers * LEAST_BYTES_PER_CONTAINER);
});

/** A spec keeps its identity while only the status changes, and is then not weighed again. */
function bytesOf({ spec, ...rest }: ObjectName & { readonly spec?: unknown }): number {
  return heapSizeOf(rest) + (isContainer(spec) ? bytesOfSpec(spec) : 0);
}

/** Bounds the memory that the cached objects of one kind take in each namespace, so that no tenant can fill the heap. */
export class NamespaceBudget {
  readonly #maxBytes: number;
  readonly #byKey = new Map<string, number>();
  readonly #byNamespace: Quotas;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#byNamespace = new Quotas(maxBytes);
  }

  /** Counts the object in place of its earlier state. Throws, and changes nothing, if it does not fit. */
  charge(item: ObjectName): void {
    if (!item.namespace) return;
    const [key, bytes] = [keyOf(item), bytesOf(item)];
    const [quota, growth] = [this.#byNamespace.of(item.namespace), bytes - (this.#byKey.get(key) ?? 0)];
    if (growth > quota.free)
      throw new Error(
        `the objects of this kind in its namespace would take more than ${mebibytes(this.#maxBytes)} of memory`,
      );
    this.#byKey.set(key, bytes);
    quota.take(growth);
  }

  release(key: string): void {
    this.#byNamespace.of(nameFromKey(key).namespace).take(-(this.#byKey.get(key) ?? 0));
    this.#byKey.delete(key);
  }

  keepOnly(isKept: (key: string) => boolean): void {
    for (const key of this.#byKey.keys()) if (!isKept(key)) this.release(key);
  }
}
