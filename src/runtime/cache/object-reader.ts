import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { qualifiedName, type Resource } from '../../api/resources.js';
import type { Runtime } from '../runtime.js';
import { NamespaceBudget } from './namespace-budget.js';

export interface ReaderOptions<T> {
  readonly resource: Resource;
  /**
   * Parses and trims an object. `previous` is an earlier state of the same object, and lets what did not change be
   * shared. It is left out after a gap, in which a restore may have given its generation to another spec.
   */
  readonly transform: (object: JsonObject, previous: T | undefined) => T;
  /** Brings the last good state up to date with what can still be read of an object that is set aside. */
  readonly salvage?: (object: JsonObject, lastGood: T) => T;
  /** An object that would take its namespace past this much memory is set aside. */
  readonly maxNamespaceBytes?: number;
  /** Told when an object is set aside, and when the cause changes. */
  readonly onUnreadable?: (object: ObjectVersion, cause: string) => void;
}

/**
 * Turns what the server sends into what a cache keeps. An object that cannot be read is set aside: it holds up no
 * other, and does not look deleted, since its last good state stays.
 */
export class ObjectReader<T extends ObjectVersion> {
  readonly #runtime: Runtime;
  readonly #options: ReaderOptions<T>;
  readonly #budget: NamespaceBudget | undefined;
  /** The cause for each key that is set aside. */
  readonly #unreadable = new Map<string, string>();

  constructor(runtime: Runtime, options: ReaderOptions<T>) {
    this.#runtime = runtime;
    this.#options = options;
    this.#budget = options.maxNamespaceBytes ? new NamespaceBudget(options.maxNamespaceBytes) : undefined;
  }

  get footprint(): number {
    return this.#unreadable.size;
  }

  get unreadableKeys(): Iterable<string> {
    return this.#unreadable.keys();
  }

  /** `undefined` for an object that has never been readable. */
  read(object: JsonObject, cached: T | undefined, afterGap: boolean): T | undefined {
    const version = versionOf(object);
    const previous = cached?.uid === version.uid ? cached : undefined;
    try {
      const item = this.#options.transform(object, afterGap ? undefined : previous);
      this.#budget?.charge(item);
      this.#unreadable.delete(keyOf(version));
      return item;
    } catch (error) {
      this.#setAside(version, messageOf(error));
      if (!previous) return undefined;
      const lastGood = { ...previous, resourceVersion: version.resourceVersion };
      return this.#options.salvage?.(object, lastGood) ?? lastGood;
    }
  }

  /** Throws for an object that is set aside, since a decision that needs it would rest on a partial view. */
  requireReadable(key: string): void {
    const cause = this.#unreadable.get(key);
    if (cause !== undefined)
      throw new Error(`${this.#options.resource.kind} ${key} cannot be read: ${cause}`);
  }

  /** For an object that has gone. */
  forget(key: string): void {
    this.#unreadable.delete(key);
    this.#budget?.release(key);
  }

  keepOnly(exists: (key: string) => boolean): void {
    for (const key of this.#unreadable.keys()) if (!exists(key)) this.#unreadable.delete(key);
    this.#budget?.keepOnly(exists);
  }

  #setAside(version: ObjectVersion, cause: string): void {
    const { resource, onUnreadable } = this.#options;
    const key = keyOf(version);
    if (this.#unreadable.get(key) === cause) return;
    this.#unreadable.set(key, cause);
    this.#runtime.log.error({ kind: resource.kind, key, error: cause }, 'Ignoring a malformed object');
    this.#runtime.metrics.unreadableObjects.inc({ resource: qualifiedName(resource) });
    onUnreadable?.(version, cause);
  }
}
