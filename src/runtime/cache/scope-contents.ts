import { heapSizeOf, isDeeperThan, tooDeepMessage } from '../../api/json-size.js';
import type { JsonObject } from '../../api/json.js';
import { compareNames, keyOf, ordinalOf, type ObjectName, type ObjectVersion } from '../../api/object.js';
import { ApiError } from '../../kube/errors.js';
import { byName, type ObjectSelection } from '../../kube/paths.js';

/** One object, one namespace or everything: an empty part is open. */
export type Scope = ObjectName;

export const EVERYTHING: Scope = { namespace: '', name: '' };

/** The scopes that include this one, itself among them, widest first. */
export function scopesAround({ namespace, name }: Scope): Scope[] {
  return [
    EVERYTHING,
    ...(namespace ? [{ namespace, name: '' }] : []),
    ...(name ? [{ namespace, name }] : []),
  ];
}

export function selectionOf({ namespace, name }: Scope): ObjectSelection {
  return { namespace, fieldSelector: name && byName(name) };
}

export interface SizedObject extends ObjectVersion {
  /** Absent if it is nested too deeply for a recursive reader. */
  readonly object: JsonObject | undefined;
  readonly bytes: number;
}

export function sized(version: ObjectVersion, given: JsonObject): SizedObject {
  const object = isDeeperThan(given) ? undefined : given;
  return { ...version, object, bytes: heapSizeOf([version, object]) };
}

/** Throws a refusal for an object that is too deep, since leaving it out would make it look absent. */
export function objectOf(kind: string, item: SizedObject): JsonObject {
  if (!item.object) throw new ApiError(413, 'AnswerTooDeep', tooDeepMessage(`${kind} ${keyOf(item)}`));
  return item.object;
}

/** A new state of one object. Without an item, it is absent from that version on. */
export interface Update {
  readonly version: ObjectVersion;
  readonly item: SizedObject | undefined;
}

/** The objects of one scope, from a list and the updates since. It never goes back to an older state of one. */
export class ScopeContents {
  /** The version of the list. */
  listedAt = 0n;
  readonly #byNamespace = new Map<string, Map<string, SizedObject>>();
  /** What we have deleted, until the watch reports it. */
  readonly #deleted = new Map<string, ObjectVersion>();
  #bytes = 0;

  get bytes(): number {
    return this.#bytes;
  }

  get({ namespace, name }: ObjectName): SizedObject | undefined {
    return this.#byNamespace.get(namespace)?.get(name);
  }

  *values(): Generator<SizedObject> {
    for (const named of this.#byNamespace.values()) yield* named.values();
  }

  /** In order of namespace and name. It looks at no object outside the scope. */
  within(scope: Scope): SizedObject[] {
    if (scope.name) return [this.get(scope) ?? []].flat();
    const items = scope.namespace ? this.#byNamespace.get(scope.namespace)?.values() : this.values();
    return [...(items ?? [])].sort(compareNames);
  }

  set(item: SizedObject): void {
    const named = this.#byNamespace.get(item.namespace) ?? new Map<string, SizedObject>();
    this.#bytes += item.bytes - (named.get(item.name)?.bytes ?? 0);
    this.#byNamespace.set(item.namespace, named.set(item.name, item));
  }

  /** Says whether it applied the update, or knew of it already from the list or from one of our writes. */
  apply({ version, item }: Update): 'applied' | 'listed' | 'written' {
    const [key, ordinal] = [keyOf(version), ordinalOf(version.resourceVersion)];
    const deleted = this.#deleted.get(key);
    if (deleted?.uid === version.uid) {
      if (!item) this.#deleted.delete(key);
      return 'written';
    }
    // Versions that are not numbers have no order, so there the last update wins.
    if (ordinal > 0n) {
      if (ordinal <= this.listedAt) return 'listed';
      const known = ordinalOf((this.get(version) ?? deleted)?.resourceVersion);
      if (ordinal < known || (item && ordinal === known)) return 'written';
    }
    if (item) this.set(item);
    else this.#remove(version);
    return 'applied';
  }

  /** Records that we have deleted the object with this uid. */
  applyDeletion(name: ObjectName, uid: string): void {
    const item = this.get(name);
    if (item?.uid !== uid) return;
    this.#deleted.set(keyOf(name), { ...name, uid, resourceVersion: item.resourceVersion });
    this.#remove(name);
  }

  #remove({ namespace, name }: ObjectName): void {
    const named = this.#byNamespace.get(namespace);
    this.#bytes -= named?.get(name)?.bytes ?? 0;
    if (named?.delete(name) && named.size === 0) this.#byNamespace.delete(namespace);
  }
}
